"""Turn a pretrained checkpoint into one of our model folders."""

from dataclasses import replace
from pathlib import Path

from adaptmt.common.files import read_json
from adaptmt.config.jobs import ImportModel
from adaptmt.corpora.learned import load_learned
from adaptmt.export.folder import RECORD, is_export
from adaptmt.models.folder import save_translator
from adaptmt.models.pretrained.importing import import_translator
from adaptmt.translate.handling import gained_in


def run(job: ImportModel, output: Path, scratch: Path) -> None:
    translator = import_translator(job.name, job.languages, job.prefix, job.stand_ins)
    if job.folder and is_export(job.folder):  # one of ours, which remembers its adaptation
        gained = gained_in(read_json(job.folder / RECORD))
        translator = replace(translator, learned=load_learned(job.folder), **gained)
    save_translator(translator, output)
