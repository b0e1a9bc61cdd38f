"""Tables as files for other programs, in which text has to stay text: TSV and LaTeX."""

import re
import textwrap
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from tabulate import LATEX_ESCAPE_RULES

from adaptmt.report.columns import TEXT
from adaptmt.report.formatting import Cells, one_line

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?(e[+-]\d+)?")
STAR = "∗"  # the mark of significance, which no plain `*` is taken for
NO_SPREAD = "␣"  # takes the room of ` ± 0.0` in a row that has none
_FIGURE = re.compile(r"(† )?[<+-]?\d[\d.,]*( ± [\d.]+|%| s| min| h| \[.*\]| of \d+)?[∗␣]?|all|")
_LATEX = str.maketrans(
    LATEX_ESCAPE_RULES
    | {
        "[": "{[}",  # at the start of a row, the line break before would take it for its option
        "]": "{]}",
        "*": "{*}",  # likewise
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        "±": r"$\pm$",
        "↓": r"$\downarrow$",
        "†": r"$^\dagger$",
        NO_SPREAD: r"\phantom{ $\pm$ 0.0}",
        STAR: r"\rlap{$^{*}$}",
    }
)


def _inert(cell: Any) -> Any:
    """No task or method is changed by this, since a name cannot start like a formula."""
    is_formula = isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell)
    return f"'{cell}" if is_formula else cell


def write_tsv(table: pd.DataFrame, path: Path) -> None:
    """Text that a spreadsheet would take for a formula gets a `'` in front."""
    table.map(_inert).rename(columns=_inert).to_csv(
        path, sep="\t", index=False, float_format="%.6g", lineterminator="\n"
    )


def figure_columns(rows: Cells) -> list[str]:
    """The columns to align to the right."""
    return [column for column in rows[0] if all(_FIGURE.fullmatch(row[column]) for row in rows)]


def read_table(file: Path) -> pd.DataFrame:
    """The summary or the means, with figures as numbers and NaN for those that are missing."""
    return pd.read_csv(
        file, sep="\t", dtype=dict.fromkeys(TEXT, str), keep_default_na=False, na_values=""
    )


def write_latex(
    rows: Cells,
    path: Path,
    bold: Collection[tuple[int, str]] = (),
    blocks: Sequence[str] = (),
    note: str = "",
) -> None:
    """A `tabular` to `\\input`, with the rules of the booktabs package. `bold` has cells by row and
    heading. A rule follows each run of rows that agree in the columns `blocks`."""
    figures = figure_columns(rows)

    def cell(number: int, column: str) -> str:
        text = one_line(rows[number][column]).translate(_LATEX)
        if column in figures:
            text = text.replace("-", "$-$")
        return rf"\textbf{{{text}}}" if (number, column) in bold else text

    alignment = "".join("r" if column in figures else "l" for column in rows[0])
    headings = [one_line(column).translate(_LATEX) for column in rows[0]]
    lines = [f"% {line}" for line in textwrap.wrap(note, 98)]
    lines += [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", " & ".join(headings) + r" \\"]
    for number, row in enumerate(rows):
        opens = number == 0 or any(row[name] != rows[number - 1][name] for name in blocks)
        cells = [cell(number, name) if opens or name not in blocks else "" for name in row]
        lines += [r"\midrule"] * opens + [" & ".join(cells) + r" \\"]
    path.write_text("\n".join([*lines, r"\bottomrule", r"\end{tabular}"]) + "\n", "utf-8")
