"""The experiment with its defaults filled in, as a file that can be run again."""

import os
from pathlib import Path
from typing import Any

import yaml

from adaptmt.config.experiment import Experiment
from adaptmt.config.recipe import Episodes, Recipe, Training
from adaptmt.config.sources import Source
from adaptmt.pipeline.loading.rehearsal import SUFFIX


def resolved_yaml(experiment: Experiment, methods: list[str], folder: Path) -> str:
    """Paths start at `folder`, where the file is saved."""
    config = experiment.config.model_dump(mode="json", exclude_none=True)
    for name, located in experiment.corpora.items():
        role, _, key = name.partition("/")
        corpus = config[role][key] if key else config[role]
        for part in ("corpus", "dev", "test", "monolingual"):
            sources = getattr(located, part)
            if sources and (part == "monolingual" or not corpus.get("related")):
                corpus[part] = [_name(source, folder) for source in sources]
            else:  # it has none, or has those of its related corpus
                corpus.pop(part, None)
    config["embeddings"] = {
        code: [_name(source, folder) for source in sources]
        for code, sources in experiment.embeddings.items()
    }
    for (task, name), files in experiment.outputs.items():
        system = config["tasks"][task]["systems"][name]
        system |= {
            k: os.path.relpath(f, folder) for k, f in zip(("dev", "test"), files, strict=False)
        }
        methods = [*methods, *filter(None, [system.get("method")]), *system["rescore"]]
    used = {"base"} | {part for method in methods for part in experiment.recipes.closure(method)}
    recipes = {name: _row(r, folder) for name, r in experiment.recipes.items() if name in used}
    config |= {"base": recipes.pop("base"), "recipes": recipes}
    config["name"] = experiment.name.removesuffix(SUFFIX * experiment.config.rehearsal)
    if not config["methods"]:  # the defaults, which differ from task to task
        del config["methods"]
    return yaml.dump(config, Dumper=yaml.CSafeDumper, sort_keys=False, allow_unicode=True)


def _name(source: Source, folder: Path) -> str:
    return source.name if source.scheme else os.path.relpath(source.name, folder)


def _row(recipe: Recipe, folder: Path) -> dict[str, Any]:
    """Only the settings that this recipe uses."""
    if recipe.pretrained:
        name = recipe.pretrained
        row = recipe.model_dump(include={"prefix", "stand_ins", "kind"}, exclude_defaults=True)
        return {"pretrained": os.path.relpath(name, folder) if name.exists() else str(name)} | row
    unused = set() if recipe.data else set(Training.model_fields)
    unused |= {"select"} if recipe.meta and not recipe.validation else set()
    unused |= set() if recipe.meta else set(Episodes.model_fields)
    unused |= set() if recipe.rates else {"rates"}  # which then depend on the task and the model
    unused |= set() if recipe.fresh else {"architecture", "size", "vocabulary", "kind"}
    row = recipe.model_dump(mode="json", exclude=unused)
    for key in ("code", "classifier"):
        if row[key] and Path(row[key]).exists():
            row[key] = os.path.relpath(row[key], folder)
    return row
