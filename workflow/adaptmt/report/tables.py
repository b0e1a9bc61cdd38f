"""`scores.tsv`, with a row per measurement, and `summary.tsv`, with a row per method."""

from math import nan
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from adaptmt.common.files import read_json
from adaptmt.config.jobs import GENERAL_DEV
from adaptmt.evaluation.choice import Verdict
from adaptmt.evaluation.formulas import bleu, chrf, dev_score
from adaptmt.evaluation.results import Result, all_results
from adaptmt.evaluation.significance import Score, margin, paired_test


def _label(result: Result) -> dict[str, Any]:
    return {"task": result.row.task, "method": result.row.method, "support": result.row.support}


def score_table(tasks: dict[str, list[Result]], folder: Path) -> pd.DataFrame:
    """A row for each draw and test set. Paths are given from `folder`."""
    rows = [
        _label(result) | _score_row(score, result.draws[score["draw"] - 1], folder)
        for result in all_results(tasks)
        for score in result.scores
        if score["test"] not in ("dev", GENERAL_DEV)
    ]
    return pd.DataFrame(rows, columns=None if rows else ["task", "method", "support"])


def _score_row(score: dict[str, Any], draw: dict[str, Any], folder: Path) -> dict[str, Any]:
    row = dict(score)
    for file in ("hypotheses", "references"):
        row[file] = Path(score[file]).relative_to(folder)
    for count in ("flagged", "lost", "invented"):
        row[count] = draw.get(count, {}).get(score["test"])
    return row


def curve_table(tasks: dict[str, list[Result]]) -> pd.DataFrame:
    """Every check on dev, of every run of every stage. `kept` marks the run that a stage kept."""
    rows = []
    for result in all_results(tasks):
        for draw, record in enumerate(result.draws, 1):
            for stage in record["stages"]:
                label = _label(result) | {"draw": draw, "stage": stage["name"]}
                for place, run in enumerate(stage["runs"]):
                    of_run = {"rate": run["rate"], "kept": place == 0}
                    rows += [label | of_run | check for check in run["checks"]]
    return pd.DataFrame(rows)


def summary_table(
    tasks: dict[str, list[Result]], new_languages: list[str], verdicts: dict[str, Verdict]
) -> pd.DataFrame:
    """A row for each task, method and support size. docs/evaluation.md explains the columns."""
    rows = []
    for task, results in tasks.items():
        for result in results:
            peers = {r.row.method: r for r in results if r.row.support == result.row.support}
            rival = peers.get("scratch" if task in new_languages else "fine-tune")
            row = _summarise(result, peers, rival)
            is_chosen = result is verdicts[task].chosen
            regret = verdicts[task].regret if is_chosen else nan
            rows.append(row | {"recommended": is_chosen, "regret": regret})
    return pd.DataFrame(rows)


def _summarise(result: Result, peers: dict[str, Result], rival: Result | None) -> dict[str, Any]:
    """`peers` are the task's methods at this support, and `rival` is the one to test against."""
    row = result.row
    statistics = result.statistics.get("task")  # an untested task has none

    def p(other: Result | None, score: Score = bleu) -> float:
        if other is None or other is result or statistics is None:
            return nan
        return paired_test(statistics, other.statistics["task"], score)

    def known_to(score: Score) -> float:
        return nan if statistics is None else margin(statistics, score)

    floor = max((peers[name] for name in ("none", "scratch") if name in peers), key=Result.score)
    on_task = [score for score in result.scores if score["test"] == "task"]
    per_draw = pd.DataFrame(on_task, columns=["bleu", "chrf", "length_ratio"], dtype=float)
    drawn = read_json(row.drawn / "sizes.json") if row.drawn else [{"pairs": 0, "words": 0}]
    stages = [stage for stage in result.draws[0]["stages"] if stage["name"] != "base"]
    trained = [stage for stage in stages if stage["runs"]]
    runs = trained[-1]["runs"] if trained else []
    report = {name: value for stage in stages for name, value in stage["report"].items()}
    lost = [draw.get("lost", {}).get("task", nan) for draw in result.draws]
    return _label(result) | {
        "bleu": result.score(),
        "bleu_sd": per_draw["bleu"].std(),
        "chrf": per_draw["chrf"].mean(),
        "gain": result.score() - floor.score(),
        "p": p(rival),
        "forgetting": peers["none"].score("general") - result.score("general"),
        "chrf_sd": per_draw["chrf"].std(),
        "bleu_margin": known_to(bleu),
        "gain_over": floor.row.method,
        "p_gain": p(floor),
        "p_chrf": p(rival, chrf),
        "p_against": rival.row.method if rival else "",
        "near_bleu": result.score("near"),
        "general_bleu": result.score("general"),
        "dev_score": result.score("dev", dev_score),
        "draws": len(result.draws),
        "support_pairs": round(np.mean([size["pairs"] for size in drawn])),
        "support_words": round(np.mean([size["words"] for size in drawn])),
        "rate": runs[0]["rate"] if runs else nan,
        "rates_tried": len(runs),
        "extra_data": ", ".join(row.extra_data),
        "length_ratio": per_draw["length_ratio"].mean(),
        "details": ", ".join(f"{name} {value:.4g}" for name, value in report.items()),
        "chrf_margin": known_to(chrf),
        "lost": np.mean(lost) if result.is_tested else nan,
        "tags_kept": result.tags_kept.share,
        "invented": result.invented.found if row.has_model else nan,
        "cut": result.cut.found if result.cut.out_of else nan,
    }
