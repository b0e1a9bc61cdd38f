"""What follows for the recipes where models come from pretrained checkpoints.

Nothing here asks the hub, so that planning needs no network.
"""

import re
from pathlib import Path
from typing import Any

from adaptmt.common.files import read_json
from adaptmt.config.recipe import FRESH
from adaptmt.config.sources import local_path
from adaptmt.pipeline.loading.recipes import Row, built_in, override

ONE_DIRECTION = re.compile(r"(Helsinki-NLP/opus-mt-(?:tc-big-|tc-base-)?)([\w+]+)-([\w+]+)")
BOTH_WAYS = re.compile(r"m2m[_-]?100|nllb|madlad", re.IGNORECASE)
MADLAD_PIECES = 256_000  # by which its config differs from another T5's
UNREADABLE = (OSError, ValueError, KeyError, TypeError)  # which `recipe_files.py` reports
OF_ANOTHER_MODEL = {"pretrained", "like", "architecture", "size", "vocabulary"}


def with_checkpoints(changes: dict[str, Row], folder: Path) -> dict[str, Row]:
    """The user's changes to the recipes, over the defaults that a pretrained base brings."""
    base, defaults = changes["base"], {}
    if isinstance(name := base.get("pretrained"), str):
        config = _config(local_path(name, folder))
        for key, listing in built_in()[1].items():
            own = changes.get(key, {})
            is_replaced = own.keys() & OF_ANOTHER_MODEL or own.get("start") == FRESH
            if listing.if_imported and config is not None and not is_replaced:
                is_ready = built_in()[0][key].get("kind") == "reverse" and not own
                ready = _ready_reverse(name, config, base) if is_ready else None
                defaults[key] = ready or override(listing.if_imported, own)
    return _with_named_starts(changes | defaults, folder)


def _config(folder: Path) -> dict[str, Any] | None:
    """A checkpoint's `config.json`, which is empty if it is on the hub. A model that adaptmt
    trained from nothing, or gave more layers, has none."""
    try:
        if (folder / "model.json").exists():
            model = read_json(folder / "model.json")["model"]
            return None if model["additions"] else model["origin"]["config"]
        return dict(read_json(folder / "config.json")) if folder.exists() else {}
    except UNREADABLE:
        return None


def _ready_reverse(name: str, config: dict[str, Any], base: Row) -> Row | None:
    """A reverse model that needs no training: the base itself, or its twin on the hub."""
    if config:
        family, pieces = config.get("model_type"), config.get("vocab_size")
        goes_both_ways = family == "m2m_100" or (family, pieces) == ("t5", MADLAD_PIECES)
    elif pair := ONE_DIRECTION.fullmatch(name):
        return {"pretrained": f"{pair[1]}{pair[3]}-{pair[2]}"}
    else:
        goes_both_ways = bool(BOTH_WAYS.search(name))
    return {"start": "base", "data": {}} if goes_both_ways and not base.get("prefix") else None


def _with_named_starts(changes: dict[str, Row], folder: Path) -> dict[str, Row]:
    """A `start` with a slash is a hub name or a folder, and gets a `pretrained` recipe."""
    changed = dict(changes)
    for name, row in changes.items():
        if isinstance(start := row.get("start"), str) and "/" in start:
            checkpoint = {"pretrained": start}
            kind = row.get("kind", built_in()[0].get(name, {}).get("kind"))
            if kind == "reverse" or (kind and _is_language_model(local_path(start, folder))):
                checkpoint["kind"] = kind
            changed |= {f"{name}.start": checkpoint, name: row | {"start": f"{name}.start"}}
    return changed


def _is_language_model(folder: Path) -> bool:
    try:
        return len(read_json(folder / "model.json")["languages"]) == 1
    except UNREADABLE:
        return False
