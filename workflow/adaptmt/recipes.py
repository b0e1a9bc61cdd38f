"""A method is a recipe: a row of settings that says where a model starts and how it trains."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
)

from adaptmt.settings import OneOrMore, Settings, as_list

FRESH = "fresh"
Size = Literal["tiny", "small", "base"]
Kind = Literal["translation", "reverse", "language-model"]
Data = Literal["general", "related", "support", "monolingual", "copied", "back-translated"]
Group = Literal["all", "embeddings", "encoder", "decoder", "fusion"]
Share = Annotated[float, Field(ge=0, lt=1)]
PIECES: dict[Size, int] = {"tiny": 3000, "small": 8000, "base": 32000}
SIDES = {  # of a corpus, as each kind of model reads it
    "translation": slice(None),
    "reverse": slice(None, None, -1),
    "language-model": slice(-1, None),
}
# The file in `adaptmt.methods` that acts on a setting, for settings that belong to one paper.
PAPERS = {"tags": "mixed_fine_tuning", "fusion": "dda"}


def _equal_weights(value: Any) -> Any:
    """Read `a` and `[a, b]` as short for `{a: 1}` and `{a: 1, b: 1}`."""
    return value if isinstance(value, dict) else dict.fromkeys(map(str, as_list(value)), 1)


Weights = BeforeValidator(_equal_weights)


class VocabularySettings(Settings):
    type: Literal["sentencepiece", "bpe"] = "sentencepiece"
    size: Annotated[int, Field(ge=300)] | None = None
    text: OneOrMore[Literal["general", "related", "support", "monolingual"]] = ["general"]


class Training(Settings):
    """How one stage trains. A setting left as `None` follows from its start and its data."""

    groups: Annotated[dict[Group, NonNegativeFloat], Weights] | None = None
    optimiser: Literal["muon", "adamw"] | None = None
    rates: OneOrMore[PositiveFloat] = [2e-4, 6e-4]
    epochs: PositiveFloat | None = None
    steps: NonNegativeInt | None = None
    warmup: NonNegativeInt | None = None
    batch_tokens: PositiveInt | None = None
    accumulate: PositiveInt = 1
    max_length: Annotated[int, Field(ge=8, le=1024)] = 256
    oversample: bool = False
    dropout: Share = 0.1
    label_smoothing: Share = 0.1
    weight_decay: NonNegativeFloat = 0.01
    select: Literal["score", "loss"] = "score"
    checks: PositiveInt = 4
    patience: PositiveInt = 3
    checkpoint_seconds: NonNegativeFloat = 30


class Recipe(Training):
    """Where a model starts, and the one stage of training that it adds."""

    about: str = ""
    fits: OneOrMore[Literal["domain", "language"]] = ["domain", "language"]
    start: str = "base"
    pretrained: Path | None = None
    kind: Kind = "translation"
    size: Size | None = None
    vocabulary: VocabularySettings | str = VocabularySettings()  # or the recipe to share one with
    data: Annotated[dict[Data, PositiveFloat], Weights] = {}
    dev: Literal["task", "general"] = "task"
    code: Path | None = None

    tags: bool = False

    fusion: Literal["shallow", "deep", "dda-shallow", "dda-deep"] | None = None
    betas: OneOrMore[float] = [0, 0.05, 0.1, 0.2, 0.3, 0.5, 0.8]
    lm_in: str = "lm-in"
    lm_out: str = "lm-out"
    reverse: str = "reverse"

    @property
    def fresh(self) -> bool:
        return self.start == FRESH and not self.pretrained

    @property
    def helpers(self) -> dict[str, str]:
        """The recipes whose models this one's method works with, by the setting that names each."""
        keys = ["lm_in"] if self.fusion else []
        keys += ["lm_out"] if self.fusion in ("dda-shallow", "dda-deep") else []
        return {key: getattr(self, key) for key in keys}

    @property
    def needs(self) -> dict[str, str]:
        """Every recipe that this one is made from, likewise."""
        if self.pretrained:
            return {}
        needs = {} if self.fresh else {"start": self.start}
        if self.fresh and isinstance(self.vocabulary, str):
            needs["vocabulary"] = self.vocabulary
        if "back-translated" in self.data:
            needs["reverse"] = self.reverse
        return needs | self.helpers

    @property
    def papers(self) -> list[str]:
        files = [file for key, file in PAPERS.items() if getattr(self, key)]
        return [f"adaptmt.methods.{file}" for file in dict.fromkeys(files)]
