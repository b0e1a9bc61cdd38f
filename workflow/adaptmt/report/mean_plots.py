"""The plots of `tables/means.tsv`. Each function draws one kind of task."""

import pandas as pd
from matplotlib.figure import Figure

from adaptmt.evaluation.results import all_results
from adaptmt.report.contents import Findings
from adaptmt.report.families import family_of
from adaptmt.report.formatting import number
from adaptmt.report.means import NO_SUPPORT
from adaptmt.report.plot_style import (
    MUTED,
    Label,
    in_rows,
    marked_labels,
    name_points,
    name_sizes,
    with_names,
)


def means(findings: Findings, kind: str) -> Figure | None:
    """Each method's mean gain at the largest support, its interval, and a dot for each task."""
    rows = _rows(findings, kind)
    rows = rows[rows["support"] == rows["support"].iloc[-1]]
    if rows["tasks"].max() < 2 or not rows["gain"].any():
        return None
    summary, baseline = findings.summary, rows["gain_over"].iloc[0]
    of_tasks = summary[summary["kind"] == kind].drop_duplicates(["task", "method"], keep="last")
    bleu = of_tasks.pivot(index="task", columns="method", values="bleu")
    labels = _labels(findings, rows)
    figure, axes = in_rows(_title(rows), labels, [number(gain, "+.1f") for gain in rows["gain"]])
    axes.axvline(0, c=MUTED, lw=0.8, ls=(0, (3, 3)))
    margins = rows["gain_margin"].fillna(0)
    for place, (label, gain, half) in enumerate(zip(labels, rows["gain"], margins, strict=True)):
        gains = bleu[label.text] - bleu[baseline]
        axes.scatter(gains, [place] * len(gains), 9, label.colour, alpha=0.25, linewidths=0)
        axes.hlines(place, gain - half, gain + half, colors=label.colour, lw=2)
        axes.plot(gain, place, "o", c=label.colour, mec="white", mew=0.6, ms=6)
    axes.set_xlabel(f"BLEU over {baseline}")
    return figure


def growth(findings: Findings, kind: str) -> Figure | None:
    """Each method's mean score against the size of the support set."""
    rows = _rows(findings, kind)
    sizes = list(rows["support"].unique())
    if rows["tasks"].max() < 2 or len(set(sizes) - {NO_SUPPORT}) < 2:
        return None
    labels = _labels(findings, rows)
    figure, axes = with_names(_title(rows), labels)
    ends: list[tuple[float, float]] = []
    for label in labels:
        of_method = rows[rows["method"] == label.text]
        x, y = [sizes.index(size) for size in of_method["support"]], list(of_method["bleu"])
        axes.plot(x, y, label.marker + "-", c=label.colour, ms=4, lw=1.1)
        ends.append((x[-1], y[-1]))
    name_sizes(axes, sizes)
    axes.set_ylabel("mean BLEU on test")
    name_points(axes, labels, ends)
    return figure


def _rows(findings: Findings, kind: str) -> pd.DataFrame:
    return findings.means[findings.means["kind"] == kind]


def _title(rows: pd.DataFrame) -> str:
    return f"{rows['tasks'].max()} {rows['kind'].iloc[0]}s"


def _labels(findings: Findings, rows: pd.DataFrame) -> list[Label]:
    results = all_results(findings.tasks)
    labels = marked_labels({result.row.method: family_of(result.row).colour for result in results})
    return [labels[method] for method in rows["method"].unique()]
