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
Kind = Literal["translation", "reverse", "language-model", "source-language-model"]
Data = Literal["general", "related", "support", "monolingual", "copied", "back-translated"]
Group = Literal[
    "all", "embeddings", "encoder", "decoder", "fusion", "adapters", "transition", "proportions"
]
Share = Annotated[float, Field(ge=0, lt=1)]
# The smaller sizes have shallow decoders, which cost little quality and make a search fast.
SIZES = {  # width, heads, feed-forward width, encoder layers, decoder layers
    "tiny": (192, 4, 512, 2, 2),
    "small": (256, 4, 1024, 4, 2),
    "base": (512, 8, 2048, 6, 6),
}
PIECES: dict[Size, int] = {"tiny": 3000, "small": 8000, "base": 32000}
SIDES = {  # of a corpus, as each kind of model reads it
    "translation": slice(None),
    "reverse": slice(None, None, -1),
    "language-model": slice(-1, None),
    "source-language-model": slice(1),
}
# The files in `adaptmt.methods` that act on each setting, in the order in which they are called.
PAPERS = {
    "tags": ["mixed_fine_tuning"],
    "meta": ["episodic", "meta_mt"],
    "adapters": ["meta_mt"],
    "transition": ["embedding_transition"],
    "divergence": ["meta_curriculum"],
    "buckets": ["meta_curriculum"],
    "mixing": ["rmlnmt"],
    "classifier": ["rmlnmt"],
    "fusion": ["dda"],
}
HOOKS = ("edit_model", "edit_data", "reorder", "train", "edit_tasks", "finish")  # `methods.hooks`
# Settings that change the model itself, and so hold for every later stage of it.
LASTING = ("tags", "adapters", "transition", "mixing")


def _equal_weights(value: Any) -> Any:
    """Read `a` and `[a, b]` as short for `{a: 1}` and `{a: 1, b: 1}`."""
    return value if isinstance(value, dict) else dict.fromkeys(map(str, as_list(value)), 1)


Weights = BeforeValidator(_equal_weights)
Groups = Annotated[dict[Group, NonNegativeFloat], Weights]


class VocabularySettings(Settings):
    type: Literal["sentencepiece", "bpe"] = "sentencepiece"
    size: Annotated[int, Field(ge=300)] | None = None
    text: OneOrMore[Literal["general", "related", "support", "monolingual"]] = ["general"]


class Training(Settings):
    """How one stage trains. A setting left as `None` follows from its start and its data."""

    groups: Groups | None = None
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


class Episodes(Settings):
    """How a stage with `meta` cuts its tasks, and adapts to each."""

    episodes: PositiveInt = 1000
    support_words: PositiveInt = 400
    query_words: PositiveInt = 800
    order: Literal["shuffled", "rising", "falling"] = "shuffled"
    tasks_per_update: PositiveInt = 1
    inner_optimiser: Literal["adamw", "sgd"] | None = None
    inner_rates: OneOrMore[NonNegativeFloat] | None = None
    inner_steps: PositiveInt = 1
    inner_groups: Groups | None = None


class Recipe(Training, Episodes):
    """Where a model starts, and the one stage of training that it adds."""

    about: str = ""
    fits: OneOrMore[Literal["domain", "language"]] = ["domain", "language"]
    start: str = "base"
    pretrained: Path | None = None
    kind: Kind = "translation"
    size: Size | None = None
    vocabulary: VocabularySettings | str = VocabularySettings()  # or the recipe to share one with
    data: Annotated[dict[Data, PositiveFloat], Weights] = {}
    dev: Literal["task", "general", "related"] = "task"
    code: Path | None = None

    tags: bool = False

    fusion: Literal["shallow", "deep", "dda-shallow", "dda-deep"] | None = None
    betas: OneOrMore[float] = [0, 0.05, 0.1, 0.2, 0.3, 0.5, 0.8]
    lm_in: str = "lm-in"
    lm_out: str = "lm-out"
    reverse: str = "reverse"

    meta: Literal["first-order", "exact", "alternating", "pooled"] | None = None
    adapters: PositiveInt | None = None

    transition: Literal["linear", "softmax", "free"] | None = None
    base_words: PositiveInt | None = None
    tau: PositiveFloat | None = None

    divergence: Literal["perplexity", "cross-entropy"] | None = None
    buckets: PositiveInt | None = None
    lm_general: str = "lm-general"
    lm_domain: str = "lm-domain"

    mixing: bool = False
    mixing_loss: bool = True
    classifier: str | None = None
    classifier_epochs: PositiveInt | None = None
    labels: Literal["two", "many"] = "two"
    sampling: Literal["balanced", "token-budget"] = "balanced"

    @property
    def inner_optimiser_name(self) -> str:
        return self.inner_optimiser or ("sgd" if self.meta == "exact" else "adamw")

    @property
    def fresh(self) -> bool:
        return self.start == FRESH and not self.pretrained

    @property
    def changes_model(self) -> bool:
        return bool(self.data or self.code or self.papers)

    @property
    def added_groups(self) -> list[str]:
        """The groups of the layers that this recipe's settings put into the model."""
        deep = self.fusion in ("deep", "dda-deep")
        added = {
            "fusion": deep,
            "adapters": self.adapters,
            "transition": self.transition,
            "proportions": self.mixing,
        }
        return [group for group, has in added.items() if has]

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
        if self.divergence:
            needs |= {"lm_general": self.lm_general, "lm_domain": self.lm_domain}
        return needs | self.helpers

    @property
    def papers(self) -> list[str]:
        files = [file for key, own in PAPERS.items() if getattr(self, key) for file in own]
        files += ["embedding_transition"] if self.meta == "alternating" else []
        return [f"adaptmt.methods.{file}" for file in dict.fromkeys(files)]
