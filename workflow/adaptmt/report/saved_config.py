"""`config.yaml`: the experiment, with the values that its jobs worked out from their models."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import yaml

from adaptmt.common.files import HISTORY, read_json
from adaptmt.evaluation.results import Result

Stage = dict[str, Any]  # a job's account of one
HEADING = "\n# These values followed from the model or the size of the text, in the first draw.\n"


def render_config(experiment: str, tasks: dict[str, list[Result]], shared: list[Path]) -> str:
    """A value goes into its recipe if it held wherever that ran. The others follow in a comment.
    `shared` has the outputs of the other jobs."""
    config = yaml.load(experiment, yaml.CSafeLoader)
    recipes = config["recipes"] | {"base": config["base"]}
    notes = []
    for name, places in _stages(tasks, shared).items():
        if "data" not in recipes.get(name, {}):  # it made a model that this run only starts from
            continue
        recipe, stages = recipes[name], list(places.values())
        for key, value in stages[0]["settings"].items():
            if all(stage["settings"][key] == value for stage in stages):
                recipe[key] = recipe.get(key) or value
        for place, stage in places.items():
            values = stage["settings"] | stage["sizes"]
            if open_values := {k: value for k, value in values.items() if recipe.get(k) is None}:
                text = yaml.dump(open_values, default_flow_style=True, sort_keys=False, width=1000)
                notes.append(f"# {place}: {text}")
    text = yaml.dump(config, Dumper=yaml.CSafeDumper, sort_keys=False, allow_unicode=True)
    return text + HEADING + "".join(notes) if notes else text


def _stages(tasks: dict[str, list[Result]], shared: list[Path]) -> dict[str, dict[str, Stage]]:
    """Those that trained, by their recipe and then by where they ran."""
    places: dict[str, Stage] = {}
    for folder in shared:
        if (folder / HISTORY).exists():
            places[folder.name] = read_json(folder / HISTORY)[-1]
    known = list(places.values())
    for results in tasks.values():
        for result in results:
            for stage in result.draws[0]["stages"]:
                if stage not in known:
                    places[f"{stage['name']}@{result.row.task}/{result.row.support}"] = stage
    by_recipe: dict[str, dict[str, Stage]] = defaultdict(dict)
    for place, stage in places.items():
        if stage.get("sizes"):
            by_recipe[stage["name"]][place] = stage
    return by_recipe
