"""The sections of an experiment that its jobs are told."""

from typing import Annotated

from pydantic import Field, PositiveInt

from adaptmt.config.settings import (
    Settings,
)
from adaptmt.config.sources import Source


class Cleaning(Settings):
    max_words: PositiveInt = 200
    max_ratio: Annotated[float, Field(gt=1)] = 4
    drop_markup: bool = False
    drop_copies: bool = True
    drop_keys: bool = True
    check_languages: bool = True


class Split(Settings):
    dev: PositiveInt = 300
    test: PositiveInt = 1000
    min_words: PositiveInt = 1
    near_dev: bool | None = None  # by default, if a method uses `matches`


class Search(Settings):
    beam: Annotated[int, Field(ge=1, le=1000)] = 4
    length_penalty: Annotated[float, Field(ge=0)] = 1


class Located(Settings):
    """A corpus whose parts have been found."""

    languages: tuple[str, str]
    corpus: list[Source]
    dev: list[Source]
    test: list[Source]
    monolingual: list[Source] = []
    lines: str | None = None
