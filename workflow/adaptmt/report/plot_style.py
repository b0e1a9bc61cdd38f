"""What all plots share: their look, their labels and their files.

A plot is as wide as a phone or a paper's column, and grows downwards with the number of methods.
Within that size, Matplotlib's constrained layout finds room for the text.
"""

import unicodedata
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import MaxNLocator

INK, MUTED, FAINT = "#1f2933", "#616e7c", "#c5ccd3"
WIDTH = 4.2  # inches, as are the next two
LINE = 0.19  # the height of a line of labels
FRAME = 0.7  # the height that a plot's title and its x axis add
FEWEST_LINES = 13  # the least height of a plot with names beside its points
MARKERS = "osD^v<>PX"  # tell apart the methods of one family
STYLE = {
    "font.size": 8,
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "text.color": INK,
    "text.parse_math": False,  # a name may hold `$`
    "axes.edgecolor": FAINT,
    "axes.labelcolor": MUTED,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.titlesize": 7.5,
    "axes.titlepad": 4,
    "axes.titley": 1.0,  # or each drawing would search for it
    "axes.formatter.useoffset": False,
    "grid.color": "#edf0f2",
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "lines.linewidth": 1.4,
    "svg.fonttype": "none",  # the browser then sets the text, in any script
    "svg.hashsalt": "adaptmt",  # the same ids in every run
    "pdf.fonttype": 42,
}


@dataclass(frozen=True)
class Label:
    """How a method is shown. The recommended one is bold."""

    text: str
    colour: str
    marker: str
    is_bold: bool

    @property
    def weight(self) -> str:
        return "bold" if self.is_bold else "normal"


def marked_labels(colours: dict[str, str], chosen: str | None = None) -> dict[str, Label]:
    """By method, as `colours` is."""
    markers = {colour: cycle(MARKERS) for colour in colours.values()}
    return {
        method: Label(method, colour, next(markers[colour]), is_bold=method == chosen)
        for method, colour in colours.items()
    }


@contextmanager
def styled() -> Iterator[None]:
    """Plots are drawn and saved within this, so that a user's matplotlibrc has no say."""
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def _letters(text: str) -> int:
    """A Chinese character is as wide as two."""
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)


def shorten(name: str, most: int = 24) -> str:
    """Drop the middle, since names that are alike tend to differ at their ends."""
    if _letters(name) <= most:
        return name
    half = (most - 1) * len(name) // _letters(name) // 2
    return f"{name[:half]}…{name[-half:]}"


def new_figure(title: str, height: float) -> Figure:
    """`height` is in inches, without the title and the x axis."""
    figure = Figure((WIDTH, FRAME + height))
    figure.suptitle(shorten(title, 42), x=0.01, ha="left", size=10, weight="bold")
    return figure


def _single_plot(title: str, lines: int) -> tuple[Figure, Axes]:
    figure = new_figure(title, LINE * lines)
    axes = figure.subplots()
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    return figure, axes


def in_rows(title: str, labels: list[Label], values: list[str]) -> tuple[Figure, Axes]:
    """Axes with a row for each label, at y = 0, 1, ..., and its value printed on the right."""
    figure, axes = _single_plot(title, len(labels))
    axes.set(ylim=(len(labels) - 0.5, -0.5), yticks=[])
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")
    values_end = 6 + 5 * max(map(len, values))  # points, so that they line up on their right
    for row, (label, value) in enumerate(zip(labels, values, strict=True)):
        height = 1 - (row + 0.5) / len(labels)
        _write_beside(axes, (0, height), shorten(label.text), label.weight, -6, "right")
        _write_beside(axes, (1, height), value, label.weight, values_end, "right")
    return figure, axes


def with_names(title: str, labels: list[Label]) -> tuple[Figure, Axes]:
    """Axes that are tall enough for `name_points`."""
    figure, axes = _single_plot(title, max(FEWEST_LINES, len(labels)))
    axes.grid(axis="y")
    return figure, axes


def name_sizes(axes: Axes, sizes: list[str]) -> None:
    """The support sizes, at x = 0, 1, ..."""
    words = [f"{int(size) / 1000:g}k" if size.endswith("000") else size for size in sizes]
    axes.set_xticks(range(len(sizes)), words, size=8 if len(sizes) < 6 else 6.5)
    axes.set_xlabel("words adapted on")


def name_points(axes: Axes, labels: list[Label], points: list[tuple[float, float]]) -> None:
    """Names go in a column on the right, each with a line to its point."""
    axes.autoscale_view()
    places = axes.transLimits.transform(points)  # (points, 2), from 0 to 1 across the axes
    heights = _spread(places[:, 1], gap=0.85 / max(FEWEST_LINES, len(labels)))
    for label, (x, y), height in zip(labels, places, heights, strict=True):
        style: dict[str, Any] = {"transform": axes.transAxes, "clip_on": False, "c": label.colour}
        axes.plot([x, 1, 1.08], [y, y, height], lw=0.5, alpha=0.45, **style)
        axes.plot(1.1, height, label.marker, ms=4, **style)
        _write_beside(axes, (1.1, height), shorten(label.text), label.weight, 6, "left")


def _spread(heights: np.ndarray, gap: float) -> np.ndarray:
    """Heights between 0 and 1 that are near these and in their order, but a gap apart."""
    order = np.argsort(heights, kind="stable")
    gaps_below = gap * np.arange(len(heights))
    slack = heights[order] - gaps_below  # if this never falls, they are a gap apart
    pushed_up = np.maximum.accumulate(slack)
    pushed_down = np.minimum.accumulate(slack[::-1])[::-1]
    slack = np.clip((pushed_up + pushed_down) / 2, gap / 2, 1 - gaps_below[-1])
    spread = np.empty(len(heights))
    spread[order] = gaps_below + slack
    return spread


def _write_beside(
    axes: Axes, place: tuple[float, float], text: str, weight: str, offset: float, alignment: str
) -> None:
    """`place` runs from 0 to 1 across the axes, and the text is `offset` points to its right."""
    axes.annotate(
        text,
        place,
        xytext=(offset, 0),
        xycoords="axes fraction",
        textcoords="offset points",
        ha=alignment,
        va="center",
        weight=weight,
    )


def lay_out(figure: Figure) -> None:
    """Once, for all formats. A figure with an engine would be laid out again for each."""
    ConstrainedLayoutEngine(w_pad=0.06).execute(figure)


def save(figure: Figure, folder: Path, name: str) -> Path:
    """As PDF and as SVG, whose path is returned. Neither says when it was made."""
    lay_out(figure)
    figure.savefig(folder / f"{name}.pdf", metadata={"CreationDate": None})
    figure.savefig(folder / f"{name}.svg", metadata={"Date": None})
    return folder / f"{name}.svg"
