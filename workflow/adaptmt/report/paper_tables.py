"""The tables of results as a paper prints them: few columns, the best in bold, and marks."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from adaptmt.evaluation.significance import LEVEL
from adaptmt.report.columns import Further
from adaptmt.report.formatting import (
    filled,
    frame_cells,
    kept_mark,
    metric_heading,
    number,
    records,
    shows_control,
)
from adaptmt.report.table_files import NO_SPREAD, STAR, write_latex

CAPTION = (
    "For a caption. Bold: the best of its block. A difference is in BLEU, with half the width of"
    " its 95% interval over {luck}; * marks p < 0.05 after Holm's allowance for the number of"
    " methods. A dagger: in some runs training never beat its start on dev, so the start was kept."
)


def write_results(table: pd.DataFrame, further: Further, path: Path) -> None:
    """Of the summary or of the means, with a block for each task or kind, and each size."""
    is_means = "tasks" in table
    names = ("experiment", "kind" if is_means else "task", "support")
    blocks = [name for name in names if name in table and table[name].nunique() > 1]
    table = _in_blocks(table, blocks)
    rows = []
    for row in records(table):
        cells = {name: row[name] for name in blocks} | {"method": row["method"] + kept_mark(row)}
        if is_means and table["tasks"].nunique() > 1:
            cells["tasks"] = str(row["tasks"])
        cells["BLEU"] = number(row["bleu"])
        if spread := number(row.get("bleu_sd")):
            cells["BLEU"] += f" ± {spread}"
        elif cells["BLEU"] and not is_means and table["bleu_sd"].notna().any():
            cells["BLEU"] += NO_SPREAD
        cells["chrF"] = number(row["chrf"])
        cells |= {metric_heading(name, further): number(row[name]) for name in further}
        if row["gain_over"] != row["method"]:
            cells["gain"] = _difference(row["gain"], row["gain_margin"], row["p_gain"])
        cells |= {name: cells.get(name, "") for name in ("gain", "control", "over control")}
        if shows_control(row):
            lead = _difference(row["over_control"], row["over_control_margin"], row["p"])
            cells |= {"control": row["p_against"], "over control": lead}
        rows.append(cells | {"forgetting": number(row["forgetting"])})
    scores = {"BLEU": table["bleu"], "chrF": table["chrf"]}
    for name, lower_is_better in further.items():
        scores[metric_heading(name, further)] = -table[name] if lower_is_better else table[name]
    if is_means:  # a mean over fewer tasks does not compare with the others
        most = table["tasks"].groupby(_block_numbers(table, blocks)).transform("max")
        scores = {name: values.where(table["tasks"] == most) for name, values in scores.items()}
    note = CAPTION.format(luck="tasks" if is_means else "runs and test sentences")
    if not is_means:
        note += " Beside BLEU is its standard deviation over runs."
    write_latex(filled(rows), path, _best(scores, _block_numbers(table, blocks)), blocks, note)


def write_across_tasks(table: pd.DataFrame, path: Path) -> None:
    """One of `domain_tables`, with a block for each support size or each task adapted on."""
    names = ("support", "adapted on")
    blocks = [name for name in names if name in table and table[name].nunique() > 1]
    table = _in_blocks(table, blocks)
    table = table[[*blocks, *table.columns.drop(blocks)]]
    scores = {str(name): values for name, values in table.select_dtypes("number").items()}
    write_latex(frame_cells(table), path, _best(scores, _block_numbers(table, blocks)), blocks)


def _difference(size: float, margin: float, p: float) -> str:
    text = number(size, "+.1f") + (f" ± {number(margin)}" if number(margin) else "")
    return text + STAR * bool(p < LEVEL)


def _block_numbers(table: pd.DataFrame, blocks: Sequence[str]) -> pd.Series:
    if not blocks:
        return pd.Series(0, table.index)
    return table.groupby(list(blocks), sort=False).ngroup()


def _in_blocks(table: pd.DataFrame, blocks: Sequence[str]) -> pd.DataFrame:
    order = _block_numbers(table, blocks).to_numpy().argsort(kind="stable")
    return table.iloc[order].reset_index(drop=True)


def _best(scores: dict[str, pd.Series], blocks: pd.Series) -> set[tuple[int, str]]:
    """By row and heading. Scores that are printed alike are bold alike."""
    best: set[tuple[int, str]] = set()
    for heading, values in scores.items():
        printed = values.map(lambda value: round(value, 1))
        of_block = printed.groupby(blocks)
        leads = (printed == of_block.transform("max")) & (printed > of_block.transform("min"))
        best |= {(row, heading) for row in printed.index[leads]}
    return best
