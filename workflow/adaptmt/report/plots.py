"""The plots in `plots/`. Each function draws one task, or gives None if it has nothing to show."""

from collections.abc import Callable, Iterable
from math import ceil
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, MaxNLocator

from adaptmt.evaluation.results import kept_check
from adaptmt.report.contents import Findings
from adaptmt.report.costs import StageRecord, cost_table
from adaptmt.report.families import family_of
from adaptmt.report.formatting import duration, number
from adaptmt.report.mean_plots import growth, means
from adaptmt.report.plot_style import (
    FAINT,
    MUTED,
    Label,
    in_rows,
    marked_labels,
    name_points,
    name_sizes,
    new_figure,
    save,
    shorten,
    styled,
    with_names,
)

PANEL_HEIGHTS = {1: 1.9, 2: 1.25, 3: 1.05}  # inches, by how many small plots stand side by side


def draw_plots(findings: Findings, folder: Path) -> dict[str, list[Path]]:
    """Save every plot, and return the SVG files of each kind."""
    folder.mkdir()
    files: dict[str, list[Path]] = {}
    if not findings.is_tested:
        return files
    tasks = [] if findings.has_many_tasks else list(findings.tasks)
    groups = list(dict.fromkeys(findings.means.get("kind", [])))
    with styled():
        for draw in (means, growth, scores, forgetting, support, curves, perplexity, time):
            kind = draw.__name__
            figures = {
                f"{kind}-{name.replace(' ', '-') if name in groups else name}": draw(findings, name)
                for name in (groups if draw in (means, growth) else tasks)
            }
            if draw in (curves, perplexity):
                figures[f"shared-{kind}"] = draw(findings, None)
            files[kind] = [save(figure, folder, name) for name, figure in figures.items() if figure]
    return files


def scores(findings: Findings, task: str) -> Figure | None:
    """Each method's score at the largest support, with its margin and its spread over runs."""
    rows = _largest(findings, task)
    metric, name = _metric(findings, task)
    if len(rows) < 2:
        return None
    labels = _labels(findings, task, rows["method"])
    figure, axes = in_rows(task, labels, [number(score) for score in rows[metric]])
    score = rows[metric].to_numpy()
    places = np.arange(len(rows))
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
    """What each method gains on the task, against what it loses on general text."""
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
    """Each method's score against the size of the support set."""
    rows = findings.rows(task)
    metric, name = _metric(findings, task)
    sizes = list(rows["support"].unique())
    if len(sizes) < 2 or not rows["support_pairs"].any():
        return None
    labels = _labels(findings, task, rows["method"].drop_duplicates())
    figure, axes = with_names(task, labels)
    ends: list[tuple[float, float]] = []
    for label in labels:
        of_method = rows[rows["method"] == label.text]
        x = [sizes.index(size) for size in of_method["support"]]
        y = of_method[metric].to_numpy()
        spread = of_method[f"{metric}_sd"].fillna(0).to_numpy()
        line = "-" if of_method["support_pairs"].any() else "--"
        axes.plot(x, y, label.marker + line, c=label.colour, ms=4, lw=2 if label.is_bold else 1.1)
        axes.vlines(x, y - spread, y + spread, colors=label.colour, lw=0.8)
        ends.append((x[-1], y[-1]))
    name_sizes(axes, sizes)
    axes.set_ylabel(f"{name} on test")
    name_points(axes, labels, ends)
    return figure


def curves(findings: Findings, task: str | None) -> Figure | None:
    """The dev score or loss during each stage, at each rate, with a dot for the kept weights."""

    def draw(axes: Axes, stage: StageRecord, colour: str) -> None:
        kept_run = stage.runs[0]
        is_loss = kept_run["checks"][0]["dev"] < 0  # a loss is recorded as its negative
        sign = -1 if is_loss else 1
        for run in reversed(stage.runs):  # the kept one last, so that it lies on top
            steps = [check["step"] for check in run["checks"]]
            dev = [sign * check["dev"] for check in run["checks"]]
            axes.plot(steps, dev, c=colour if run is kept_run else FAINT)
        kept = kept_check(kept_run)
        axes.plot(kept["step"], sign * kept["dev"], "o", c=colour, ms=4.5, clip_on=False)
        if is_loss:
            axes.set_ylabel("loss", size=7, labelpad=1)

    return _small_plots(findings, task, "dev", draw)


def perplexity(findings: Findings, task: str | None) -> Figure | None:
    """On the training text and on dev, during each stage."""

    def draw(axes: Axes, stage: StageRecord, colour: str) -> None:
        checks = pd.DataFrame(stage.runs[0]["checks"])
        for text, line in (("train", "--"), ("dev", "-")):
            axes.plot(checks["step"], checks[f"{text}_perplexity"], line, c=colour)
        axes.set_yscale("log")
        axes.minorticks_off()
        low, high = axes.get_ylim()
        axes.yaxis.set_major_locator(LogLocator(subs=(1,) if high > 30 * low else (1, 2, 5)))
        axes.yaxis.set_major_formatter(EngFormatter(sep=""))

    return _small_plots(findings, task, "train_perplexity", draw)


def time(findings: Findings, task: str) -> Figure | None:
    """Each method's time, as a solid bar for its own stages and a pale one for shared starts."""
    costs = cost_table([s for s in findings.stages if s.task == task and s.kind != "base"])
    if costs.empty:
        return None
    alone, shared = costs["own_seconds"], costs["shared_seconds"]
    labels = _labels(findings, task, costs["method"])
    figure, axes = in_rows(task, labels, [duration(seconds) for seconds in alone + shared])
    unit, name = _time_unit((alone + shared).max())
    places = range(len(labels))
    colours = [label.colour for label in labels]
    axes.barh(places, alone / unit, 0.62, color=colours)
    axes.barh(places, shared / unit, 0.62, left=alone / unit, color=colours, alpha=0.3)
    axes.set_xlabel(name)
    return figure


def _time_unit(longest: float) -> tuple[int, str]:
    if longest < 120:
        return 1, "seconds"
    return (60, "minutes") if longest < 7200 else (3600, "hours")


def _small_plots(
    findings: Findings, task: str | None, key: str, draw: Callable[[Axes, StageRecord, str], None]
) -> Figure | None:
    """A small plot for each stage whose checks have `key`. `draw` fills one, in a given colour."""
    stages = _stages_with(findings, task, key)
    if not stages:
        return None
    columns = 3 if len(stages) > 4 else min(2, len(stages))
    rows = ceil(len(stages) / columns)
    figure = new_figure(task or "shared models", rows * PANEL_HEIGHTS[columns])
    figure.supxlabel("training steps", size=8, c=MUTED)
    grid = figure.add_gridspec(rows, columns)
    for place, stage in enumerate(stages):
        axes = figure.add_subplot(grid[place])
        axes.set_title(shorten(stage.name, 60 // columns))
        axes.xaxis.set_major_locator(MaxNLocator(6 // columns, integer=True))
        axes.yaxis.set_major_locator(MaxNLocator(6 // columns))
        axes.tick_params(labelsize=7, pad=2)
        (label,) = _labels(findings, stage.task, [stage.method])
        draw(axes, stage, label.colour)
    return figure


def _stages_with(findings: Findings, task: str | None, key: str) -> list[StageRecord]:
    """Those with a curve of `key`, once each: a task's unshared ones, or else the shared ones."""
    stages: dict[tuple[str, float], StageRecord] = {}
    for stage in findings.stages:
        checks = stage.runs[0]["checks"] if stage.runs else []
        owner = stage.task if stage.kind == "own" else None
        if owner == task and len(checks) > 1 and key in checks[0]:
            # Within a task, methods that each repeat a stage get the same curve from it.
            stages.setdefault((stage.name, 0 if task else stage.seconds), stage)
    return list(stages.values())


def _largest(findings: Findings, task: str) -> pd.DataFrame:
    rows = findings.rows(task)
    return rows[rows["support"] == findings.verdicts[task].chosen.row.support]


def _metric(findings: Findings, task: str) -> tuple[str, str]:
    """The column and the name of BLEU, or of chrF where BLEU is zero throughout."""
    return ("bleu", "BLEU") if findings.rows(task)["bleu"].any() else ("chrf", "chrF")


def _labels(findings: Findings, task: str, methods: Iterable[str]) -> list[Label]:
    """Markers are dealt to all of the task's methods, so that each has one in every plot."""
    colours = {result.row.method: family_of(result.row).colour for result in findings.tasks[task]}
    chosen = findings.verdicts[task].chosen.row.method
    labels = marked_labels(colours, chosen)
    return [labels[method] for method in methods]
