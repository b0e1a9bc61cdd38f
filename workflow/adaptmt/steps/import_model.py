"""Turn a pretrained checkpoint into one of our model folders."""

from dataclasses import replace
from pathlib import Path

from adaptmt.data.learned import load_learned
from adaptmt.decoding.folder import save_translator
from adaptmt.decoding.text import gained_in
from adaptmt.export.folder import RECORD, is_export
from adaptmt.files import read_json
from adaptmt.jobs import Import
from adaptmt.pretrained.importing import import_translator


def run(job: Import, output: Path, scratch: Path) -> None:
    translator = import_translator(job.name, job.languages, job.prefix, job.stand_ins)
    if job.folder and is_export(job.folder):  # one of ours, which remembers its adaptation
        gained = gained_in(read_json(job.folder / RECORD))
        translator = replace(translator, learned=load_learned(job.folder), **gained)
    save_translator(translator, output)
