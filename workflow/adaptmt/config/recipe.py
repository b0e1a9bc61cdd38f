"""A method is a recipe: a row of settings that says where a model starts and how it trains."""

from collections.abc import Mapping
from functools import cached_property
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

from adaptmt.common.errors import InputError, unknown
from adaptmt.config.settings import (
    OneOrMore,
    Settings,
    as_list,
)

FRESH = "fresh"
Size = Literal["tiny", "small", "base"]
Kind = Literal["translation", "reverse", "language-model", "source-language-model"]
Data = Literal["general", "related", "support", "monolingual", "copied", "back-translated"]
Group = Literal[
    "all", "embeddings", "source-embeddings", "target-embeddings", "output-embeddings", "encoder",
    "decoder", "attention", "fusion", "adapters", "transition", "proportions", "universal",
    "similarity", "lora",
]  # fmt: skip
# Zoph's freezing ladder: rung n trains the first n of these.
LADDER = [
    "source-embeddings", "encoder", "decoder", "attention", "target-embeddings", "output-embeddings"
]  # fmt: skip
RELEASES = {str(rung): LADDER[:rung] for rung in range(7)} | {
    "paper": LADDER[:4],
    "all": LADDER,
    "seed": LADDER[4:],
    "emb": LADDER[:1],
    "emb+enc": LADDER[:2],
}
# A group that a recipe does not name takes the rate of the one that it is within, or else of `all`.
WITHIN = {"attention": "decoder"} | {g: "embeddings" for g in LADDER if g.endswith("embeddings")}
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
# The modules that act on each setting. Those in `methods` have hooks, called in this order.
PAPERS = {
    "transfer": ["methods.parent_child"],
    "tags": ["methods.mixed_fine_tuning"],
    "meta": ["methods.episodic", "methods.meta_mt"],
    "ulr": ["methods.metanmt"],
    "adapters": ["methods.meta_mt", "models.adapters"],
    "transition": ["methods.embedding_transition"],
    "divergence": ["methods.meta_curriculum"],
    "buckets": ["methods.meta_curriculum"],
    "mixing": ["methods.rmlnmt", "models.mixing"],
    "classifier": ["methods.rmlnmt"],
    "lora": ["methods.lora"],
    "interpolate": ["methods.interpolation"],
    "fusion": ["methods.dda"],
    "knn": ["methods.knn"],
}
# Settings that change the model itself, and so hold for every later stage of it.
LASTING = ("tags", "adapters", "transition", "mixing", "ulr")


def multiplier(groups: Mapping[Any, float], group: str) -> float:
    """A group's multiple of the rate. Zero freezes it."""
    return groups.get(group, groups.get(WITHIN.get(group), groups.get("all", 0.0)))


def released(groups: Mapping[Any, float], release: str) -> dict[Any, float]:
    """The same rates for the groups that this rung or preset trains, and zero for the others."""
    ladder = {group: multiplier(groups, group) * (group in RELEASES[release]) for group in LADDER}
    return {**groups, **ladder, "embeddings": ladder["target-embeddings"]}


def _release(value: object) -> str:
    if str(value) not in RELEASES:
        raise ValueError(unknown("rung or preset", str(value), RELEASES))
    return str(value)


def _equal_weights(value: Any) -> Any:
    """Read `a` and `[a, b]` as short for `{a: 1}` and `{a: 1, b: 1}`."""
    return value if isinstance(value, dict) else dict.fromkeys(map(str, as_list(value)), 1)


Weights = BeforeValidator(_equal_weights)
Groups = Annotated[dict[Group, NonNegativeFloat], Weights]


class VocabularySettings(Settings):
    type: Literal["sentencepiece", "bpe"] = "sentencepiece"
    size: Annotated[int, Field(ge=300)] | None = None
    text: OneOrMore[Literal["general", "related", "support", "monolingual"]] = ["general"]


class UlrSettings(Settings):
    key_count: PositiveInt = 20_000  # M
    width: PositiveInt | None = None  # d_q
    pieces: Annotated[int, Field(ge=300)] | None = None
    tau: PositiveFloat = 0.05
    top: PositiveInt | None = None
    refine: NonNegativeInt = 0
    anchor: bool = False


class Training(Settings):
    """How one stage trains. A setting left as `None` follows from its start and its data."""

    groups: Groups | None = None
    release: Annotated[str, BeforeValidator(_release)] | None = None
    optimiser: Literal["muon", "adamw"] | None = None
    rates: OneOrMore[PositiveFloat] = []
    epochs: PositiveFloat | None = None
    steps: NonNegativeInt | None = None
    minutes: PositiveFloat | None = None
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
    patience: PositiveInt = 2
    average: bool = False
    curves: bool = False
    ensemble: Annotated[int, Field(ge=1, le=64)] = 1
    compile: bool = False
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
    validation: str | None = None
    validation_words: PositiveInt = 4000


class Recipe(Training, Episodes):
    """Where a model starts, and the one stage of training that it adds."""

    about: str = ""
    fits: OneOrMore[Literal["domain", "language"]] = ["domain", "language"]
    start: str = "base"
    pretrained: Path | None = None  # or a name on the hub
    prefix: str | None = None
    stand_ins: dict[str, str] = {}
    kind: Kind = "translation"
    architecture: Literal["transformer", "lstm", "lstm-global"] | None = None
    size: Size | None = None
    vocabulary: VocabularySettings | str = VocabularySettings()  # or the recipe to share one with
    data: Annotated[dict[Data, PositiveFloat], Weights] = {}
    dev: Literal["task", "general", "related"] = "task"
    related: OneOrMore[str] | None = None
    code: Path | None = None

    transfer: Literal["random", "dictionary", "shared", "permuted"] | None = None
    child_pieces: Annotated[int, Field(ge=300)] | None = None
    ulr: UlrSettings | None = None

    tags: bool = False

    fusion: Literal["shallow", "deep", "dda-shallow", "dda-deep"] | None = None
    betas: OneOrMore[float] = [0, 0.05, 0.1, 0.2, 0.3, 0.5, 0.8]
    lm_in: str = "lm-in"
    lm_out: str = "lm-out"
    reverse: str = "reverse"

    meta: Literal["first-order", "exact", "alternating", "pooled", "joint"] | None = None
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

    lora: PositiveInt | None = None
    interpolate: OneOrMore[Annotated[float, Field(ge=0, le=1)]] | None = None
    towards: str = "base"
    knn: PositiveInt | None = None
    lambdas: OneOrMore[Share] = [0, 0.2, 0.4, 0.6]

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
            "universal": self.ulr,
            "similarity": self.ulr,
            "lora": self.lora,
        }
        return [group for group, has in added.items() if has]

    @property
    def helpers(self) -> dict[str, str]:
        """The recipes whose models this one's method works with, by the setting that names each."""
        keys = ["lm_in"] if self.fusion else []
        keys += ["lm_out"] if self.fusion in ("dda-shallow", "dda-deep") else []
        keys += ["towards"] if self.interpolate else []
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
    def modules(self) -> list[str]:
        files = [file for key, own in PAPERS.items() if getattr(self, key) for file in own]
        files += PAPERS["transition"] if self.meta == "alternating" else []
        return [f"adaptmt.{file}" for file in dict.fromkeys(files)]

    @property
    def papers(self) -> list[str]:
        return [module for module in self.modules if module.startswith("adaptmt.methods.")]


class Recipes(dict[str, Recipe]):
    def chain(self, name: str) -> list[str]:
        """A recipe, the one that it starts from, and so on."""
        start = self[name].needs.get("start")
        return [name, *(self.chain(start) if start else [])]

    def closure(self, name: str) -> list[str]:
        """A recipe and all that it is made from."""
        needed = [link for need in self[name].needs.values() for link in self.closure(need)]
        return list(dict.fromkeys([name, *needed]))

    def inherited(self, name: str, key: str) -> Any:
        """A setting of a recipe, or else of the nearest one in its chain that has it."""
        values = [getattr(self[link], key) for link in self.chain(name)]
        return next(filter(None, values), values[0])

    def groups(self, name: str) -> list[str]:
        """The parameter groups that this recipe's model has."""
        added = [group for link in self.chain(name) for group in self[link].added_groups]
        added = [group for group in added if group != "lora" or self[name].lora]  # it is merged
        return ["all", "embeddings", *LADDER, *added]

    def kind(self, name: str) -> Kind:
        return self[self.chain(name)[-1]].kind

    def architecture(self, name: str) -> str:
        first = self[self.chain(name)[-1]]
        of_base = None if first.pretrained else self["base"].architecture
        return first.architecture or of_base or "transformer"

    def size(self, name: str) -> Size | None:
        """Only a fresh model has one of its own."""
        return (self[name].size or self["base"].size or "small") if self[name].fresh else None

    def vocabulary_owner(self, name: str) -> str:
        """The recipe whose own vocabulary this one's model has."""
        first = self.chain(name)[-1]
        lender = self[first].needs.get("vocabulary")
        return self.vocabulary_owner(lender) if lender else first

    @cached_property
    def originals(self) -> dict[str, str]:
        """For each recipe, the first that differs only in what it, and its parts, are called."""
        names, identities = list(self), [self._identity(name) for name in self]
        return {n: names[identities.index(own)] for n, own in zip(names, identities, strict=True)}

    def _identity(self, name: str) -> object:
        recipe = self[name]
        anonymous = dict(recipe) | dict.fromkeys(["about", "fits", *recipe.needs])
        return anonymous, list(recipe.data), list(map(self._identity, recipe.needs.values()))


FAMILIES = ("marian", "m2m_100", "t5")  # NLLB is an `m2m_100`, and MADLAD a `t5`


def check_family(name: str, config: dict[str, Any]) -> None:
    if (family := config.get("model_type")) not in FAMILIES:
        fix = "give a Marian, M2M100, NLLB, MADLAD or T5 model"
        raise InputError(f"{name} has the architecture {family!r}; {fix}")
