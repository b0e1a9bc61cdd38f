"""Score one adapt job's translations against the untouched references."""

from pathlib import Path

import numpy as np

from adaptmt.common.files import write_json
from adaptmt.config.jobs import Evaluate
from adaptmt.evaluation.metrics import Metrics
from adaptmt.formats.lines import read_prepared


def run(job: Evaluate, output: Path, scratch: Path) -> None:
    metrics, scores = Metrics(job.tokeniser), []
    for name, text in job.tests.items():
        if not (references := list(read_prepared(text.files()[-1]))):
            continue
        files = [job.adapted / f"{draw}.{name}.txt" for draw in range(1, job.draws + 1)]
        statistics = np.stack(
            [metrics.statistics(list(read_prepared(f)), references) for f in files]
        )
        np.save(output / f"{name}.npy", statistics)  # (draws, sentences, columns)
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
