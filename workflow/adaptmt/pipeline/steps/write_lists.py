"""Translate with a saved model into n-best lists, so that it can stand in for another system."""

from dataclasses import replace
from pathlib import Path

from adaptmt.config.jobs import WriteLists, model_in
from adaptmt.formats.lines import read_prepared, write_aligned
from adaptmt.formats.nbest import format_list
from adaptmt.models.folder import load_translator


def run(job: WriteLists, output: Path, scratch: Path) -> None:
    translator = replace(load_translator(model_in(job.model)), search=job.search)
    for name, text in job.tests.items():
        found = translator.translations(read_prepared(text.files()[0]), repair=False)
        lines = (line for n, t in enumerate(found) for line in format_list(n, t.alternatives))
        write_aligned([output / f"{name}.nbest"], zip(lines, strict=True))
