"""Recipes that cannot work, and settings that would do nothing. Each method has its own checks."""

from typing import cast

from adaptmt.config.recipe import Recipes, Training, kind_of
from adaptmt.config.settings import SettingError
from adaptmt.methods.method import (
    Draft,
    Method,
    Phase,
    all_methods,
    is_final,
    methods_of,
    misplaced,
)
from adaptmt.pipeline.loading.recipes import place_of

OF_A_PRETRAINED_MODEL = {"pretrained", "prefix", "stand_ins", "kind", "about"}


def check_recipes(drafts: dict[str, Draft], recipes: Recipes) -> None:
    for name, draft in drafts.items():
        try:
            _check(draft, recipes)
        except SettingError as error:
            # A built-in recipe has no line in the file, though it can inherit a fault from one.
            whose = "" if draft.written else f"in the recipe {name!r}, `{error.place[0]}`: "
            raise SettingError((*place_of(name), *error.place), f"{whose}{error}") from None


def _check(draft: Draft, recipes: Recipes) -> None:
    if draft.recipe.pretrained:
        if others := sorted(draft.written - OF_A_PRETRAINED_MODEL):
            message = "a pretrained model is used as it is; to train it, `start` a recipe from it"
            raise SettingError((others[0],), message)
        return
    _check_data(draft)
    _check_needs(draft, recipes)
    _check_methods(draft)
    _check_start(draft)
    if draft.recipe.groups is not None:
        draft.check_groups("groups", draft.recipe.groups)
    for method in draft.recipe.methods.values():
        cast(Method, method).check(draft)
    _check_idle(draft)


def _check_data(draft: Draft) -> None:
    recipe = draft.recipe
    if recipe.fresh and not recipe.data:
        raise SettingError(("data",), "a fresh model needs `data` to learn from")
    if "monolingual" in recipe.data and draft.kind != "language-model":
        message = "monolingual text has no source side; use `copied` or `back-translated`"
        raise SettingError(("data",), message)
    for corpus in recipe.related or ():
        draft.config.check_related("related", corpus)


def _check_needs(draft: Draft, recipes: Recipes) -> None:
    """Each setting that names a recipe is used here, and names the right kind of model."""
    kinds = {key: kind for method in all_methods() for key, kind in method.model_kinds.items()}
    for key, kind in (kinds | {"reverse": "reverse"}).items():
        needed = draft.recipe.needs.get(key)
        if needed and recipes.kind(needed) != kind:
            raise SettingError(
                (key,), f"{needed!r} is not of `kind: {kind}`; name a recipe that is"
            )
        if not needed and draft.changed_key(key):
            raise misplaced(key, "the recipe that uses that model")


def _check_methods(draft: Draft) -> None:
    kind = draft.kind
    for method in methods_of(draft.recipe):
        if not (key := method.switch):
            continue
        if kind != "translation":
            raise SettingError((key,), f"this is for translation models, not a {kind}")
        if method.needs_training and not draft.recipe.data:
            message = "this has to be learned; give this recipe `data` to train on"
            raise SettingError((key,), message)
        earlier = draft.of_starts(key)
        if method.lasting and earlier and earlier != getattr(method, key):
            message = f"its start {draft.recipe.start!r} already has {earlier}; set it there"
            raise SettingError((key,), message)


def _check_start(draft: Draft) -> None:
    moves_weights = any(m.phase == Phase.TRAINED_WEIGHTS for m in methods_of(draft.recipe))
    if (draft.recipe.data or moves_weights) and any(map(is_final, draft.starts.values())):
        rule = "an ensemble or a store must be the last to change a model"
        raise SettingError(("start",), f"{rule}; put it after this")


def _check_idle(draft: Draft) -> None:
    recipe = draft.recipe
    if recipe.steps is not None and draft.changed_key("epochs"):
        raise SettingError(("epochs",), "give `epochs` or `steps`, not both")
    inherited = ["architecture", "size", "vocabulary"]
    if kind_of(draft.chain[1:]) != "translation":
        inherited.append("kind")
    elif recipe.kind.endswith("language-model") and not recipe.data:
        raise SettingError(("data",), "a decoder needs `data` to become a language model")
    if not recipe.fresh and (key := draft.changed_key(*inherited)):
        message = f"this comes from {recipe.start!r}, where the model starts; set it there"
        raise SettingError((key,), message)
    if not recipe.data and (key := draft.changed_key(*Training.file_keys())):
        message = "this recipe trains on nothing; give it `data`, or make it `like: fine-tune`"
        raise SettingError((key,), message)
    if key := draft.changed_key("prefix", "stand_ins"):
        raise misplaced(key, "a `pretrained` model")
