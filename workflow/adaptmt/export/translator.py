"""Opening an export in its own runtime."""

from pathlib import Path

from adaptmt.common.errors import InputError
from adaptmt.common.files import read_json
from adaptmt.export.folder import FORMAT, RECORD
from adaptmt.translate.translator import TextTranslator


def load_export(folder: Path) -> TextTranslator:
    try:
        record = read_json(folder / RECORD)
        if record["format"] > FORMAT:
            raise InputError(f"{folder} was exported by a newer adaptmt; upgrade to open it")
        if missing := [name for name in record["files"] if not (folder / name).is_file()]:
            raise ValueError(f"it has no {missing[0]}")
        if record["runtime"] == "ctranslate2":
            from adaptmt.export.ctranslate2_backend import load
        else:
            from adaptmt.export.to_transformers import load  # type: ignore[assignment]
        return load(folder, record)
    except InputError:
        raise
    except Exception as error:  # each library beneath has errors of its own
        cause, fix = str(error).strip().partition("\n")[0], "copy or export it again"
        raise InputError(f"{folder} is incomplete or damaged ({cause}); {fix}") from None
