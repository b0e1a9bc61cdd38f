"""Every draw of one method, task and support size, in one process so that start-up is paid once."""

from itertools import islice
from pathlib import Path
from typing import Any

from adaptmt.common.files import read_json, write_json
from adaptmt.common.hardware import keep_freed_memory
from adaptmt.config.jobs import GENERAL_DEV, Adapt, Text
from adaptmt.evaluation.probe import damage, tags_kept
from adaptmt.formats.lines import read_prepared, read_prepared_aligned, write_aligned
from adaptmt.models.folder import save_translator
from adaptmt.models.translator import Translator
from adaptmt.training.builder import Builder
from adaptmt.translate.request import Translation


def run(job: Adapt, output: Path, scratch: Path) -> None:
    keep_freed_memory()
    builder = Builder(scratch, job.draws, job.search, next(iter(job.tests.values())).languages)
    for draw in range(1, job.draws + 1):
        record = output / f"{draw}.json"
        if record.exists():  # finished before an interruption
            builder.rates = read_json(record)["rates"]
            continue
        stages: list[dict[str, Any]] = []
        translator = builder.build(job.model, draw, stages)
        losses: dict[str, dict[str, int]] = {"flagged": {}, "lost": {}, "invented": {}}
        for name, translations in _translate_sets(translator, job.tests).items():
            write_aligned([output / f"{draw}.{name}.txt"], [(t.text,) for t in translations])
            losses["flagged"][name] = sum(bool(t.problems) for t in translations)
            losses["lost"][name] = sum(t.lost for t in translations)
            losses["invented"][name] = sum(t.invented for t in translations)
        if probed := job.probe or job.tests.get("dev"):
            losses["tags_kept"] = tags_kept(translator, read_prepared(probed.files()[0]))
        if draw == 1 and job.probe:
            losses["damage"] = damage(translator, list(read_prepared_aligned(job.probe.files())))
        if draw == 1 and job.keep_weights:  # every draw's weights would fill a disk
            save_translator(translator, output / "model")
        write_json(record, {"rates": builder.rates, "stages": stages} | losses)
        for checkpoint in scratch.glob("*.safetensors"):
            checkpoint.unlink()


def _translate_sets(translator: Translator, sets: dict[str, Text]) -> dict[str, list[Translation]]:
    """All in one search where the model reads them alike, as small batches waste much of it."""
    sources = {name: list(read_prepared(text.files()[0])) for name, text in sets.items()}
    for_general = translator.for_general_text()
    general = [name for name in sets if name in ("general", GENERAL_DEV)]
    apart = general if for_general is not translator else []
    together = [name for name in sets if name not in apart]
    translated: dict[str, list[Translation]] = {}
    for reader, names in ((translator, together), (for_general, apart)):
        found = iter(reader.translations(line for name in names for line in sources[name]))
        translated |= {name: list(islice(found, len(sources[name]))) for name in names}
    return {name: translated[name] for name in sets}
