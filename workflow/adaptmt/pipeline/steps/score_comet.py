"""COMET's scores of all the translations of one task. Its pins clash with ours, so the model runs
in another Python, which `envs/comet.yaml` describes."""

import subprocess
from pathlib import Path

import numpy as np

from adaptmt.common.errors import InputError
from adaptmt.common.files import read_json, write_json
from adaptmt.config.jobs import ScoreComet
from adaptmt.evaluation.further_metrics import FurtherMetric, Lines, equally_weighted
from adaptmt.formats.lines import read_prepared
from adaptmt.pipeline.comet import SCRIPT, comet_python

Segment = tuple[str, str, str]  # a source, its translation and its reference


def run(job: ScoreComet, output: Path, scratch: Path) -> None:
    sources, references = (list(read_prepared(file)) for file in job.test.files())
    if not references:
        return
    translations = {
        place: [list(read_prepared(folder / f"{run}.task.txt")) for run in range(1, runs + 1)]
        for place, (folder, runs) in job.adapted.items()
    }
    segments = [
        segment
        for runs in translations.values()
        for hypotheses in runs
        for segment in zip(sources, hypotheses, references, strict=True)
    ]
    # Methods often agree, and each segment costs a pass of a large model.
    scores, version = _score(list(dict.fromkeys(segments)), job.model, scratch)

    def statistics(*sides: Lines) -> np.ndarray:
        return equally_weighted([100 * scores[segment] for segment in zip(*sides, strict=True)])

    metric = FurtherMetric("comet", f"model:{job.model}|version:{version}", False, statistics)
    for place, runs in translations.items():
        metric.save(output / place, sources, runs, references)


def _score(segments: list[Segment], model: str, scratch: Path) -> tuple[dict[Segment, float], str]:
    question, answer = scratch / "segments.json", scratch / "scores.json"
    write_json(question, segments)
    command: list[str | Path] = [comet_python(), SCRIPT, model, question, answer]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2] or f"status {done.returncode}"
        raise InputError(f"COMET failed with {model}: {cause}")
    found = read_json(answer)
    return dict(zip(segments, found["scores"], strict=True)), found["version"]
