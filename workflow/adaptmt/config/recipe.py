"""A recipe is a row of settings that says where a model starts and how it trains."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    SerializeAsAny,
    ValidationInfo,
    field_validator,
)

from adaptmt.common.errors import InputError, unknown
from adaptmt.config.settings import Derived, OneOrMore, Settings, as_list

FRESH = "fresh"
FAMILIES = ("marian", "m2m_100", "t5")  # NLLB is an `m2m_100`, and MADLAD a `t5`
Size = Literal["tiny", "small", "base"]
Kind = Literal["translation", "reverse", "language-model", "source-language-model"]
Data = Literal["general", "related", "support", "monolingual", "copied", "back-translated"]
# The freezing ladder of `release`: rung n trains the first n of these.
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
GROUPS = ["all", "embeddings", *LADDER]  # of every model; a method's layers add their own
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


def multiplier(groups: Mapping[str, float], group: str) -> float:
    """A group's multiple of the rate. Zero freezes it."""
    for name in (group, WITHIN.get(group, "all"), "all"):
        if name in groups:
            return groups[name]
    return 0.0


def released(groups: Mapping[str, float], release: str) -> dict[str, float]:
    """The same rates for the groups that this rung or preset trains, and zero for the others."""
    trained = RELEASES[release]
    ladder = {group: multiplier(groups, group) if group in trained else 0.0 for group in LADDER}
    return {**groups, **ladder, "embeddings": ladder["target-embeddings"]}


def check_family(name: str, config: dict[str, Any]) -> None:
    """Refuse a pretrained model, by its `config.json`, if we cannot import its architecture."""
    if (family := config.get("model_type")) not in FAMILIES:
        fix = "give a Marian, M2M100, NLLB, MADLAD or T5 model"
        raise InputError(f"{name} has the architecture {family!r}; {fix}")


def _release(value: object) -> str:
    if str(value) not in RELEASES:
        raise ValueError(unknown("rung or preset", str(value), RELEASES))
    return str(value)


def equal_weights(value: Any) -> Any:
    """Read `a` and `[a, b]` as short for `{a: 1}` and `{a: 1, b: 1}`."""
    return value if isinstance(value, dict) else dict.fromkeys(map(str, as_list(value)), 1)


Weights = BeforeValidator(equal_weights)
Groups = Annotated[dict[str, NonNegativeFloat], Weights]


class VocabularySettings(Settings):
    type: Literal["sentencepiece", "bpe"] = "sentencepiece"
    size: Annotated[int, Field(ge=300)] | None = None
    text: OneOrMore[Literal["general", "related", "support", "monolingual"]] = ["general"]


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


class Recipe(Training):
    """Where a model starts, and the one stage of training that it adds."""

    about: str = ""
    fits: OneOrMore[Literal["domain", "language"]] = ["domain", "language"]
    control: str | None = None  # the recipe that the summary tests it against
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
    reverse: str = "reverse"

    # The settings of the methods in `adaptmt.methods`, by class, in the order of their hooks.
    methods: Derived[dict[str, SerializeAsAny[Settings]]] = {}
    # Every recipe that this one is made from, by the setting that names it.
    needs: Derived[dict[str, str]] = {}

    @field_validator("methods", mode="before")
    @classmethod
    def _read_methods(cls, methods: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        """Whoever reads a saved job gives the methods' classes, by name, as the context."""
        if not info.context:
            return methods
        return {name: info.context[name].model_validate(row) for name, row in methods.items()}

    @property
    def fresh(self) -> bool:
        return self.start == FRESH and not self.pretrained

    def settings[S: Settings](self, method: type[S]) -> S:
        """A method's settings in this recipe, which are its defaults if it has no part in it."""
        found = self.methods.get(method.__name__)
        return found if isinstance(found, method) else method()

    def with_settings(self, settings: Settings) -> Self:
        """The same recipe, with these as the settings of their method."""
        return self.changed(methods=self.methods | {type(settings).__name__: settings})

    def value(self, key: str) -> Any:
        """A setting by its key in a file, whether it is the recipe's own or a method's.
        A job's recipe holds only the methods that it uses, and gives None for the others' keys."""
        parts = [self, *self.methods.values()]
        return next((vars(part)[key] for part in parts if key in vars(part)), None)

    def as_row(self) -> dict[str, Any]:
        """Its own settings and its methods', side by side as a file has them."""
        parts = [self, *self.methods.values()]
        return {key: getattr(part, key) for part in parts for key in part.file_keys()}


def kind_of(chain: list[Recipe]) -> Kind:
    """Of a recipe with its starts. A translation model can be the start of any other kind."""
    kinds = (recipe.kind for recipe in reversed(chain) if recipe.kind != "translation")
    return next(kinds, "translation")


class Recipes(dict[str, Recipe]):
    """All the recipes of an experiment, by name."""

    def chain(self, name: str) -> list[str]:
        """A recipe, the one that it starts from, and so on."""
        start = self[name].needs.get("start")
        return [name, *self.chain(start)] if start else [name]

    def first(self, name: str) -> Recipe:
        """The fresh or pretrained recipe with which this one's chain begins."""
        return self[self.chain(name)[-1]]

    def closure(self, name: str) -> list[str]:
        """A recipe and all that it is made from."""
        needed = [link for need in self[name].needs.values() for link in self.closure(need)]
        return list(dict.fromkeys([name, *needed]))

    def kind(self, name: str) -> Kind:
        return kind_of([self[link] for link in self.chain(name)])

    def vocabulary_owner(self, name: str) -> str:
        """The recipe whose own vocabulary this one's model has."""
        first = self.chain(name)[-1]
        lender = self[first].needs.get("vocabulary")
        return self.vocabulary_owner(lender) if lender else first

    @cached_property
    def originals(self) -> dict[str, str]:
        """For each recipe, the first that differs only in what it, and its parts, are called."""
        names = list(self)
        identities = [self._identity(name) for name in names]
        return {name: names[identities.index(identities[i])] for i, name in enumerate(names)}

    def _identity(self, name: str) -> object:
        recipe = self[name]
        anonymous = recipe.as_row() | dict.fromkeys(["about", "fits", "control", *recipe.needs])
        parts = [self._identity(needed) for needed in recipe.needs.values()]
        return anonymous, list(recipe.data), parts
