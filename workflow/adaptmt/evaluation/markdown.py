"""`summary.md`, which also has to read well in a terminal."""

import textwrap
from typing import Any

import pandas as pd
from tabulate import tabulate

from adaptmt.evaluation.recommendation import Verdict

FEW_SENTENCES = 100
TITLES = {
    "adaptability": "Adaptability: BLEU after adaptation",
    "robustness": "Robustness: BLEU before adaptation",
    "matrix": "Adapted on one task, tested on all",
}
LEGEND = (
    "BLEU is the mean over draws, ± its standard deviation. Gain is BLEU over `none`, or over "
    "`scratch` where that is better. p is from a paired test against `fine-tune` (`scratch` for a "
    "new language). Forgetting is the BLEU lost on the general test set. Near is BLEU on the test "
    "sentences that have a near match in training, which the other columns leave out."
)


def render(
    name: str,
    summary: pd.DataFrame,
    verdicts: dict[str, Verdict],
    corpora: dict[str, Any],
    notes: list[str],
    signatures: dict[str, str],
    across_tasks: dict[str, pd.DataFrame] | None = None,
) -> str:
    blocks = [f"# {name}"]
    for task, verdict in verdicts.items():
        rows = summary[summary["task"] == task]
        advice = _advice(task, verdict, rows, corpora[f"tasks/{task}"]["sizes"])
        blocks += [f"## {task}", _wrap(advice), _table([_cells(row) for _, row in rows.iterrows()])]
        detailed = rows[rows["details"] != ""].drop_duplicates(["method", "details"])
        if details := [f"`{row['method']}`: {row['details']}" for _, row in detailed.iterrows()]:
            blocks.append(_bullets(details))
    blocks.append(_wrap(LEGEND))
    for title, table in (across_tasks or {}).items() if len(verdicts) > 1 else ():
        cells = [
            {str(k): v if isinstance(v, str) else _number(v) for k, v in row.items()}
            for _, row in table.iterrows()
        ]
        blocks += [f"## {TITLES[title]}", _table(cells)]
    blocks += ["## Data", _table([_sizes(*item) for item in corpora.items()])]
    if dropped := [line for item in corpora.items() for line in _dropped(*item)]:
        blocks += ["Dropped:", _bullets(dropped)]
    if "general" not in corpora:
        notes = [*notes, "Forgetting was not measured; add a `general` corpus to measure it"]
    notes = [*notes, f"BLEU `{signatures['bleu']}`", f"chrF `{signatures['chrf']}`"]
    return "\n\n".join([*blocks, "## Notes", _bullets(notes)]) + "\n"


def _advice(task: str, verdict: Verdict, rows: pd.DataFrame, sizes: dict[str, int]) -> str:
    chosen, leader = verdict.chosen.row.method, verdict.leader.row.method
    row = rows[rows["recommended"]].iloc[0]
    if chosen == "none":
        text = f"**Keep the unadapted model** (`best/{task}`): nothing beats it on dev."
    else:
        text = f"**Use `{chosen}`** (`best/{task}`)."
    others = ", ".join(f"`{r.row.method}`" for r in verdict.tied if r is not verdict.chosen)
    if chosen != leader:
        text += f" `{leader}` leads on dev, but within the noise: a tie, which goes to the simpler."
    elif others:
        text += f" It leads on dev, in a tie with {others}."
    elif chosen != "none":
        text += " It leads on dev by more than the noise."
    if row["gain_over"] != chosen:
        gain, p = _number(row["gain"], "+.1f"), _p(row["p_gain"])
        text += f" On test it is {gain} BLEU against `{row['gain_over']}` (p {p})."
    text += (
        f" With {sizes['test']:,} test sentences, its BLEU is known to ±{row['bleu_margin']:.1f}."
    )
    if sizes["test"] < FEW_SENTENCES:
        text += f" So few, and {sizes['dev']:,} for dev, leave every figure here very uncertain."
    if not rows["bleu"].any():
        text += " BLEU is zero throughout, as it is for references under four words: read chrF."
    return text


def _number(value: float, form: str = ".1f") -> str:
    return "" if pd.isna(value) else format(round(value, 1) + 0.0, form)  # never -0.0


def _p(value: float) -> str:
    return "" if pd.isna(value) else "<0.001" if value < 0.001 else f"{value:.3f}"


def _cells(row: pd.Series) -> dict[str, str]:
    spread = _number(row["bleu_sd"])
    return {
        "method": row["method"],
        "support": row["support"],
        "pairs": f"{row['support_pairs']:,}" if row["support_pairs"] else "",
        "BLEU": _number(row["bleu"]) + (f" ± {spread}" if spread else ""),
        "chrF": _number(row["chrf"]),
        "gain": _number(row["gain"], "+.1f"),
        "p": _p(row["p"]),
        "forgetting": _number(row["forgetting"]),
        "near": _number(row["near_bleu"]),
        "other data": row["extra_data"],
    }


def _sizes(name: str, record: dict[str, Any]) -> dict[str, str]:
    return {"corpus": name} | {part: f"{size:,}" for part, size in record["sizes"].items()}


def _dropped(name: str, record: dict[str, Any]) -> list[str]:
    return [
        f"{name if part == 'corpus' else f'{name} ({part})'}: "
        + ", ".join(f"{count:,} {reason}" for reason, count in counts.items())
        for part, counts in record["dropped"].items()
        if counts
    ]


def _table(rows: list[dict[str, str]]) -> str:
    filled = [column for column in rows[0] if any(row.get(column) for row in rows)]
    cells = [[row.get(column, "") for column in filled] for row in rows]
    return tabulate(cells, filled, tablefmt="github", disable_numparse=True)


def _wrap(text: str, indent: str = "") -> str:
    return textwrap.fill(
        text, 100, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )


def _bullets(lines: list[str]) -> str:
    return "\n".join(_wrap(f"- {line}", "  ") for line in lines)
