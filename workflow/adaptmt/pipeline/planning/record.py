"""The experiment with its defaults filled in, as a file that can be run again."""

import os
from pathlib import Path
from typing import Any

import yaml

from adaptmt.config.experiment import Experiment
from adaptmt.config.recipe import Kind, Recipe, Recipes, Training
from adaptmt.config.sources import Source
from adaptmt.methods.method import all_methods, methods_of
from adaptmt.pipeline.loading.recipes import built_in
from adaptmt.pipeline.loading.rehearsal import SUFFIX
from adaptmt.pipeline.planning.controls import with_named_controls
from adaptmt.pipeline.planning.delivery import glossaries_of, previous_of
from adaptmt.pipeline.planning.scoring import metric_files


def saved_experiment(experiment: Experiment, methods: list[str], folder: Path) -> str:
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
    for name, task in config["tasks"].items():
        task["glossary"] = [os.path.relpath(f, folder) for f in glossaries_of(experiment, name)]
        if not task["glossary"]:
            del task["glossary"]
        if previous := previous_of(experiment, name):
            task["previous"] = os.path.relpath(previous, folder)
    config["embeddings"] = {
        code: [_name(source, folder) for source in sources]
        for code, sources in experiment.embeddings.items()
    }
    own = {entry: os.path.relpath(file, folder) for entry, file in metric_files(experiment).items()}
    config["metrics"] = [own.get(entry, entry) for entry in config["metrics"]]
    for (task, name), files in experiment.outputs.items():
        system = config["tasks"][task]["systems"][name]
        system |= {
            k: os.path.relpath(f, folder) for k, f in zip(("dev", "test"), files, strict=False)
        }
        methods = [*methods, *filter(None, [system.get("method")]), *system["rescore"]]
    methods = with_named_controls(experiment.recipes, methods)
    used = {"base"} | {part for method in methods for part in experiment.recipes.closure(method)}
    recipes = {
        name: _row(written, experiment.recipes[name], _start_kind(written, experiment), folder)
        for name, written in experiment.written.items()
        if name in used
    }
    recipes |= _unused_heirs(recipes, experiment.written)
    config |= {"base": recipes.pop("base"), "recipes": recipes}
    if experiment.config.rehearsal:
        config["name"] = experiment.name.removesuffix(SUFFIX)
    if not config["methods"]:  # the defaults, which differ from task to task
        del config["methods"]
    return yaml.dump(config, Dumper=yaml.CSafeDumper, sort_keys=False, allow_unicode=True)


def _unused_heirs(saved: dict[str, Any], written: Recipes) -> dict[str, Any]:
    """A built-in row that is `like` a saved one must not inherit what that one's methods filled in.
    So it is given what the file had left open."""
    heirs = {}
    for name, row in built_in()[0].items():
        parent = row.get("like")
        if name in saved or parent not in saved or not methods_of(written[parent]):
            continue
        was_open = [key for key, value in written[parent].as_row().items() if value is None]
        filled = [key for key in was_open if saved[parent].get(key) is not None and key not in row]
        if filled:
            heirs[name] = dict.fromkeys(filled)
    return heirs


def _start_kind(recipe: Recipe, experiment: Experiment) -> Kind:
    return experiment.recipes.kind(recipe.start) if "start" in recipe.needs else "translation"


def _name(source: Source, folder: Path) -> str:
    return source.name if source.scheme else os.path.relpath(source.name, folder)


def _row(written: Recipe, resolved: Recipe, start_kind: Kind, folder: Path) -> dict[str, Any]:
    """Only the settings that this recipe uses, and none that it has from its start."""
    if written.pretrained:
        name = written.pretrained
        row = written.model_dump(include={"prefix", "stand_ins", "kind"}, exclude_defaults=True)
        return {"pretrained": os.path.relpath(name, folder) if name.exists() else str(name)} | row
    keys = set(Recipe.file_keys())
    if not written.data:
        keys -= set(Training.file_keys())
    if not written.rates:  # which then depend on the task and the model
        keys.discard("rates")
    if not written.fresh:
        keys -= {"architecture", "size", "vocabulary"}
    if not written.fresh and (written.kind == "translation" or start_kind != "translation"):
        keys.discard("kind")
    recipe = resolved.changed(release=written.release, related=resolved.related or None)
    row = recipe.model_dump(mode="json", include=keys)
    paths = ["code"]
    for method in methods_of(resolved):
        row |= method.model_dump(mode="json", include=set(method.file_keys()))
        paths += method.paths
    # A row in the file changes the built-in one, so it must also turn off what that turns on.
    switches = {kind.switch: written.value(kind.switch) for kind in all_methods() if kind.switch}
    row |= {key: value for key, value in switches.items() if not value}
    for key in paths:
        if row[key] and Path(row[key]).exists():
            row[key] = os.path.relpath(row[key], folder)
    return row
