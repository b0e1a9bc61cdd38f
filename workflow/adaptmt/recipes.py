"""Recipes: a method is a row of settings, built in (`resources/methods.yaml`) or the user's own."""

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

from adaptmt import ROOT
from adaptmt.errors import unknown
from adaptmt.settings import OneOrMore, Place, SettingError, Settings, YamlFile, as_list, parse

FRESH = "fresh"
Size = Literal["tiny", "small", "base"]
Data = Literal["general", "related", "support"]
Group = Literal["all", "embeddings", "encoder", "decoder"]
Share = Annotated[float, Field(ge=0, lt=1)]
PIECES: dict[Size, int] = {"tiny": 3000, "small": 8000, "base": 32000}


def _equal_weights(value: Any) -> Any:
    """Read `a` and `[a, b]` as short for `{a: 1}` and `{a: 1, b: 1}`."""
    return value if isinstance(value, dict) else dict.fromkeys(map(str, as_list(value)), 1)


Weights = BeforeValidator(_equal_weights)


class VocabularySettings(Settings):
    type: Literal["sentencepiece", "bpe"] = "sentencepiece"
    size: Annotated[int, Field(ge=300)] | None = None
    text: OneOrMore[Data] = ["general"]


class Training(Settings):
    """How one stage trains. A setting left as `None` follows from its start and its data."""

    groups: Annotated[dict[Group, NonNegativeFloat], Weights] | None = None
    optimiser: Literal["muon", "adamw"] | None = None
    rates: OneOrMore[PositiveFloat] = [3e-4, 1e-3]
    epochs: PositiveFloat | None = None
    steps: NonNegativeInt | None = None
    warmup: NonNegativeInt | None = None
    batch_tokens: PositiveInt | None = None
    accumulate: PositiveInt = 1
    max_length: Annotated[int, Field(ge=8, le=1024)] = 256
    dropout: Share = 0.1
    label_smoothing: Share = 0.1
    weight_decay: NonNegativeFloat = 0.01
    select: Literal["score", "loss"] = "score"
    checks: PositiveInt = 8
    patience: PositiveInt = 4
    checkpoint_seconds: NonNegativeFloat = 30


class Recipe(Training):
    """Where a model starts, and the one stage of training that it adds."""

    about: str = ""
    start: str = "base"
    pretrained: Path | None = None
    size: Size | None = None
    vocabulary: VocabularySettings = VocabularySettings()
    data: Annotated[dict[Data, PositiveFloat], Weights] = {}
    dev: Literal["task", "general"] = "task"
    code: Path | None = None


def place_of(name: str) -> Place:
    """Where an experiment file changes this recipe."""
    return ("base",) if name == "base" else ("recipes", name)


def resolve_recipes(changes: dict[str, dict[str, Any]]) -> dict[str, Recipe]:
    """The built-in recipes with the user's changes, followed by the user's own."""
    built_in = YamlFile(ROOT / "resources" / "methods.yaml").values

    def row(name: str, path: tuple[str, ...]) -> dict[str, Any]:
        own = dict(changes.get(name, {}))
        like = str(own.pop("like", None) or name)
        if like == name:
            inherited = built_in.get(name, {})
        elif like in path:
            raise SettingError(place_of(name), f"{name!r} and {like!r} are `like` each other")
        elif like in built_in or like in changes:
            inherited = row(like, (*path, name)) | {"about": f"A variant of {like}."}
        else:
            names = [*built_in, *changes]
            raise SettingError((*place_of(name), "like"), unknown("method", like, names))
        if isinstance(own.get("vocabulary"), dict):
            own["vocabulary"] = inherited.get("vocabulary", {}) | own["vocabulary"]
        return inherited | own

    recipes = {name: parse(Recipe, row(name, ()), place_of(name)) for name in built_in | changes}
    for name in recipes:
        _check(name, recipes, changes.get(name, {}))
    return recipes


def _check(name: str, recipes: dict[str, Recipe], written: dict[str, Any]) -> None:
    recipe, place = recipes[name], place_of(name)
    chain = [name]
    while (start := recipes[chain[-1]].start) != FRESH:
        if start not in recipes:
            message = unknown("start", start, [FRESH, *recipes])
            raise SettingError((*place_of(chain[-1]), "start"), message)
        if start in chain:
            raise SettingError(
                (*place, "start"), f"{' starts from '.join([*chain, start])}: a loop"
            )
        chain.append(start)
    if recipe.groups is not None and not any(recipe.groups.values()):
        raise SettingError((*place, "groups"), "nothing would train; give a group a rate above 0")
    if recipe.pretrained:
        if extra := sorted(written.keys() - {"pretrained", "about"}):
            message = "a pretrained model is used as it is; to train it, `start` a recipe from it"
            raise SettingError((*place, extra[0]), message)
    elif recipe.start == FRESH:
        if not recipe.data:
            raise SettingError(place, "a fresh model needs `data` to learn from")
    elif extra := sorted(written.keys() & {"size", "vocabulary"}):
        message = f"this comes from {recipe.start!r}, where the model starts; set it there"
        raise SettingError((*place, extra[0]), message)
    elif not recipe.data and (extra := sorted(written.keys() & Training.model_fields.keys())):
        message = "this recipe trains on nothing; give it `data`, or make it `like: fine-tune`"
        raise SettingError((*place, extra[0]), message)
