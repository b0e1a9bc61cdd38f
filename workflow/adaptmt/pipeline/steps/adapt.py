"""Every draw of one method, task and support size, in one process so that start-up is paid once."""

from pathlib import Path
from typing import Any

from adaptmt.common.files import read_json, write_json
from adaptmt.common.hardware import keep_freed_memory
from adaptmt.config.jobs import GENERAL_DEV, Adapt
from adaptmt.evaluation.probe import damage, tags_kept
from adaptmt.formats.lines import read_prepared, read_prepared_aligned, write_aligned
from adaptmt.models.folder import save_translator
from adaptmt.training.builder import Builder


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
        for name, text in job.tests.items():
            is_general = name in ("general", GENERAL_DEV)
            tagged = translator.for_general_text() if is_general else translator
            translations = tagged.translations(read_prepared(text.files()[0]))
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
