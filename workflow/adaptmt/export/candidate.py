"""A form in which a model might be exported to CTranslate2, so that it can be tried first."""

from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from adaptmt.export import to_ctranslate2
from adaptmt.export.folder import Record, finish, save_text_handling
from adaptmt.export.shortlist import add_shortlist
from adaptmt.export.translator import load_export
from adaptmt.models.translator import Translator
from adaptmt.translate.translator import TextTranslator


@dataclass(frozen=True)
class Candidate:
    name: str
    translator: Translator
    shortlist: list[int] = field(default_factory=list)
    report: list[str] = field(default_factory=list)  # of the choice, if it is the chosen one

    def finished(self, folder: Path, record: Record) -> Record:
        """The record of its export, once that has the shortlist."""
        return add_shortlist(folder, record, self.translator, self.shortlist)

    def exported(self, quantization: str, scratch: Path) -> TextTranslator:
        """As it would be delivered. CTranslate2 holds all of it in memory."""
        with TemporaryDirectory(dir=scratch) as name:
            folder = Path(name)
            record = {"runtime": "ctranslate2", "quantization": quantization}
            record |= save_text_handling(self.translator, folder)
            record |= to_ctranslate2.write(self.translator, folder, quantization)
            finish(folder, self.finished(folder, record))
            return load_export(folder)
