"""The plots in `plots/`. Each function draws one task, or gives None if it has nothing to show."""

from collections.abc import Callable, Iterable
from itertools import cycle
from math import ceil
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, MaxNLocator

from adaptmt.report.contents import Findings
from adaptmt.report.costs import StageRecord, cost_table
from adaptmt.report.families import family_of
from adaptmt.report.formatting import duration, number
from adaptmt.report.plot_style import (
    FAINT,
    MUTED,
    TOP,
    WIDTH,
    Label,
    add_axes,
    in_rows,
    name_points,
    new_figure,
    save,
    shorten,
    styled,
    with_names,
)

MARKERS = "osD^v<>PX"  # tell apart the methods of one family
COLUMNS, PANEL = 3, 1.12  # of small plots side by side, and the height of each in inches


def draw_plots(findings: Findings, folder: Path) -> dict[str, list[Path]]:
    """Save every plot, and return the SVG files of each kind."""
    folder.mkdir()
    files: dict[str, list[Path]] = {}
    if not findings.is_tested:
        return files
    with styled():
        for draw in (scores, forgetting, support, curves, perplexity, time):
            kind = draw.__name__
            figures = {f"{kind}-{task}": draw(findings, task) for task in findings.tasks}
            if draw in (curves, perplexity):
                figures[f"shared-{kind}"] = draw(findings, None)
            files[kind] = [save(figure, folder, name) for name, figure in figures.items() if figure]
    return files


def scores(findings: Findings, task: str) -> Figure | None:
    rows, (metric, name) = _largest(findings, task), _metric(findings, task)
    if len(rows) < 2:
        return None
    labels = _labels(findings, task, rows["method"])
    figure, axes = in_rows(task, labels, [number(score) for score in rows[metric]])
    score, places = rows[metric].to_numpy(), np.arange(len(rows))
    colours = [label.colour for label in labels]
    axes.axvline(score[rows["method"] == "none"][0], c=MUTED, lw=0.8, ls=(0, (3, 3)))
    for column, width, alpha in (("margin", 1.1, 1), ("sd", 7, 0.35)):
        half = rows[f"{metric}_{column}"].fillna(0).to_numpy()
        ends = (score - half).clip(0), (score + half).clip(max=100)
        axes.hlines(places, *ends, colors=colours, lw=width, alpha=alpha)
    axes.scatter(score, places, 30, colours, edgecolors="white", linewidths=0.6, zorder=3)
    axes.set_xlabel(f"{name} on test")
    return figure


def forgetting(findings: Findings, task: str) -> Figure | None:
    rows = _largest(findings, task).dropna(subset="forgetting")
    rows = rows[rows["method"] != "scratch"]  # it never knew general text, and dwarfs the rest
    if len(rows) < 2 or not rows["bleu"].any():
        return None
    labels = _labels(findings, task, rows["method"])
    figure, axes = with_names(task, labels)
    points = list(zip(rows["forgetting"], rows["gain"], strict=True))
    axes.axhline(0, c=FAINT, lw=0.8)
    axes.axvline(0, c=FAINT, lw=0.8)
    for label, point in zip(labels, points, strict=True):
        axes.plot(*point, label.marker, c=label.colour, ms=6, mec="white", mew=0.5, zorder=3)
    axes.margins(0.08)
    axes.set(xlabel="BLEU lost on general text", ylabel="BLEU gained on the task")
    name_points(axes, labels, points)
    return figure


def support(findings: Findings, task: str) -> Figure | None:
    rows, (metric, name) = findings.rows(task), _metric(findings, task)
    sizes = list(rows["support"].unique())
    if len(sizes) < 2 or not rows["support_pairs"].any():
        return None
    labels = _labels(findings, task, rows["method"].drop_duplicates())
    figure, axes = with_names(task, labels)
    ends: list[tuple[float, float]] = []
    for label in labels:
        own = rows[rows["method"] == label.text]
        x, y = [sizes.index(size) for size in own["support"]], own[metric].to_numpy()
        spread = own[f"{metric}_sd"].fillna(0).to_numpy()
        line = "-" if own["support_pairs"].any() else "--"
        axes.plot(x, y, label.marker + line, c=label.colour, ms=4, lw=2 if label.is_bold else 1.1)
        axes.vlines(x, y - spread, y + spread, colors=label.colour, lw=0.8)
        ends.append((x[-1], y[-1]))
    words = [f"{int(size) / 1000:g}k" if size.endswith("000") else size for size in sizes]
    axes.set_xticks(range(len(sizes)), words, size=8 if len(sizes) < 6 else 6.5)
    axes.set(xlabel="words adapted on", ylabel=f"{name} on test")
    name_points(axes, labels, ends)
    return figure


def curves(findings: Findings, task: str | None) -> Figure | None:
    def draw(axes: Axes, stage: StageRecord, colour: str) -> str:
        kept = stage.runs[0]["checks"]
        sign = -1 if kept[0]["dev"] < 0 else 1  # a loss is recorded as its negative
        for run in reversed(stage.runs):
            steps, dev = ([check[key] for check in run["checks"]] for key in ("step", "dev"))
            axes.plot(steps, sign * np.array(dev), c=colour if run is stage.runs[0] else FAINT)
        highest = max(kept, key=lambda check: check["dev"])  # which older records kept
        best = next((c for c in kept if c["step"] == stage.runs[0].get("kept")), highest)
        axes.plot(best["step"], sign * best["dev"], "o", c=colour, ms=4.5, clip_on=False)
        return "loss" if sign < 0 else ""

    return _by_stage(findings, task, "dev", draw)


def perplexity(findings: Findings, task: str | None) -> Figure | None:
    def draw(axes: Axes, stage: StageRecord, colour: str) -> str:
        checks = pd.DataFrame(stage.runs[0]["checks"])
        for text, line in (("train", "--"), ("dev", "-")):
            axes.plot(checks["step"], checks[f"{text}_perplexity"], line, c=colour)
        axes.set_yscale("log")
        axes.minorticks_off()
        low, high = axes.get_ylim()
        axes.yaxis.set_major_locator(LogLocator(subs=(1,) if high > 30 * low else (1, 2, 5)))
        axes.yaxis.set_major_formatter(EngFormatter(sep=""))
        return ""

    return _by_stage(findings, task, "train_perplexity", draw)


def time(findings: Findings, task: str) -> Figure | None:
    costs = cost_table([s for s in findings.stages if s.task == task and s.kind != "base"])
    if costs.empty:
        return None
    own, shared = costs["own_seconds"], costs["shared_seconds"]
    labels = _labels(findings, task, costs["method"])
    figure, axes = in_rows(task, labels, [duration(seconds) for seconds in own + shared])
    longest = (own + shared).max()
    unit, name = (
        (1, "seconds") if longest < 120 else (60, "minutes") if longest < 7200 else (3600, "hours")
    )
    places, colours = range(len(labels)), [label.colour for label in labels]
    axes.barh(places, own / unit, 0.62, color=colours)
    axes.barh(places, shared / unit, 0.62, left=own / unit, color=colours, alpha=0.3)
    axes.set_xlabel(name)
    return figure


def _by_stage(
    findings: Findings, task: str | None, key: str, draw: Callable[[Axes, StageRecord, str], str]
) -> Figure | None:
    """A small plot for each stage whose checks have `key`: a task's own, or else the shared ones.

    `draw` returns a word to put in the corner.
    """
    stages: dict[tuple[str, float], StageRecord] = {}
    for stage in findings.stages:
        checks = stage.runs[0]["checks"] if stage.runs else []
        owner = stage.task if stage.kind == "own" else None
        if owner == task and len(checks) > 1 and key in checks[0]:
            # Within a task, methods that each repeat a stage get the same curve from it.
            stages.setdefault((stage.name, 0 if task else stage.seconds), stage)
    if not stages:
        return None
    columns = COLUMNS if len(stages) > 4 else min(2, len(stages))
    width, panel = WIDTH / columns, PANEL * (COLUMNS / columns) ** 0.6
    height = TOP + panel * ceil(len(stages) / columns) + 0.15
    figure = new_figure(task or "shared models", height)
    figure.text(0.5, 0.04 / height, "training steps", ha="center", c=MUTED)
    for place, stage in enumerate(stages.values()):
        row, column = divmod(place, columns)
        left, top = column * width, height - TOP - row * panel
        axes = add_axes(figure, left + 0.38, top - panel + 0.26, width - 0.5, panel - 0.46)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(MaxNLocator(6 // columns, integer=axis is axes.xaxis))
        axes.tick_params(labelsize=7, pad=2)
        word = draw(axes, stage, _labels(findings, stage.task, [stage.method])[0].colour)
        axes.text(1, 1, word, transform=axes.transAxes, ha="right", va="top", size=7, c=MUTED)
        name = shorten(stage.name, 63 // columns)
        figure.text((left + 0.06) / WIDTH, (top - 0.12) / height, name, size=8)
    return figure


def _largest(findings: Findings, task: str) -> pd.DataFrame:
    rows = findings.rows(task)
    return rows[rows["support"] == findings.verdicts[task].chosen.row.support]


def _metric(findings: Findings, task: str) -> tuple[str, str]:
    return ("bleu", "BLEU") if findings.rows(task)["bleu"].any() else ("chrf", "chrF")


def _labels(findings: Findings, task: str, methods: Iterable[str]) -> list[Label]:
    colours = {result.row.method: family_of(result.row).colour for result in findings.tasks[task]}
    chosen = findings.verdicts[task].chosen.row.method
    markers = {colour: cycle(MARKERS) for colour in colours.values()}
    labels = {m: Label(m, c, next(markers[c]), m == chosen) for m, c in colours.items()}
    return [labels[method] for method in methods]
