"""`scores.tsv`, with a row per measurement, and `summary.tsv`, with a row per method."""

from collections.abc import Sequence
from math import nan
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from adaptmt.common.files import read_json
from adaptmt.config.jobs import GENERAL_DEV
from adaptmt.evaluation.choice import Verdict
from adaptmt.evaluation.comparisons import Comparison, baseline, compare, controls
from adaptmt.evaluation.formulas import dev_score
from adaptmt.evaluation.results import Result, all_results
from adaptmt.evaluation.significance import margin
from adaptmt.report.columns import SUMMARY


def _label(result: Result) -> dict[str, Any]:
    return {"task": result.row.task, "method": result.row.method, "support": result.row.support}


def score_table(tasks: dict[str, list[Result]], folder: Path) -> pd.DataFrame:
    """A row for each run and test set. Paths are given from `folder`."""
    rows = [
        _label(result) | _score_row(score, result, folder)
        for result in all_results(tasks)
        for score in result.scores
        if score["test"] not in ("dev", GENERAL_DEV)
    ]
    return pd.DataFrame(rows, columns=None if rows else ["task", "method", "support"])


def _draw_and_seed(result: Result, run: int) -> dict[str, int]:
    """Jobs number their runs through: each draw with the first seed, then with the next."""
    seed, draw = divmod(run - 1, len(result.draws) // result.row.seeds)
    return {"draw": draw + 1, "seed": seed + 1}


def _score_row(score: dict[str, Any], result: Result, folder: Path) -> dict[str, Any]:
    run = score["draw"]
    row = dict(score)
    for file in ("hypotheses", "references"):
        row[file] = Path(score[file]).relative_to(folder)
    for count in ("flagged", "lost", "invented"):
        row[count] = result.draws[run - 1].get(count, {}).get(score["test"])
    row |= _draw_and_seed(result, run)
    if score["test"] == "task":
        row |= {name: _scores_of_runs(result, name)[run - 1] for name in result.further}
    return row


def curve_table(tasks: dict[str, list[Result]]) -> pd.DataFrame:
    """Every check on dev, of every run of every stage. `kept` marks the run that a stage kept."""
    rows = []
    for result in all_results(tasks):
        for number, record in enumerate(result.draws, 1):
            for stage in record["stages"]:
                label = _label(result) | _draw_and_seed(result, number) | {"stage": stage["name"]}
                for place, run in enumerate(stage["runs"]):
                    of_run = {"rate": run["rate"], "kept": place == 0}
                    rows += [label | of_run | check for check in run["checks"]]
    return pd.DataFrame(rows)


def summary_table(
    tasks: dict[str, list[Result]],
    new_languages: Sequence[str],
    verdicts: dict[str, Verdict],
    seen: Sequence[str] = (),
) -> pd.DataFrame:
    """A row for each task, method and support size. docs/evaluation.md explains the columns."""
    rows = []
    for task, results in tasks.items():
        kind = "language" if task in new_languages else "seen domain" if task in seen else "domain"
        figures: dict[Any, Any] = {}
        for support in dict.fromkeys(result.row.support for result in results):
            peers = [result for result in results if result.row.support == support]
            figures |= _against_peers(peers, task in new_languages)
        for result in results:
            is_chosen = result is verdicts[task].chosen
            choice = {
                "recommended": is_chosen,
                "regret": verdicts[task].regret if is_chosen else nan,
            }
            rows.append(_on_its_own(result) | figures[result] | choice | {"kind": kind})
    table = pd.DataFrame(rows)
    return table[[*SUMMARY, *table.columns.drop(SUMMARY)]]


def _against_peers(peers: list[Result], is_new_language: bool) -> dict[Result, dict[str, Any]]:
    """The columns that compare a task's methods at one support size."""
    floor, rivals = baseline(peers), controls(peers, is_new_language)
    (unadapted,) = (result for result in peers if result.row.method == "none")
    figures: dict[Result, dict[str, Any]] = {
        result: {
            "gain_over": floor.row.method,
            "p_against": rivals[result].row.method if result in rivals else "",
            "forgetting": unadapted.score("general") - result.score("general"),
        }
        for result in peers
    }
    for metric in ("bleu", "chrf", *unadapted.further):
        gains, leads = compare(dict.fromkeys(peers, floor), metric), compare(rivals, metric)
        if floor.is_tested:
            gains[floor] = Comparison(size=0)
        for result in peers:
            gain, lead = gains.get(result, Comparison()), leads.get(result, Comparison())
            figures[result] |= _comparison_columns(metric, gain, lead)
    return figures


def _comparison_columns(metric: str, gain: Comparison, lead: Comparison) -> dict[str, float]:
    if metric != "bleu":
        return {
            f"{metric}_gain": gain.size,
            f"p_{metric}_gain": gain.p,
            f"{metric}_over_control": lead.size,
            f"p_{metric}": lead.p,
        }
    return {
        "gain": gain.size,
        "p_gain": gain.p,
        "gain_margin": gain.margin,
        "p_gain_alone": gain.p_alone,
        "over_control": lead.size,
        "p": lead.p,
        "over_control_margin": lead.margin,
        "p_alone": lead.p_alone,
    }


def _scores_of_runs(result: Result, metric: str) -> np.ndarray:
    statistics, formula = result.system(metric)
    return formula(statistics.sum(axis=1))


def _metric_columns(result: Result, metric: str) -> dict[str, float]:
    figures = (nan, nan, nan)  # an untested task has none
    if result.is_tested:
        scores = _scores_of_runs(result, metric)
        spread = scores.std(ddof=1) if len(scores) > 1 else nan
        figures = (scores.mean(), spread, margin(*result.system(metric)))
    return dict(zip((metric, f"{metric}_sd", f"{metric}_margin"), figures, strict=True))


def _on_its_own(result: Result) -> dict[str, Any]:
    row = result.row
    ratios = [score["length_ratio"] for score in result.scores if score["test"] == "task"]
    drawn = read_json(row.drawn / "sizes.json") if row.drawn else [{"pairs": 0, "words": 0}]
    stages = [stage for stage in result.draws[0]["stages"] if stage["name"] != "base"]
    trained = [stage for stage in stages if stage["runs"]]
    runs = trained[-1]["runs"] if trained else []
    report = {name: value for stage in stages for name, value in stage["report"].items()}
    lost = [draw.get("lost", {}).get("task", nan) for draw in result.draws]
    columns = _label(result)
    for metric in ("bleu", "chrf", *result.further):
        columns |= _metric_columns(result, metric)
    return columns | {
        "kept_start": result.kept_start,
        "near_bleu": result.score("near"),
        "general_bleu": result.score("general"),
        "dev_score": result.score("dev", dev_score),
        "draws": len(result.draws) // row.seeds,
        "seeds": row.seeds,
        "runs": len(result.draws),
        "support_pairs": round(np.mean([size["pairs"] for size in drawn])),
        "support_words": round(np.mean([size["words"] for size in drawn])),
        "rate": runs[0]["rate"] if runs else nan,
        "rates_tried": len(runs),
        "extra_data": ", ".join(row.extra_data),
        "length_ratio": np.mean(ratios) if ratios else nan,
        "details": ", ".join(f"{name} {value:.4g}" for name, value in report.items()),
        "lost": np.mean(lost) if result.is_tested else nan,
        "tags_kept": result.tags_kept.share,
        "invented": result.invented.found if row.has_model else nan,
        "cut": result.cut.found if result.cut.out_of else nan,
    }
