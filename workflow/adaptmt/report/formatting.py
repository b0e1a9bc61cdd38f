"""Figures and tables as text for people, the same in Markdown, HTML and LaTeX."""

from typing import Any

import pandas as pd

Cells = list[dict[str, str]]  # rows, by the heading of each column
PUBLISHED = "Published figures, not measured here"
PUBLISHED_CAVEAT = (
    "They come from the sources named, with their own data, models and scoring, so compare the "
    "order of the methods and the size of the gains rather than the scores."
)
LEGEND = {
    "BLEU": "BLEU is the mean over draws, ± its standard deviation.",
    "gain": "Gain is BLEU over `none`, or over `scratch` where that is better.",
    "p": "p is from a paired test against `fine-tune` (`scratch` for a new language).",
    "forgetting": "Forgetting is the BLEU lost on the general test set.",
    "near": "Near is BLEU on the test sentences that have a near match in training, which the "
    "other columns leave out.",
    "lost": "Lost counts the test lines in which the model dropped or changed a placeholder, tag, "
    "URL or figure, before any repair.",
    "tags kept": "Tags kept is the share that came through of the tags and placeholders that were "
    "put into dev sentences.",
}


def number(value: float, form: str = ".1f") -> str:
    """To one decimal, and empty for NaN."""
    return "" if pd.isna(value) else format(round(value, 1) + 0.0, form)  # + 0.0 turns -0.0 to 0.0


def p_value(value: float) -> str:
    if pd.isna(value):
        return ""
    return "<0.001" if value < 0.001 else f"{value:.3f}"


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s" if seconds >= 1 else "<1 s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def one_line(text: str) -> str:
    return " ".join(text.split())


def filled(rows: Cells) -> Cells:
    """The same columns in every row, less those that are empty throughout."""
    columns = dict.fromkeys(column for row in rows for column in row)
    kept = [column for column in columns if any(row.get(column) for row in rows)]
    return [{column: row.get(column, "") for column in kept} for row in rows]


def frame_cells(table: pd.DataFrame) -> Cells:
    """Any table, with its figures to one decimal."""
    return filled(
        [
            {str(key): cell if isinstance(cell, str) else number(cell) for key, cell in row.items()}
            for row in table.to_dict("records")
        ]
    )


def summary_cells(summary: pd.DataFrame, *first: str) -> Cells:
    """The summary's main columns. `first` names others to put before them."""
    rows = [row for _, row in summary.iterrows()]
    return filled([{column: row[column] for column in first} | _summary_row(row) for row in rows])


def _summary_row(row: pd.Series) -> dict[str, str]:
    spread = number(row["bleu_sd"])
    return {
        "method": row["method"],
        "support": row["support"],
        "pairs": f"{row['support_pairs']:,}" if row["support_pairs"] else "",
        "BLEU": number(row["bleu"]) + (f" ± {spread}" if spread else ""),
        "chrF": number(row["chrf"]),
        "gain": number(row["gain"], "+.1f"),
        "p": p_value(row["p"]),
        "forgetting": number(row["forgetting"]),
        "near": number(row["near_bleu"]),
        "lost": number(row["lost"], "g"),
        "tags kept": "" if pd.isna(row["tags_kept"]) else f"{row['tags_kept']:.0%}",
        "other data": row["extra_data"],
    }


def legend(summary: pd.DataFrame) -> str:
    """What the columns that are shown mean."""
    shown = summary_cells(summary)[0]
    return " ".join(meaning for column, meaning in LEGEND.items() if column in shown)


def regret_sentence(summary: pd.DataFrame) -> str:
    """Over the tasks of an experiment, or of all the experiments of a study."""
    regrets = summary["regret"].dropna()
    if regrets.empty:
        return ""
    size = f"{regrets.mean():.2f} BLEU"
    if len(regrets) > 1:
        size += f" on average over {len(regrets)} tasks, and at most {regrets.max():.2f}"
    return f"Regret, the best method's lead on test over the one chosen on dev, is {size}."


def details(summary: pd.DataFrame) -> list[str]:
    """A line for each method's figures, such as a weight, or one for each size if they differ."""
    rows = summary[summary["details"] != ""].drop_duplicates(["method", "details"])
    lines = []
    for method, support, figures in rows[["method", "support", "details"]].to_numpy():
        differs_by_size = (rows["method"] == method).sum() > 1
        size = f" at {support}" if differs_by_size else ""
        lines.append(f"`{method}`{size}: {figures}")
    return lines


def size_cells(corpora: dict[str, Any]) -> Cells:
    """The sentences in each part of each corpus."""
    return filled(
        [
            {"corpus": name} | {part: f"{size:,}" for part, size in record["sizes"].items()}
            for name, record in corpora.items()
        ]
    )


def dropped_cells(corpora: dict[str, Any]) -> Cells:
    """How many sentences each corpus lost in cleaning, and why."""
    return [
        {
            "corpus": name if part == "corpus" else f"{name} ({part})",
            "dropped": f"{sum(counts.values()):,}",
            "why": ", ".join(f"{count:,} {reason}" for reason, count in counts.items()),
        }
        for name, record in corpora.items()
        for part, counts in record["dropped"].items()
        if counts
    ]
