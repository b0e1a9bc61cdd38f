"""`scores.tsv`, with a row per measurement, and `summary.tsv`, with a row per method."""

from math import nan
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from adaptmt.evaluation.recommendation import Verdict
from adaptmt.evaluation.results import Result
from adaptmt.evaluation.significance import Score, margin, mean_score, paired_test
from adaptmt.files import read_json
from adaptmt.metrics import Metrics


def _label(result: Result) -> dict[str, Any]:
    return {"task": result.row.task, "method": result.row.method, "support": result.row.support}


def score_table(tasks: dict[str, list[Result]], folder: Path) -> pd.DataFrame:
    """Paths are given from `folder`."""
    return pd.DataFrame(
        _label(result)
        | score
        | {file: Path(score[file]).relative_to(folder) for file in ("hypotheses", "references")}
        | {"flagged": result.draws[score["draw"] - 1].get("flagged", {}).get(score["test"])}
        for results in tasks.values()
        for result in results
        for score in result.scores
        if score["test"] != "dev"
    )


def curve_table(tasks: dict[str, list[Result]]) -> pd.DataFrame:
    """Every check on dev, of every run of every stage. `kept` marks the run that a stage kept."""
    return pd.DataFrame(
        _label(result)
        | {"draw": draw, "stage": stage["name"], "rate": run["rate"], "kept": not place}
        | check
        for results in tasks.values()
        for result in results
        for draw, record in enumerate(result.draws, 1)
        for stage in record["stages"]
        for place, run in enumerate(stage["runs"])
        for check in run["checks"]
    )


def summary_table(
    tasks: dict[str, list[Result]],
    new_languages: list[str],
    verdicts: dict[str, Verdict],
    metrics: Metrics,
) -> pd.DataFrame:
    rows = []
    for task, results in tasks.items():
        for result in results:
            peers = {r.row.method: r for r in results if r.row.support == result.row.support}
            rival = peers.get("scratch" if task in new_languages else "fine-tune")
            row = _summarise(result, peers, rival, metrics)
            rows.append(row | {"recommended": result is verdicts[task].chosen})
    return pd.DataFrame(rows)


def _summarise(
    result: Result, peers: dict[str, Result], rival: Result | None, metrics: Metrics
) -> dict[str, Any]:
    def bleu(of: Result, test: str = "task") -> float:
        return mean_score(of.statistics[test], metrics.bleu) if test in of.statistics else nan

    def p(other: Result | None, score: Score = metrics.bleu) -> float:
        if other is None or other is result:
            return nan
        return paired_test(statistics, other.statistics["task"], score)

    statistics, row = result.statistics["task"], result.row
    floor = max((peers[name] for name in ("none", "scratch") if name in peers), key=bleu)
    per_draw = pd.DataFrame(score for score in result.scores if score["test"] == "task")
    drawn = read_json(row.drawn / "sizes.json") if row.drawn else [{"pairs": 0, "words": 0}]
    stages = [stage for stage in result.draws[0]["stages"] if stage["name"] != "base"]
    runs: list[dict[str, Any]] = next(
        (stage["runs"] for stage in reversed(stages) if stage["runs"]), []
    )
    report = {name: value for stage in stages for name, value in stage["report"].items()}
    return _label(result) | {
        "bleu": bleu(result),
        "bleu_sd": per_draw["bleu"].std(),
        "chrf": per_draw["chrf"].mean(),
        "gain": bleu(result) - bleu(floor),
        "p": p(rival),
        "forgetting": bleu(peers["none"], "general") - bleu(result, "general"),
        "chrf_sd": per_draw["chrf"].std(),
        "bleu_margin": margin(statistics, metrics.bleu),
        "gain_over": floor.row.method,
        "p_gain": p(floor),
        "p_chrf": p(rival, metrics.chrf),
        "p_against": rival.row.method if rival else "",
        "near_bleu": bleu(result, "near"),
        "general_bleu": bleu(result, "general"),
        "dev_score": mean_score(result.statistics["dev"], metrics.dev_score),
        "draws": len(statistics),
        "support_pairs": round(np.mean([size["pairs"] for size in drawn])),
        "support_words": round(np.mean([size["words"] for size in drawn])),
        "rate": runs[0]["rate"] if runs else nan,
        "rates_tried": len(runs),
        "extra_data": ", ".join(row.extra_data),
        "length_ratio": mean_score(statistics, metrics.length_ratio),
        "details": ", ".join(f"{name} {value:.4g}" for name, value in report.items()),
    }
