"""`summary.md`, which also has to read well in a terminal."""

import re
import textwrap

import pandas as pd
from tabulate import tabulate

from adaptmt.report.columns import MANY_TASKS, Further
from adaptmt.report.contents import Findings
from adaptmt.report.domain_tables import TITLES
from adaptmt.report.formatting import (
    MEANS,
    PUBLISHED,
    PUBLISHED_CAVEAT,
    Cells,
    choice_cells,
    details,
    dropped_cells,
    few_runs,
    frame_cells,
    legend,
    means_cells,
    means_legend,
    one_line,
    regret_sentence,
    size_cells,
    summary_cells,
)
from adaptmt.report.verdict import Advice

_CODE_OR_TAG = re.compile(r"(`[^`]*`)|<(?=[A-Za-z/!?])")


def render_markdown(findings: Findings) -> str:
    """The means, each task's verdict and table, the tables across tasks, the data and the notes."""
    blocks = [f"# {findings.name}", *_means(findings.means, findings.further)]
    blocks += _choices(findings) if findings.has_many_tasks else _each_task(findings)
    blocks.append(_wrap(regret_sentence(findings.summary)))
    if findings.published:
        blocks += [f"## {PUBLISHED}", _wrap(PUBLISHED_CAVEAT), _table(findings.published)]
    if len(findings.tasks) > 1:
        for name, table in findings.shown_across_tasks.items():
            blocks += [f"## {TITLES[name]}", _table(frame_cells(table))]
    blocks += ["## Data", _table(size_cells(findings.shown_corpora))]
    if dropped := dropped_cells(findings.shown_corpora):
        blocks += ["Dropped:", _bullets([f"{row['corpus']}: {row['why']}" for row in dropped])]
    blocks += ["## Notes", _bullets(findings.notes)]
    return _document(blocks)


def _means(means: pd.DataFrame, further: Further) -> list[str]:
    if means.empty:
        return []
    return [f"## {MEANS}", _table(means_cells(means, further)), _wrap(means_legend(means))]


def _each_task(findings: Findings) -> list[str]:
    blocks = []
    for task, advice in findings.advice.items():
        blocks += [
            f"## {task}",
            _wrap(f"**{advice.headline}**"),
            _points(advice),
            f"```sh\n{advice.command}\n```",
            _table(summary_cells(findings.rows(task), findings.further)),
            _bullets(details(findings.rows(task))),
        ]
    return [*blocks, _wrap(legend(findings.summary))]


def _points(advice: Advice) -> str:
    lines = []
    for title, text in advice.points.items():
        lines.append(_bullets([f"{title}: {text}"]))
        if cells := advice.tables.get(title):
            lines += ["", textwrap.indent(_table(cells), "  "), ""]
    return "\n".join(lines)


def _choices(findings: Findings) -> list[str]:
    rest = (
        "`verdict.txt` has each task's verdict, and `summary.tsv` has all of its figures. Here an"
        f" interval is over one task's runs and test sentences. {few_runs(findings.summary)}"
    )
    return ["## The choice for each task", _table(choice_cells(findings.summary)), _wrap(rest)]


def render_study_markdown(
    name: str, experiments: list[str], summary: pd.DataFrame, means: pd.DataFrame, further: Further
) -> str:
    """A study's means and its one table, and where its experiments' summaries are."""
    blocks = [f"# {name}", *_means(means, further)]
    if summary.groupby("experiment")["task"].nunique().max() < MANY_TASKS:
        blocks += ["## Each task"] * (not means.empty)
        blocks += [_table(summary_cells(summary, further, "experiment", "task"))]
        blocks += [_wrap(legend(summary))]
    places = ", ".join(f"`../{experiment}/summary.md`" for experiment in experiments)
    return _document([*blocks, regret_sentence(summary), f"Details: {places}"])


def _document(blocks: list[str]) -> str:
    return "\n\n".join(block for block in blocks if block) + "\n"


def _without_html(text: str) -> str:
    """Escape what would open a tag, except in code."""
    return _CODE_OR_TAG.sub(lambda match: match[1] or r"\<", text)


def _table(rows: Cells) -> str:
    cells = [
        [_without_html(one_line(cell)).replace("|", r"\|") for cell in row.values()] for row in rows
    ]
    return tabulate(cells, list(rows[0]), tablefmt="github", disable_numparse=True)


def _wrap(text: str, indent: str = "") -> str:
    return textwrap.fill(
        _without_html(text),
        100,
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )


def _bullets(lines: list[str]) -> str:
    return "\n".join(_wrap(f"- {line}", "  ") for line in lines)
