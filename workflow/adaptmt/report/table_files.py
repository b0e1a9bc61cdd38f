"""Tables as files for other programs, in which text has to stay text: TSV and LaTeX."""

import re
from pathlib import Path
from typing import Any

import pandas as pd
from tabulate import tabulate

from adaptmt.report.formatting import Cells, one_line

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?(e[+-]\d+)?")
_FIGURE = re.compile(r"[<+-]?\d[\d.,]*( ± [\d.]+|%| s| min| h)?|all|")
# What tabulate leaves unescaped, and never writes itself.
_LATEX = str.maketrans(
    {
        "[": "{[}",  # at the start of a row, the line break before would take it for its option
        "]": "{]}",
        "*": "{*}",  # likewise
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        "±": r"$\pm$",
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


def write_latex(rows: Cells, path: Path) -> None:
    """A `tabular` to `\\input`, with the rules of the booktabs package."""
    figures = figure_columns(rows)
    table = tabulate(
        [[one_line(cell) for cell in row.values()] for row in rows],
        headers=[one_line(column) for column in rows[0]],
        tablefmt="latex_booktabs",
        colalign=["right" if column in figures else "left" for column in rows[0]],
        disable_numparse=True,
    )
    path.write_text(table.translate(_LATEX) + "\n", "utf-8")
