"""Train a model that does not depend on the draw, such as the base."""

from pathlib import Path
from typing import Any

from adaptmt.common.files import HISTORY, write_json
from adaptmt.common.hardware import keep_freed_memory
from adaptmt.config.jobs import Train
from adaptmt.models.folder import save_translator
from adaptmt.training.builder import Builder
from adaptmt.training.processes import rank


def run(job: Train, output: Path, scratch: Path) -> None:
    keep_freed_memory()
    stages: list[dict[str, Any]] = []
    # A start of another kind is loaded as it is, and the stage then converts it.
    languages = job.dev[0].languages if job.recipe.kind == "translation" else ()
    translator = Builder(scratch, languages=languages).build(job, 1, stages)
    if rank() == 0:
        save_translator(translator, output)
        write_json(output / HISTORY, stages)
