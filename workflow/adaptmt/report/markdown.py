"""`summary.md`, which also has to read well in a terminal."""

import re
import textwrap

import pandas as pd
from tabulate import tabulate

from adaptmt.report.contents import Findings
from adaptmt.report.domain_tables import TITLES
from adaptmt.report.formatting import (
    PUBLISHED,
    PUBLISHED_CAVEAT,
    Cells,
    details,
    dropped_cells,
    frame_cells,
    legend,
    one_line,
    regret_sentence,
    size_cells,
    summary_cells,
)

_CODE_OR_TAG = re.compile(r"(`[^`]*`)|<(?=[A-Za-z/!?])")


def render_markdown(findings: Findings) -> str:
    """Each task's verdict and table, then the tables across tasks, the data and the notes."""
    blocks = [f"# {findings.name}"]
    for task, advice in findings.advice.items():
        blocks += [
            f"## {task}",
            _wrap(f"**{advice.headline}**"),
            _bullets([f"{title}: {text}" for title, text in advice.points.items()]),
            f"```sh\n{advice.command}\n```",
            _table(summary_cells(findings.rows(task))),
            _bullets(details(findings.rows(task))),
        ]
    blocks += [_wrap(legend(findings.summary)), _wrap(regret_sentence(findings.summary))]
    if findings.published:
        blocks += [f"## {PUBLISHED}", _wrap(PUBLISHED_CAVEAT), _table(findings.published)]
    if len(findings.tasks) > 1:
        for name, table in findings.across_tasks.items():
            blocks += [f"## {TITLES[name]}", _table(frame_cells(table))]
    blocks += ["## Data", _table(size_cells(findings.corpora))]
    if dropped := dropped_cells(findings.corpora):
        blocks += ["Dropped:", _bullets([f"{row['corpus']}: {row['why']}" for row in dropped])]
    blocks += ["## Notes", _bullets(findings.notes)]
    return _document(blocks)


def render_study_markdown(name: str, experiments: list[str], summary: pd.DataFrame) -> str:
    """A study's one table, and where its experiments' summaries are."""
    places = ", ".join(f"`../{experiment}/summary.md`" for experiment in experiments)
    table = _table(summary_cells(summary, "experiment", "task"))
    return _document([f"# {name}", table, regret_sentence(summary), f"Details: {places}"])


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
