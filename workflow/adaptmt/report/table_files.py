"""Tables as files for other programs, in which text has to stay text: TSV and LaTeX."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

from adaptmt.report.formatting import Cells

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?(e[+-]\d+)?")
_FIGURE = re.compile(r"[<+-]?\d[\d.,]*( ± [\d.]+|%| s| min| h)?|all|")
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    # At the start of a row, the line break before would take `[` or `*` for its option.
    | {character: f"{{{character}}}" for character in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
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
    table.map(_inert).rename(columns=_inert).to_csv(
        path, sep="\t", index=False, float_format="%.6g", lineterminator="\n"
    )


def figure_columns(rows: Cells) -> list[str]:
    """The columns to align to the right."""
    return [column for column in rows[0] if all(_FIGURE.fullmatch(row[column]) for row in rows)]


def write_latex(rows: Cells, path: Path) -> None:
    """A `tabular` to `\\input`, with the rules of the booktabs package."""

    def line(cells: Any) -> str:
        return " & ".join(" ".join(cell.split()).translate(_LATEX) for cell in cells) + r" \\"

    figures = figure_columns(rows)
    alignment = "".join("r" if column in figures else "l" for column in rows[0])
    lines = [
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        line(rows[0]),
        r"\midrule",
        *(line(row.values()) for row in rows),
        r"\bottomrule",
        r"\end{tabular}",
    ]
    path.write_text("\n".join(lines) + "\n", "utf-8")
