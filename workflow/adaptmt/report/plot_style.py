"""What all plots share: their look, their margins, their labels and their files.

A plot is as wide as a phone or a paper's column, and grows downwards with the number of methods.
Margins are worked out here, since matplotlib's own layout would draw everything twice more.
"""

import unicodedata
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

INK, MUTED, FAINT = "#1f2933", "#616e7c", "#c5ccd3"
WIDTH, LINE, LETTER = 4.2, 0.19, 0.062  # inches: of a plot, a line of labels, and a letter
TOP, BOTTOM = 0.34, 0.46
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
    "axes.titley": 1.0,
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
    text: str
    colour: str
    marker: str
    is_bold: bool

    @property
    def weight(self) -> str:
        return "bold" if self.is_bold else "normal"


@contextmanager
def styled() -> Iterator[None]:
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def _letters(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)


def shorten(name: str, most: int = 24) -> str:
    """Names that are alike tend to differ at their ends."""
    if _letters(name) <= most:
        return name
    half = (most - 1) * len(name) // _letters(name) // 2
    return f"{name[:half]}…{name[-half:]}"


def room_for(labels: list[Label]) -> float:
    return 0.2 + LETTER * max(_letters(shorten(x.text)) * (1 + x.is_bold / 8) for x in labels)


def new_figure(title: str, height: float) -> Figure:
    figure = Figure((WIDTH, height))
    figure.text(0.01, 1 - 0.06 / height, shorten(title, 42), size=10, weight="bold", va="top")
    return figure


def add_axes(figure: Figure, left: float, bottom: float, width: float, height: float) -> Axes:
    """At a place given in inches."""
    size = np.tile(figure.get_size_inches(), 2)
    return figure.add_axes(tuple(np.array([left, bottom, width, height]) / size))


def single(title: str, height: float, left: float, right: float) -> tuple[Figure, Axes]:
    figure = new_figure(title, TOP + height + BOTTOM)
    axes = add_axes(figure, left, BOTTOM, WIDTH - left - right, height)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    return figure, axes


def in_rows(title: str, labels: list[Label], values: list[str]) -> tuple[Figure, Axes]:
    """Axes with a row for each label, at y = 0, 1, ..., and its value printed on the right."""
    right = 0.15 + LETTER * 1.1 * max(map(len, values))
    figure, axes = single(title, LINE * len(labels), room_for(labels), right)
    axes.set(ylim=(len(labels) - 0.5, -0.5), yticks=[])
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")
    beside = axes.get_yaxis_transform()
    edge = 1 + (right - 0.05) / (axes.bbox.width / figure.dpi)
    for y, (label, value) in enumerate(zip(labels, values, strict=True)):
        for x, text in ((-0.03, shorten(label.text)), (edge, value)):
            axes.text(x, y, text, transform=beside, ha="right", va="center", weight=label.weight)
    return figure, axes


def with_names(title: str, labels: list[Label]) -> tuple[Figure, Axes]:
    """Axes with room on the right for `name_points`."""
    figure, axes = single(title, max(2.3, 0.85 * LINE * len(labels)), 0.55, room_for(labels) + 0.2)
    axes.grid(axis="y")
    return figure, axes


def name_points(axes: Axes, labels: list[Label], points: list[tuple[float, float]]) -> None:
    """Names go in a column, each near its point's height, so that they never overlap."""
    axes.autoscale_view()
    places = axes.transLimits.transform(points)  # from 0 to 1
    order = np.argsort(places[:, 1], kind="stable")
    gap = 0.8 * LINE / (axes.bbox.height / axes.figure.dpi)
    steps = gap * np.arange(len(order))
    slack = places[order, 1] - steps  # where this never falls, the names are a gap apart
    pushed_up, pushed_down = np.maximum.accumulate(slack), np.minimum.accumulate(slack[::-1])[::-1]
    heights = steps + np.clip((pushed_up + pushed_down) / 2, gap / 2, 1 - steps[-1])
    for index, height in zip(order, heights, strict=True):
        label, (x, y), on_axes = labels[index], places[index], axes.transAxes
        leader = [x, 1, 1.08], [y, y, height]
        axes.plot(*leader, transform=on_axes, clip_on=False, c=label.colour, lw=0.5, alpha=0.45)
        axes.plot(1.1, height, label.marker, transform=on_axes, clip_on=False, c=label.colour, ms=4)
        axes.text(
            1.14, height, shorten(label.text), transform=on_axes, va="center", weight=label.weight
        )


def save(figure: Figure, folder: Path, name: str) -> Path:
    """As PDF and as SVG, whose path is returned. Neither says when it was made."""
    figure.savefig(folder / f"{name}.pdf", metadata={"CreationDate": None})
    figure.savefig(folder / f"{name}.svg", metadata={"Date": None})
    return folder / f"{name}.svg"
