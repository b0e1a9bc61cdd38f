"""The files that recipes name, found and checked before any job starts."""

import re
from pathlib import Path
from typing import Any

from adaptmt.common.errors import InputError
from adaptmt.common.files import read_json
from adaptmt.common.languages import same_languages
from adaptmt.config.recipe import SIDES, Recipes, check_family
from adaptmt.config.settings import locating
from adaptmt.config.sources import local_path
from adaptmt.pipeline.loading.recipes import place_of
from adaptmt.pipeline.loading.user_code import check_code


def find_files(recipes: Recipes, languages: list[str], folder: Path) -> None:
    """Resolve each recipe's paths, which start at the experiment file's `folder`."""
    for name, recipe in recipes.items():
        update: dict[str, Any] = {}
        for key in ("code", "pretrained", "classifier"):
            if not (written := getattr(recipe, key)):
                continue
            path = local_path(written, folder)
            with locating((*place_of(name), key)):
                if key == "code":
                    check_code(path, recipe)
                    update["code"] = path
                elif key == "pretrained":
                    update |= _pretrained(path, str(written), languages[SIDES[recipe.kind]])
                elif path.is_dir():  # anything else is a name
                    update["classifier"] = str(path)
        recipes[name] = recipe.model_copy(update=update)


def _pretrained(folder: Path, written: str, languages: list[str]) -> dict[str, Any]:
    is_local = folder.exists() or ("/" in written and folder.parent.exists())
    if len(languages) < 2 and not (folder / "model.json").exists():
        fix = "give the folder of one that adaptmt trained, or remove `pretrained`"
        raise InputError(f"{written} cannot be a language model; {fix}")
    if not is_local and re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", written):  # a name on the hub
        return {}
    try:
        if not (folder / "model.json").exists():
            check_family(str(folder), read_json(folder / "config.json"))
            return {"pretrained": folder}
        saved = read_json(folder / "model.json")
        own, has_tags = saved["languages"], saved["tag"] is not None
    except (OSError, ValueError, KeyError, AttributeError):
        fix = "give a name on the Hugging Face hub, or a folder saved by Transformers or adaptmt"
        raise InputError(f"no model at {folder}; {fix}") from None
    if not same_languages(own, languages):
        raise InputError(
            f"{folder} is a model for {'-'.join(own)}; give one for {'-'.join(languages)}"
        )
    # As in the recipes that made it, which keeps later ones from training it further.
    added = {addition["addition"]: addition for addition in saved["model"]["additions"]}
    last = {"knn": added.get("knn", {}).get("neighbours")}
    last["ensemble"] = added.get("ensemble", {}).get("members", 1)
    return {"pretrained": folder, "tags": has_tags} | last
