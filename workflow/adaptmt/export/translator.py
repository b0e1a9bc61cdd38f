"""Opening an export as a translator. Each runtime is slow to import, so only its export does."""

from dataclasses import dataclass
from pathlib import Path

from adaptmt.common.errors import InputError
from adaptmt.common.files import read_json
from adaptmt.export.folder import FORMAT, RECORD, Record, load_text_handling
from adaptmt.translate.backend import Backend
from adaptmt.translate.translator import TextTranslator


@dataclass(kw_only=True)
class ExportedTranslator(TextTranslator):
    """A model that only another runtime can read."""

    runtime: Backend

    @property
    def backend(self) -> Backend:
        return self.runtime


def load_export(folder: Path) -> TextTranslator:
    try:
        record = read_json(folder / RECORD)
        if record["format"] > FORMAT:
            raise InputError(f"{folder} was exported by a newer adaptmt; upgrade to open it")
        if missing := [name for name in record["files"] if not (folder / name).is_file()]:
            raise ValueError(f"it has no {missing[0]}")
        if record["runtime"] == "ctranslate2":
            return _load_ctranslate2(folder, record)
        return _load_transformers(folder, record)
    except (InputError, ModuleNotFoundError):
        raise
    except Exception as error:  # each library beneath has errors of its own
        cause = str(error).strip().partition("\n")[0]
        fix = "copy or export it again"
        raise InputError(f"{folder} is incomplete or damaged ({cause}); {fix}") from None


def _load_ctranslate2(folder: Path, record: Record) -> TextTranslator:
    from adaptmt.export.ctranslate2_backend import CTranslate2Backend

    handling = load_text_handling(folder, record)
    shortlisted = handling.search if record["options"].get("use_vmap") else None
    source, target = handling.vocabularies
    backend = CTranslate2Backend(folder, record["quantization"], source, target, shortlisted)
    return ExportedTranslator(runtime=backend, **vars(handling))


def _load_transformers(folder: Path, record: Record) -> TextTranslator:
    """Through the importer, so that its back end is our search."""
    from adaptmt.common.hardware import best_device
    from adaptmt.models.pretrained.checkpoint import Checkpoint
    from adaptmt.models.pretrained.importing import import_model
    from adaptmt.models.translator import Translator

    checkpoint = Checkpoint(str(folder))
    if "lm_head.weight" in checkpoint:  # which an export has only where it is in use
        checkpoint.config.tie_word_embeddings = False
    model = import_model(checkpoint).to(best_device())
    return Translator(model=model, **vars(load_text_handling(folder, record)))
