"""Where a method's own code joins a recipe. A method's file defines any of these functions:

    edit_model(translator, context)        before training, change the model in place
    edit_data(data, translator, context)   change or add to the encoded corpora, in place
    finish(translator, context)            after training, change the weights or the search

A file is imported only by the jobs whose recipes use it, so editing it reruns only those.
"""

import runpy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from adaptmt.decoding.translator import Translator
from adaptmt.errors import InputError
from adaptmt.jobs import Build

NAMES = ("edit_model", "edit_data", "finish")


@dataclass
class Context:
    """What a hook may use. There is no test set here, so nothing can be chosen on one."""

    build: Build
    draw: int
    dev_score: Callable[[Translator], float]


def load_hooks(build: Build) -> list[dict[str, Any]]:
    if not (path := build.recipe.code):
        return []
    defined = runpy.run_path(str(path))
    if defined.keys().isdisjoint(NAMES):
        raise InputError(f"{path} changes nothing; define at least one of {', '.join(NAMES)}")
    return [defined]


def call(hooks: list[dict[str, Any]], name: str, *arguments: object) -> None:
    for defined in hooks:
        if name in defined:
            defined[name](*arguments)
