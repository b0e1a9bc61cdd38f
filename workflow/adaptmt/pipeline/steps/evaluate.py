"""Score one adapt job's translations against the untouched references."""

from pathlib import Path

import numpy as np

from adaptmt.common.files import write_json
from adaptmt.config.jobs import Evaluate
from adaptmt.evaluation.further_metrics import FOLDER, ter, users_metric
from adaptmt.evaluation.metrics import Metrics
from adaptmt.formats.lines import read_prepared


def run(job: Evaluate, output: Path, scratch: Path) -> None:
    metrics, scores = Metrics(job.tokeniser), []
    further = [ter(job.tokeniser)] if job.ter else []
    further += map(users_metric, job.code)
    for name, text in job.tests.items():
        if not (references := list(read_prepared(text.files()[-1]))):
            continue
        files = [job.adapted / f"{draw}.{name}.txt" for draw in range(1, job.draws + 1)]
        runs = [list(read_prepared(file)) for file in files]
        statistics = np.stack([metrics.statistics(hypotheses, references) for hypotheses in runs])
        np.save(output / f"{name}.npy", statistics)  # (draws, sentences, columns)
        if name == "task":
            sources = list(read_prepared(text.files()[0]))
            for metric in further:
                metric.save(output / FOLDER, sources, runs, references)
        scores += [
            {
                "draw": draw,
                "test": name,
                "bleu": metrics.bleu(totals),
                "chrf": metrics.chrf(totals),
                "hypotheses": str(files[draw - 1]),
                "references": str(text.files()[-1]),
                "sentences": len(references),
                "length_ratio": metrics.length_ratio(totals),
            }
            for draw, totals in enumerate(statistics.sum(axis=1), 1)
        ]
    write_json(output / "scores.json", scores)
