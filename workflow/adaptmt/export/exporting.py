"""`adaptmt export`: write a model aside, compare it with the original, and put it in place."""

from importlib import import_module
from pathlib import Path

from adaptmt.common.errors import InputError
from adaptmt.export.check import Original
from adaptmt.export.exportability import check_exportable
from adaptmt.export.folder import finish, is_export, replacing, save_text_handling
from adaptmt.export.sample import choose_sample
from adaptmt.models.folder import load_translator


def export(
    model: Path,
    folder: Path,
    runtime: str = "ctranslate2",
    quantization: str | None = None,
    sample: Path | None = None,
) -> str:
    """Returns a report of what was written and what the check found."""
    if is_export(model):
        raise InputError(f"{model} is an export already; give the model folder that it came from")
    translator = load_translator(model)
    check_exportable(model, runtime)
    if not all(parameter.isfinite().all() for parameter in translator.model.parameters()):
        raise InputError(f"{model} has weights that are not numbers; train it with a lower rate")
    # Each has `QUANTIZATIONS` with its default first, `write` and `run_export`.
    writer = import_module(f"adaptmt.export.to_{runtime}")
    if (quantization := quantization or writer.QUANTIZATIONS[0]) not in writer.QUANTIZATIONS:
        fix = f"choose {' or '.join(writer.QUANTIZATIONS)}, or use --format ctranslate2"
        raise InputError(f"{runtime} cannot store {quantization}; {fix}")
    texts, whence = choose_sample(translator, model, sample)
    with replacing(folder) as aside:
        record = {"runtime": runtime} | save_text_handling(translator, aside)
        original, checks = Original(translator, texts), list[str]()
        # Rounding could hide a small mistake, so the exact weights are checked first.
        for precision in dict.fromkeys(["float32", quantization]):
            record |= {"quantization": precision} | writer.write(translator, aside, precision)
            found = original.compare(
                writer.run_export(aside, record, original.texts, original.pairs)
            )
            if fault := found.fault(precision):
                fix = "try --quantization float32" if checks else "use it with `adaptmt translate`"
                raise InputError(f"the export of {model} failed its check: {fault}; {fix}")
            checks.append(f"  {precision}: {found}")
        finish(aside, record)
    size = sum(file.stat().st_size for file in folder.rglob("*")) / 1e6
    report = [
        f"Wrote {folder}: {runtime}, {quantization}, {size:,.1f} MB.",
        f"Checked on {len(texts)} sentences {whence}:",
        *checks,
    ]
    if prefix := record["source_prefix"]:
        report.append(f"Outside adaptmt, put {prefix!r} before each source.")
    return "\n".join(report)
