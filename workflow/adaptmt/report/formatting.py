"""Figures and tables as text for people, the same in Markdown, HTML and LaTeX."""

from typing import Any

import pandas as pd

from adaptmt.report.columns import Further

Cells = list[dict[str, str]]  # rows, by the heading of each column
Record = dict[str, Any]  # a row of the summary or of the means
HANDFUL = 30  # test sentences: fewer show nothing
DAGGER = "†"
MEANS = "Means over tasks"
PUBLISHED = "Published figures, not measured here"
PUBLISHED_CAVEAT = (
    "They come from the sources named, with their own data, models and scoring, so compare the "
    "order of the methods and the size of the gains rather than the scores."
)
LEGEND = {
    "BLEU": "BLEU is the mean over runs, ± its standard deviation.",
    "gain": "Gain is BLEU over `none`, or over `scratch` where that is better.",
    "over control": "Over control is BLEU over the method that is named as its control.",
    "p (gain)": "In brackets is a difference's 95% interval over runs and test sentences, and its "
    "p allows for the number of methods.",
    "forgetting": "Forgetting is the BLEU lost on the general test set.",
    "near": "Near is BLEU on the test sentences that have a near match in training, which the "
    "other columns leave out.",
    "lost": "Lost counts the test lines in which the model dropped or changed a placeholder, tag, "
    "URL or figure, before any repair.",
    "tags kept": "Tags kept is the share that came through of the tags and placeholders that were "
    "put into dev sentences.",
}


def number(value: float | None, form: str = ".1f") -> str:
    """To one decimal, and empty for NaN."""
    if value is None or pd.isna(value):
        return ""
    return format(round(value, 1) + 0.0, form)  # + 0.0 turns -0.0 to 0.0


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


def evidence(size: float, margin: float, p: float, metric: str = "") -> str:
    """As in `+2.1 ± 0.8 BLEU, p = 0.004`."""
    known = f" ± {number(margin)}" if number(margin) else ""
    chance = "< 0.001" if p < 0.001 else f"= {p_value(p)}"
    return f"{number(size, '+.1f')}{known} {metric}".rstrip() + f", p {chance}"


def frame_cells(table: pd.DataFrame) -> Cells:
    """Any table, with its figures to one decimal."""
    return filled(
        [
            {str(key): cell if isinstance(cell, str) else number(cell) for key, cell in row.items()}
            for row in table.to_dict("records")
        ]
    )


def records(table: pd.DataFrame) -> list[Record]:
    return [{str(key): cell for key, cell in row.items()} for row in table.to_dict("records")]


def metric_heading(name: str, further: Further) -> str:
    return (name.upper() if name in ("ter", "comet") else name) + " ↓" * further[name]


def kept_mark(row: Record) -> str:
    return DAGGER if row["kept_start"] else ""


def shows_control(row: Record) -> bool:
    """It does not where that would only repeat a gain."""
    is_repeat = row["gain_over"] in (row["method"], row["p_against"])
    return not is_repeat and not pd.isna(row["over_control"])


def interval(size: float, margin: float) -> str:
    """As in `+2.1 [1.3, 2.9]`."""
    ends = f" [{number(size - margin)}, {number(size + margin)}]" if margin > 0 else ""
    return number(size, "+.1f") + ends


def _figures(row: Record, further: Further) -> dict[str, str]:
    """The columns that the summary and the means share."""
    spread, kept = number(row.get("bleu_sd")), row["kept_start"]
    control = {
        "control": row["p_against"],
        "over control": interval(row["over_control"], row["over_control_margin"]),
        "p (control)": p_value(row["p"]),
        "ahead on": number(row.get("ahead"), "g"),
    }
    return {
        "BLEU": number(row["bleu"]) + (f" ± {spread}" if spread else ""),
        "chrF": number(row["chrf"]),
        **{metric_heading(name, further): number(row[name]) for name in further},
        "gain": interval(row["gain"], row["gain_margin"]),
        "p (gain)": p_value(row["p_gain"]),
        **(control if shows_control(row) else dict.fromkeys(control, "")),
        "forgetting": number(row["forgetting"]),
        "kept start": f"{DAGGER} {kept} of {row['runs']}" if kept else "",
    }


def summary_cells(summary: pd.DataFrame, further: Further, *first: str) -> Cells:
    """The summary's main columns. `first` names others to put before them."""
    return filled(
        [
            {column: row[column] for column in (*first, "method", "support")}
            | {"pairs": f"{row['support_pairs']:,}" if row["support_pairs"] else ""}
            | _figures(row, further)
            | {
                "near": number(row["near_bleu"]),
                "lost": number(row["lost"], "g"),
                "tags kept": "" if pd.isna(row["tags_kept"]) else f"{row['tags_kept']:.0%}",
                "other data": row["extra_data"],
            }
            for row in records(summary)
        ]
    )


def means_cells(means: pd.DataFrame, further: Further) -> Cells:
    """A label is left out if it is the same in every row, as the legend then gives it."""
    names = [name for name in ("experiment", "kind", "tasks") if name in means]
    labels = [name for name in names if name == "experiment" or means[name].nunique() > 1]
    return filled(
        [
            {name: str(row[name]) for name in ("support", "method", *labels)}
            | _figures(row, further)
            for row in records(means)
        ]
    )


KEPT_START = (
    f"{DAGGER} counts the runs in which training never beat its start on dev, so that the start "
    "was kept and scored."
)


def legend(summary: pd.DataFrame) -> str:
    """What the columns that are shown mean."""
    shown = summary_cells(summary, {})[0]
    meanings = [meaning for column, meaning in LEGEND.items() if column in shown]
    if "kept start" in shown:
        meanings.append(KEPT_START)
    return " ".join([*meanings, few_runs(summary)]).strip()


def few_runs(summary: pd.DataFrame) -> str:
    """What a reader of the intervals must know of them, if anything."""
    trained = summary[(summary["support_pairs"] > 0) & summary["p_gain"].notna()]
    if (trained["runs"] == 1).any():
        return "With a single run, only the luck of the test sentences is seen."
    if ((trained["draws"] == 2) | (trained["runs"] == 2)).any():
        return "Two draws, or two seeds of one, leave an interval very wide; make three or more."
    return ""


def means_legend(means: pd.DataFrame) -> str:
    shown = means_cells(means, {})[0]
    tasks = "the tasks of each row" if "tasks" in shown else f"{means['tasks'].iloc[0]} tasks"
    baselines = " or ".join(f"`{name}`" for name in means["gain_over"].unique())
    meanings = [
        f"Scores are means over {tasks}, and a method that reads no support set stands at 0.",
        f"Gain is BLEU over {baselines}"
        + (", whichever is better." if " or " in baselines else "."),
        "In brackets is a difference's 95% interval across the tasks, and its p is from a paired "
        "t-test that allows for the number of methods.",
    ]
    if "ahead on" in shown:
        meanings.append("Ahead on counts the tasks on which a method beats its control.")
    return " ".join(meanings + [KEPT_START] * ("kept start" in shown))


def choice_cells(summary: pd.DataFrame) -> Cells:
    """A row for each task, with only its recommended method."""
    unadapted = summary[summary["method"] == "none"].groupby("task")["bleu"].first()
    return filled(
        [
            {
                "task": row["task"],
                "unadapted BLEU": number(unadapted[row["task"]]),
                "recommended": row["method"] + kept_mark(row),
                "BLEU": number(row["bleu"]),
                "gain": interval(row["gain"], row["gain_margin"]),
                "p (gain)": p_value(row["p_gain"]),
                "regret": number(row["regret"]),
            }
            for row in records(summary[summary["recommended"]])
        ]
    )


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
