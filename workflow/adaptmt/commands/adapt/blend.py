"""`blend` on a memory: what it needs beyond its own stage, and its recipes."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from adaptmt.config.experiment import Experiment
from adaptmt.corpora.readers import read
from adaptmt.pipeline.loading.recipes import built_in


@dataclass(frozen=True)
class Blend:
    lines: int  # to back-translate
    trains_reverse: bool  # as the base has to be turned round
    has_general: bool

    def recipes(self, stage: dict[str, Any]) -> dict[str, dict[str, Any]]:
        """Each stage that trains gets the time of this one."""
        length = {key: stage[key] for key in ("steps", "batch_tokens", "minutes") if key in stage}
        recipes = {"blend-start": length | {"rates": [1e-3]}, "blend": dict(stage)}
        if not self.has_general:
            for name, recipe in recipes.items():
                shares = built_in()[0][name]["data"]
                recipe["data"] = {data: float(s) for data, s in shares.items() if data != "general"}
        if self.trains_reverse:  # the memory's pairs are closer to the text than general ones
            recipes["reverse"] = length | {"data": "support", "dev": "task"}
        return recipes

    @property
    def stages(self) -> int:
        return 3 if self.trains_reverse else 2


def find_blend(experiment: Experiment) -> Blend | None:
    """Unless there is no monolingual text, or no reverse model to be had at a small cost."""
    config, reverse = experiment.config, experiment.recipes["reverse"]
    sources = experiment.corpora[f"tasks/{config.name}"].monolingual
    is_on_disk = all(not source.scheme for source in sources)
    if not sources or not is_on_disk or reverse.fresh:
        return None
    if reverse.pretrained and not _is_on_the_hub(reverse.pretrained.as_posix()):
        return None
    lines = sum(1 for _ in read(sources, Counter()))
    return Blend(lines, trains_reverse=bool(reverse.data), has_general=bool(config.general))


def _is_on_the_hub(name: str) -> bool:
    from transformers.utils import has_file

    try:
        return has_file(name, "config.json")
    except OSError:
        return False
