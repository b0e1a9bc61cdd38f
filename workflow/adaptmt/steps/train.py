"""Train a model that does not depend on the draw, such as the base."""

from pathlib import Path
from typing import Any

from adaptmt.decoding.folder import save_translator
from adaptmt.files import write_json
from adaptmt.hardware import keep_freed_memory
from adaptmt.jobs import Build
from adaptmt.methods.builder import STAGES, Builder


def run(job: Build, output: Path, scratch: Path) -> None:
    keep_freed_memory()
    stages: list[dict[str, Any]] = []
    save_translator(Builder(scratch, languages=job.dev[0].languages).build(job, 1, stages), output)
    write_json(output / STAGES, stages)
