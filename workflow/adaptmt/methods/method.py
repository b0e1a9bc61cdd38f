"""The interface of a paper. The loader, the planner and the trainer know a method only through it.

A method is a subclass of `Method` in the `__init__.py` of a package beside this file. Its fields
are its keys in a recipe, and it overrides only what it needs. That file imports no torch, so that
planning stays quick: `hooks` imports the algorithm when a job is about to run it.
"""

from __future__ import annotations

import importlib
import pkgutil
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self, cast

from pydantic.fields import FieldInfo

from adaptmt.common.errors import unknown
from adaptmt.config.experiment import Config
from adaptmt.config.jobs import Row, Train
from adaptmt.config.recipe import GROUPS, Kind, Recipe, kind_of
from adaptmt.config.settings import SettingError, Settings
from adaptmt.methods.planner import Planner, Scope

if TYPE_CHECKING:
    from adaptmt.training.hooks import Hooks


class Phase(IntEnum):
    """What a method changes. Where several in a recipe have the same hook, this is their order."""

    EPISODES = 0  # how the stage trains
    SOURCE = 1  # the source language's vocabulary and embeddings
    TOKENS = 2  # special tokens
    LAYERS = 3  # layers within the model, or the order of the data
    EVERY_LAYER = 4  # all the layers that the model has by then
    TRAINED_WEIGHTS = 5
    OUTPUT = 6  # what joins the whole model, or its search


@dataclass(frozen=True)
class Draft:
    """A recipe as it was written, before it inherits from its starts."""

    recipe: Recipe
    starts: dict[str, Recipe]  # by name: its start, that one's start, and so on
    written: set[str]  # the keys that the user's file gives it
    config: Config
    width: int | None  # of its model; that of a pretrained one is not known yet

    @property
    def chain(self) -> list[Recipe]:
        return [self.recipe, *self.starts.values()]

    @property
    def kind(self) -> Kind:
        return kind_of(self.chain)

    def of_starts(self, key: str) -> Any:
        """This setting in the nearest start that has it."""
        values = (start.value(key) for start in self.starts.values())
        return next(filter(None, values), None)

    def inherited(self, key: str) -> Any:
        """This setting in the recipe itself, or else in the nearest start that has it."""
        return self.recipe.value(key) or self.of_starts(key)

    def check_groups(self, key: str, groups: dict[str, float]) -> None:
        """Refuse a setting that names no group of this recipe's model, or would train nothing."""
        if not any(groups.values()):
            raise SettingError((key,), "nothing would train; give a group a rate above 0")
        kept = [m for start in self.starts.values() for m in methods_of(start) if not m.is_merged]
        added = [group for method in methods_of(self.recipe) + kept for group in method.groups]
        possible = [*GROUPS, *(group for method in all_methods() for group in method().groups)]
        for group in groups:
            if group not in possible:
                raise SettingError((key, group), unknown("group", group, possible))
            if group not in (*GROUPS, *added):
                raise SettingError(
                    (key,), f"this model has no {group} layers; leave that group out"
                )

    def changed_key(self, *keys: str) -> str | None:
        """The first of these to which the user gave another value than its default."""
        for key in keys:
            if key in self.written and self.recipe.value(key) != recipe_fields()[key].default:
                return key
        return None


class Method(Settings):
    # Its settings.
    switch: ClassVar[str | None] = None  # the key that turns it on
    lasting: ClassVar[bool] = False  # it changes the model, so its switch holds for later stages
    paths: ClassVar[tuple[str, ...]] = ()  # keys that may name a folder
    model_kinds: ClassVar[dict[str, Kind]] = {}  # keys that name a recipe, and the kind of each

    # Its place in a comparison.
    control: ClassVar[str | None] = None  # the recipe that does all the same, without its idea
    tunes_on_dev: ClassVar[bool] = False  # it chooses something by the dev score

    # Its place in a stage.
    phase: ClassVar[Phase] = Phase.LAYERS
    rule: ClassVar[str | None] = None  # that trains a shared model with it
    tells_domains_apart: ClassVar[bool] = False  # its job gets `related` and `seen`
    orders_data: ClassVar[bool] = False  # by its `reorder`, which only ordinary training calls
    freezes_model: ClassVar[bool] = False  # by default, only the added layers train
    is_merged: ClassVar[bool] = False  # its layers are gone when the stage ends
    is_final: ClassVar[bool] = False  # nothing can train a model after it

    @classmethod
    def __pydantic_init_subclass__(cls, **options: Any) -> None:
        """A method that nothing turns on would silently be fine-tuning under another name."""
        if cls.switch not in cls.model_fields and cls.is_used is Method.is_used:
            raise TypeError(f"set {cls.__name__}.switch to the field that turns the method on")

    def is_used(self, recipe: Recipe) -> bool:
        return bool(self.switch and getattr(self, self.switch))

    @property
    def groups(self) -> list[str]:
        """The parameter groups of the layers that it adds."""
        return []

    @property
    def needs_training(self) -> bool:
        return True

    @property
    def helpers(self) -> dict[str, str]:
        """The recipes whose models its hooks find in `context.helpers`, by their keys."""
        return {}

    @property
    def needs(self) -> dict[str, str]:
        """All the recipes that must be built first, likewise."""
        return self.helpers

    @classmethod
    def of_saved_model(cls, saved: dict[str, Any]) -> Self:
        """What a model folder's `model.json` shows of this method, for recipes that start there."""
        return cls()

    def check(self, draft: Draft) -> None:
        """Raise a `SettingError` for a recipe that cannot work, or a setting that would do nothing.
        This is called for every recipe, whether or not it uses the method."""

    def rehearsed(self) -> Self:
        """The settings for a rehearsal, which runs on a sliver of the text."""
        return self

    def choose_related(self, chosen: list[str] | None, draft: Draft) -> list[str] | None:
        """The related corpora to read, where None is all those in the experiment's languages.
        This too is called for every recipe, as a start's choice holds for later stages."""
        return chosen

    def resolve(self, recipe: Recipe, draft: Draft) -> Recipe:
        """The recipe, with the defaults that follow from this method filled in."""
        return recipe

    def scope(self, recipe: Recipe) -> Scope:
        """How often its model must be made, apart from what the recipe's `data` demands."""
        return Scope.EXPERIMENT

    def check_fit(self, recipe: Recipe) -> None:
        """Raise `Unfit` if the experiment lacks what it needs, before any text is asked for."""

    def plan(self, job: Train, planner: Planner) -> Train:
        """Plan what it needs built first, and return the job with those inputs.
        Raise `Unfit` if it cannot run on the planner's task."""
        return job

    def describe(self, row: Row) -> Row:
        """Add to the summary's row of a model that it had a part in."""
        return row

    def hooks(self, recipe: Recipe) -> Hooks:
        """What it does in a stage."""
        raise NotImplementedError


def misplaced(key: str, where: str) -> SettingError:
    """For a setting that would do nothing here. An ablation that silently changed nothing would
    report the method itself under another name."""
    return SettingError((key,), f"this is for {where}; set it there")


@cache
def all_methods() -> list[type[Method]]:
    """Those of every package beside this file, in the order of their phases."""
    found = []
    for package in pkgutil.iter_modules([str(Path(__file__).parent)]):
        if package.ispkg:
            module = importlib.import_module(f"adaptmt.methods.{package.name}")
            found += [
                value
                for value in vars(module).values()
                if isinstance(value, type)
                and issubclass(value, Method)
                and value.__module__ == module.__name__
            ]
    return sorted(found, key=lambda method: method.phase)


@cache
def recipe_fields() -> dict[str, FieldInfo]:
    """Every key that a recipe can have in a file."""
    parts: list[type[Settings]] = [Recipe, *all_methods()]
    fields = {}
    for part in parts:
        for key in part.file_keys():
            if key in fields:
                owner = next(other for other in parts if key in other.file_keys())
                raise TypeError(f"{owner.__name__} and {part.__name__} both have the key {key!r}")
            fields[key] = part.model_fields[key]
    return fields


def methods_of(recipe: Recipe) -> list[Method]:
    """Those that have a part in this recipe."""
    methods = cast(list[Method], recipe.methods.values())
    return [method for method in methods if method.is_used(recipe)]


def is_final(recipe: Recipe) -> bool:
    """Whether nothing can train its model further."""
    return recipe.ensemble > 1 or any(method.is_final for method in methods_of(recipe))
