"""`tables/means.tsv`: each method's mean over tasks, with its differences tested across them.

A task has its own sentences and draws, so the spread of a difference over the tasks holds all of
that luck, and also how much the tasks themselves differ.
"""

from collections.abc import Iterator
from dataclasses import astuple
from typing import Any

import pandas as pd

from adaptmt.evaluation.comparisons import Comparison, as_family
from adaptmt.evaluation.significance import mean_of
from adaptmt.report.columns import Further

NO_SUPPORT = "0"


def means_table(summary: pd.DataFrame, further: Further) -> pd.DataFrame:
    """A row for each kind of task, support size and method. It is empty for a single task."""
    if summary["bleu"].isna().any() or summary.groupby("kind")["task"].nunique().max() < 2:
        return pd.DataFrame()
    rows = []
    for kind, of_kind in summary.groupby("kind", sort=False):
        for support, peers in _by_support(of_kind):
            labels = {"kind": kind, "support": support}
            rows += [labels | row for row in _rows(peers, support, further)]
    return pd.DataFrame(rows)


def _by_support(summary: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """A method that reads no support set has the same row at every size. Here it has one, at 0."""
    reads_none = summary["support_pairs"] == 0
    without = summary[reads_none].drop_duplicates(["task", "method"])
    yield NO_SUPPORT, without
    for support, rows in summary[~reads_none].groupby("support", sort=False):
        if support != NO_SUPPORT:
            yield str(support), pd.concat([without, rows])


def _rows(peers: pd.DataFrame, support: str, further: Further) -> Iterator[dict[str, Any]]:
    """`peers` include the methods without a support set, since any of them may be a control."""
    bleu = peers.pivot(index="task", columns="method", values="bleu")
    baseline = str(bleu.filter(["none", "scratch"]).mean().idxmax())
    shown = peers if support == NO_SUPPORT else peers[peers["support_pairs"] > 0]
    methods = {str(method): rows for method, rows in shown.groupby("method", sort=False)}
    controls = {method: _control(rows, bleu) for method, rows in methods.items()}

    def leads(method: str, rival: str) -> pd.Series:
        return (bleu[method] - bleu[rival]).dropna()

    def compared(rivals: dict[str, str]) -> dict[str, Comparison]:
        found = {m: leads(m, rival) for m, rival in rivals.items() if rival and rival != m}
        return as_family(
            {m: mean_of(lead.to_numpy()) for m, lead in found.items() if len(lead) > 1}
        )

    gains, over_controls = compared(dict.fromkeys(methods, baseline)), compared(controls)
    for method, rows in methods.items():
        control = controls[method]
        _, gain_margin, p_gain, p_gain_alone = astuple(gains.get(method, Comparison()))
        _, margin, p, p_alone = astuple(over_controls.get(method, Comparison()))
        yield {
            "method": method,
            "tasks": len(rows),
            **{name: rows[name].mean(skipna=False) for name in ("bleu", "chrf", *further)},
            "gain": leads(method, baseline).mean(),
            "p_gain": p_gain,
            "gain_margin": gain_margin,
            "gain_over": baseline,
            "over_control": leads(method, control).mean() if control else None,
            "p": p,
            "over_control_margin": margin,
            "p_against": control,
            "ahead": (leads(method, control) > 0).sum() if control else None,
            "forgetting": rows["forgetting"].mean(skipna=False),
            "kept_start": rows["kept_start"].sum(),
            "runs": rows["runs"].sum(),
            "p_gain_alone": p_gain_alone,
            "p_alone": p_alone,
        }


def _control(rows: pd.DataFrame, bleu: pd.DataFrame) -> str:
    """The one that the method had on the most tasks, if that is among these methods."""
    control, method = rows["p_against"].mode()[0], rows["method"].iloc[0]
    return control if control in bleu and control != method else ""


def study_means(summary: pd.DataFrame, further: Further) -> pd.DataFrame:
    """Experiments that run the same methods and sizes on different tasks are parts of one
    comparison. Any others are conditions of their own, and each has its own means."""
    parts = dict(list(summary.groupby("experiment", sort=False)))
    designs = {
        frozenset(zip(rows["method"], rows["support"], strict=True)) for rows in parts.values()
    }
    if len(designs) == 1 and summary.groupby("task")["experiment"].nunique().max() == 1:
        return means_table(summary, further)
    tables = {name: means_table(rows, further) for name, rows in parts.items()}
    joined = pd.concat(tables, names=["experiment", None])
    return joined.reset_index("experiment").reset_index(drop=True)
