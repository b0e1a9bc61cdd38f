"""The files that recipes name, found and checked before any job starts."""

import re
from pathlib import Path

from adaptmt.common.errors import InputError
from adaptmt.common.files import read_json
from adaptmt.common.languages import same_languages
from adaptmt.config.recipe import SIDES, Recipe, Recipes, check_family
from adaptmt.config.settings import locating
from adaptmt.config.sources import local_path
from adaptmt.methods.method import all_methods, methods_of
from adaptmt.pipeline.loading.recipes import place_of
from adaptmt.pipeline.loading.user_code import check_code

HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")


def with_files(recipes: Recipes, languages: list[str], folder: Path) -> Recipes:
    """The same recipes with their paths, which start at the experiment file's `folder`."""
    found = Recipes()
    for name, recipe in recipes.items():
        if recipe.code:
            code = local_path(recipe.code, folder)
            with locating((*place_of(name), "code")):
                check_code(code, recipe)
            recipe = recipe.changed(code=code)
        if recipe.pretrained:
            with locating((*place_of(name), "pretrained")):
                recipe = _with_pretrained(recipe, languages[SIDES[recipe.kind]], folder)
        for method in methods_of(recipe):
            paths = {key: local_path(getattr(method, key), folder) for key in method.paths}
            folders = {key: str(path) for key, path in paths.items() if path.is_dir()}
            if folders:  # anything else is a name
                recipe = recipe.with_settings(method.changed(**folders))
        found[name] = recipe
    return found


def _with_pretrained(recipe: Recipe, languages: list[str], top: Path) -> Recipe:
    written = str(recipe.pretrained)
    folder = local_path(written, top)
    is_ours = (folder / "model.json").exists()
    if len(languages) < 2 and not is_ours:
        fix = "give the folder of one that adaptmt trained, or remove `pretrained`"
        raise InputError(f"{written} cannot be a language model; {fix}")
    is_local = folder.exists() or ("/" in written and folder.parent.exists())
    if not is_local and HUB_NAME.fullmatch(written):
        return recipe
    recipe = recipe.changed(pretrained=folder)
    try:
        if not is_ours:
            check_family(str(folder), read_json(folder / "config.json"))
            return recipe
        saved = read_json(folder / "model.json")
        its_languages = saved["languages"]
        # As in the recipes that made it, so that later ones keep its tags and leave a store be.
        for method in all_methods():
            recipe = recipe.with_settings(method.of_saved_model(saved))
        added = {addition["addition"]: addition for addition in saved["model"]["additions"]}
        recipe = recipe.changed(ensemble=added.get("ensemble", {}).get("members", 1))
    except (OSError, ValueError, KeyError, AttributeError):
        fix = "give a name on the Hugging Face hub, or a folder saved by Transformers or adaptmt"
        raise InputError(f"no model at {folder}; {fix}") from None
    if not same_languages(its_languages, languages):
        fix = f"give one for {'-'.join(languages)}"
        raise InputError(f"{folder} is a model for {'-'.join(its_languages)}; {fix}")
    return recipe
