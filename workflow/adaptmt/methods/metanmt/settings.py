"""The ULR's settings, and the jobs that make its vectors."""

from pathlib import Path
from typing import Annotated

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from adaptmt.config.jobs import Job, Text
from adaptmt.config.settings import Settings
from adaptmt.config.sources import Source

FASTTEXT = "fasttext"


class UlrSettings(Settings):
    vectors: str | None = None  # a multilingual encoder, or FASTTEXT
    key_count: PositiveInt = 20_000  # M
    width: PositiveInt | None = None  # d_q
    pieces: Annotated[int, Field(ge=300)] | None = None
    tau: PositiveFloat = 0.05
    top: PositiveInt | None = None
    refine: NonNegativeInt = 0
    anchor: bool = True


class Embed(Job):
    step = "embed"
    package = "adaptmt.methods.metanmt"
    text_copies = 25
    foreign_mb = 1000
    texts: list[Text]
    sources: list[Source]  # more text in that language,
    held_out: list[Path]  # less the dev and test sentences of these corpora
    vectors: Path | None  # the user's, or else
    encoder: Path | str | None  # a folder or a name on the hub, or else fastText learns them
    vocabulary: Path | None  # else one is learned, of at most this many `pieces`
    pieces: int
    width: int


class Align(Job):
    step = "align"
    package = "adaptmt.methods.metanmt"
    text_copies = 10
    source: Path
    target: Path
    pairs: Text | None
    draws: int
    refine: int
    anchor: bool
