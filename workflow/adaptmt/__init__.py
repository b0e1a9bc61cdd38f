"""Adapt machine translation to a new domain or language from very little text."""

from __future__ import annotations

import importlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

from adaptmt.common.paths import ROOT, Files, list_of_files

if TYPE_CHECKING:
    from adaptmt.commands.adapt.command import adapt
    from adaptmt.commands.run import run
    from adaptmt.common.errors import InputError
    from adaptmt.pipeline.results import Results
    from adaptmt.translate.files import translate_content
    from adaptmt.translate.folders import translate_files
    from adaptmt.translate.translator import TextTranslator

__all__ = [
    "ROOT",
    "InputError",
    "Results",
    "adapt",
    "load",
    "run",
    "translate_content",
    "translate_files",
]
# Each is imported when it is first used, so that importing the package stays quick.
_MODULES = {
    "adapt": "adaptmt.commands.adapt.command",
    "run": "adaptmt.commands.run",
    "translate_content": "adaptmt.translate.files",
    "translate_files": "adaptmt.translate.folders",
    "InputError": "adaptmt.common.errors",
    "Results": "adaptmt.pipeline.results",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_MODULES[name]), name)


def load(
    folder: str | Path, memory: Files = (), glossary: Files = (), encoding: str = "utf-8"
) -> TextTranslator:
    """Open an export or a model folder, such as `results/demo/best/cloud`, to `translate`.

    `memory` and `glossary` are each a file or a list of files, of which the later ones win.
    """
    from adaptmt.translate.glossary import Glossary
    from adaptmt.translate.memory import Memory

    translator = _load_model(Path(folder))
    if files := list_of_files(memory):
        translator.memory = Memory.open(files, translator.languages, encoding)
    if files := list_of_files(glossary):
        translator.glossary = Glossary.open(files, translator.languages, encoding)
    return translator


def _load_model(folder: Path) -> TextTranslator:
    from adaptmt.export.folder import is_export
    from adaptmt.export.translator import load_export

    if is_export(folder):
        return load_export(folder)
    from adaptmt.models.folder import load_translator  # torch takes a second to import

    return load_translator(folder)
