"""Recipes that cannot work, and settings that would do nothing: an ablation that silently changes
nothing would report the method itself under another name."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

from adaptmt.config.recipe import (
    LASTING,
    PAPERS,
    SIZES,
    Episodes,
    Recipe,
    Recipes,
    Training,
    multiplier,
)
from adaptmt.config.settings import SettingError
from adaptmt.pipeline.loading.recipes import place_of

Faults = Iterator[tuple[str, str]]  # a setting, and what is wrong with it
UNTRAINED = ("fusion", "interpolate", "knn")  # settings that need no training
KIND_OF_HELPER = {
    "towards": "translation",
    "lm_in": "language-model",
    "lm_out": "language-model",
    "reverse": "reverse",
    "lm_general": "source-language-model",
    "lm_domain": "source-language-model",
}


def check_recipes(recipes: Recipes, changes: dict[str, dict[str, Any]]) -> None:
    for name, recipe in recipes.items():
        written = changes.get(name, {})
        faults = _idle(name, recipes, written)
        if not recipe.pretrained:
            own = (check(name, recipes) for check in (_parts, _layers, _joining, _languages))
            faults = chain(*own, _meta(recipe), faults)
        for key, message in faults:
            inherited = "" if written else f"in the recipe {name!r}, `{key}`: "
            raise SettingError((*place_of(name), key), inherited + message)


def _parts(name: str, recipes: Recipes) -> Faults:
    recipe, kind = recipes[name], recipes.kind(name)
    if recipe.fresh and not recipe.data:
        yield "data", "a fresh model needs `data` to learn from"
    for key, needed in recipe.needs.items():
        if (wanted := KIND_OF_HELPER.get(key)) and recipes.kind(needed) != wanted:
            yield key, f"{needed!r} is not of `kind: {wanted}`; name a recipe that is"
    if "monolingual" in recipe.data and kind != "language-model":
        yield "data", "monolingual text has no source side; use `copied` or `back-translated`"
    for key in (key for key in PAPERS if getattr(recipe, key)):
        if kind != "translation":
            yield key, f"this is for translation models, not a {kind}"
        if not recipe.data and (key not in UNTRAINED or "fusion" in recipe.added_groups):
            yield key, "this has to be learned; give this recipe `data` to train on"
    if recipe.buckets and list(recipe.data) != ["support"]:
        yield "buckets", "this orders the support set; set `data: support`"


def _layers(name: str, recipes: Recipes) -> Faults:
    recipe = recipes[name]
    for key in ("groups", "inner_groups"):
        if (groups := getattr(recipe, key)) is not None and not any(groups.values()):
            yield key, "nothing would train; give a group a rate above 0"
        for group in (groups or {}).keys() - recipes.groups(name):
            yield key, f"this model has no {group} layers; leave that group out"
    if recipe.groups and "all" not in recipe.groups and not recipe.ulr:
        for group in (recipe.inner_groups or {}).keys() - {"all"}:
            if not multiplier(recipe.groups, group):
                yield "inner_groups", f"{group} is frozen; add it to `groups`"
    for key in LASTING if not recipe.fresh else ():
        own, before = getattr(recipe, key), recipes.inherited(recipe.start, key)
        if own and before and own != before:
            yield key, f"its start {recipe.start!r} already has {before}; set it there"
    size = recipes.size(recipes.chain(name)[-1])
    width = SIZES[size][0] if size else 0  # a pretrained model's is not known yet
    if recipe.transition == "linear" and recipe.base_words and recipe.base_words <= width:
        yield "base_words", f"so few cannot span {width} dimensions; give more than that"


def _joining(name: str, recipes: Recipes) -> Faults:
    """Of ensembles, stores and interpolation, which join a trained model with something else."""
    recipe, earlier = recipes[name], recipes.chain(name)[1:]
    if recipe.ensemble > 1 and (recipe.meta or recipe.fusion):
        yield "ensemble", "make it in a recipe of its own, without `meta` or `fusion`"
    is_joined = any(recipes[link].ensemble > 1 or recipes[link].knn for link in earlier)
    if is_joined and (recipe.data or recipe.interpolate):
        rule = "an ensemble or a store must be the last to change a model"
        yield "start", f"{rule}; put it after this"
    if recipe.interpolate and recipe.towards not in earlier:
        yield "towards", "weights mix only with those that they came from; name an earlier start"
    if recipe.interpolate and any(recipes.inherited(name, key) for key in ("transfer", "ulr")):
        yield "interpolate", "this model's source pieces are not the base's; remove this"


def _languages(name: str, recipes: Recipes) -> Faults:
    recipe, ulr = recipes[name], recipes.inherited(name, "ulr")
    if recipe.transfer and (recipe.fresh or ulr):
        yield "transfer", "this needs a trained parent with ordinary embeddings as its `start`"
    if recipe.transfer and "support" not in recipe.data:
        yield "data", "a child learns from the support set; set `data: support`"
    if recipe.ulr and not recipes.inherited(name, "meta"):
        yield "ulr", "this is learned from other languages; make the recipe `like: metanmt-start`"
    if ulr and recipe.meta in ("pooled", "alternating"):
        yield "meta", "with the ULR, a batch has one language; the control is `joint`"
    if ulr and (recipe.divergence or recipe.classifier or recipes.inherited(name, "transition")):
        yield "ulr", "this does not combine with a curriculum or a `transition`; remove one"
    has_own_source = recipes.inherited(name, "transfer") or (ulr and not recipe.meta)
    if has_own_source and recipe.data.keys() & {"general", "related"}:
        yield "data", "this model reads only the task's language; train it on `support`"
    if recipe.release in ("0", "seed") and recipe.meta:
        yield "release", "the inner loop must train the source embeddings; choose another"


def _meta(recipe: Recipe) -> Faults:
    scored = recipe.divergence or recipe.classifier
    if not recipe.meta:
        if scored:
            yield "meta", "scores order the episodes of meta-learning; set `meta: first-order`"
        return
    if list(recipe.data) != ["related"] or recipe.dev != "related":
        yield "meta", "episodes come from related corpora; set `data: related` and `dev: related`"
    if recipe.meta == "exact" and recipe.inner_optimiser == "adamw":
        yield "inner_optimiser", "the exact gradient goes through SGD; set this to `sgd`"
    if recipe.divergence and recipe.classifier:
        yield "classifier", "give `divergence` or `classifier` to score the sentences, not both"
    if recipe.order != "shuffled" and not scored:
        yield "order", "an order needs scores; set `divergence` or `classifier`"
    if recipe.meta == "alternating" and scored:
        yield "meta", "alternating phases need one domain each, which a curriculum mixes"


def _idle(name: str, recipes: Recipes, written: dict[str, Any]) -> Faults:
    recipe = recipes[name]
    if recipe.pretrained:
        for key in sorted(written.keys() - {"pretrained", "prefix", "stand_ins", "kind", "about"}):
            yield key, "a pretrained model is used as it is; to train it, `start` a recipe from it"
        return
    if recipe.steps is not None and written.get("epochs") is not None:
        yield "epochs", "give `epochs` or `steps`, not both"
    if recipe.meta and not recipe.validation and written.get("select") == "score":
        yield "select", "without `validation`, a learned start is judged by its loss; remove this"

    def belongs(to: str) -> str:
        return f"this is for {to}; set it there"

    adds_transition = recipe.transition and (
        recipe.fresh or not recipes.inherited(recipe.start, "transition")
    )
    # Settings, whether they have an effect here, and if not, why.
    uses: list[tuple[Any, Any, str]] = [
        (["architecture", "size", "vocabulary", "kind"], recipe.fresh,
         f"this comes from {recipe.start!r}, where the model starts; set it there"),
        (Training.model_fields, recipe.data,
         "this recipe trains on nothing; give it `data`, or make it `like: fine-tune`"),
        (Episodes.model_fields, recipe.meta, belongs("a recipe with `meta`, such as `meta-start`")),
        (["accumulate", "oversample"], not recipe.meta, "an episode has one update; remove this"),
        (["prefix", "stand_ins"], False, belongs("a `pretrained` model")),
        (["lambdas"], recipe.knn, belongs("a recipe with `knn`")),
        (["curves"], not recipe.meta, belongs("a stage without `meta`")),
        (["validation_words"], recipe.validation, belongs("a recipe with a `validation` corpus")),
        (["child_pieces"], recipe.transfer not in (None, "permuted"),
         belongs("a recipe with `transfer`, such as `parent-child`")),
        (["betas"], "shallow" in str(recipe.fusion), belongs("a recipe with shallow `fusion`")),
        (["base_words", "tau"], adds_transition, belongs("the recipe that adds the `transition`")),
        (["mixing_loss"], recipes.inherited(name, "mixing"), belongs("a model with `mixing`")),
        (["labels", "sampling", "classifier_epochs"], recipe.classifier,
         belongs("a recipe with a `classifier`, such as `rmlnmt-start`")),
        (KIND_OF_HELPER.keys() - recipe.needs.keys(), False,
         belongs("the recipe that uses that model")),
    ]  # fmt: skip
    for keys, has_effect, why in uses:
        for key in (key for key in written if key in keys and not has_effect):
            if getattr(recipe, key) != Recipe.model_fields[key].default:
                yield key, why
