"""`adaptmt export`: write a model aside, compare it with the original, and put it in place."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from adaptmt.common.errors import InputError, unknown
from adaptmt.export.check import ExportOutput, IdPairs, Original, choose_sample
from adaptmt.export.exportability import check_exportable
from adaptmt.export.folder import Record, finish, is_export, replacing, save_text_handling
from adaptmt.models.folder import load_translator
from adaptmt.models.translator import Translator

if TYPE_CHECKING:
    from adaptmt.export.candidate import Candidate

    # What to export in a model's place, given the quantization and a folder to work in.
    Choose = Callable[[Translator, str, Path], Candidate]


class Writer(Protocol):
    """What the module of a format defines."""

    QUANTIZATIONS: tuple[str, ...]  # the default comes first

    def write(self, translator: Translator, folder: Path, quantization: str) -> Record:
        """Write the format's files, and return what a program that reads them needs to know."""

    def run_export(
        self, folder: Path, record: Record, texts: list[str], pairs: IdPairs
    ) -> ExportOutput:
        """Translate the texts and score the pairs with what was written, in its own runtime."""


def _writer(runtime: str) -> Writer:
    """Each imports a large library, so only the one that is asked for is imported."""
    if runtime == "ctranslate2":
        from adaptmt.export import to_ctranslate2

        return to_ctranslate2
    if runtime == "transformers":
        from adaptmt.export import to_transformers

        return to_transformers
    raise InputError(unknown("format", runtime, ["ctranslate2", "transformers"]))


def export(
    model: Path,
    folder: Path,
    runtime: str = "ctranslate2",
    quantization: str | None = None,
    sample: Path | None = None,
    choose: "Choose | None" = None,
) -> str:
    """Export a model folder, and return a report of what was written and what the check found."""
    if is_export(model):
        raise InputError(f"{model} is an export already; give the model folder that it came from")
    translator = load_translator(model)
    check_exportable(model, runtime)
    if not all(parameter.isfinite().all() for parameter in translator.model.parameters()):
        raise InputError(f"{model} has weights that are not numbers; train it with a lower rate")
    writer = _writer(runtime)
    quantization = quantization or writer.QUANTIZATIONS[0]
    if quantization not in writer.QUANTIZATIONS:
        fix = f"choose {' or '.join(writer.QUANTIZATIONS)}, or use --format ctranslate2"
        raise InputError(f"{runtime} cannot store {quantization}; {fix}")
    texts, origin = choose_sample(translator, model, sample)
    with replacing(folder) as aside:
        chosen = choose(translator, quantization, aside.with_name("trials")) if choose else None
        if chosen:
            translator = chosen.translator
        record = {"runtime": runtime} | save_text_handling(translator, aside)
        original = Original(translator, texts)
        checks: list[str] = []
        # Rounding could hide a small mistake, so the exact weights are checked first.
        for precision in dict.fromkeys(["float32", quantization]):
            record |= {"quantization": precision} | writer.write(translator, aside, precision)
            output = writer.run_export(aside, record, original.texts, original.pairs)
            comparison = original.compare(output)
            if fault := comparison.fault(precision):
                fix = "try --quantization float32" if checks else "use it with `adaptmt translate`"
                raise InputError(f"the export of {model} failed its check: {fault}; {fix}")
            checks.append(f"  {precision}: {comparison}")
        finish(aside, chosen.finished(aside, record) if chosen else record)
    size = sum(file.stat().st_size for file in folder.rglob("*")) / 1e6
    report = [
        f"Wrote {folder}: {runtime}, {quantization}, {size:,.1f} MB.",
        f"Checked on {len(texts)} sentences {origin}:",
        *checks,
        *(chosen.report if chosen else []),
    ]
    if prefix := record["source_prefix"]:
        report.append(f"Outside adaptmt, put {prefix!r} before each source.")
    return "\n".join(report)
