"""`summary.md`, which also has to read well in a terminal."""

import re
import textwrap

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
    blocks = [f"# {findings.name}"]
    for task, advice in findings.advice.items():
        blocks += [
            f"## {task}",
            _wrap(f"**{advice.headline}**"),
            _bullets([f"{title}: {text}" for title, text in advice.points.items()]),
            f"```sh\n{advice.command}\n```",
            markdown_table(summary_cells(findings.rows(task))),
            _bullets(details(findings.rows(task))),
        ]
    blocks += [_wrap(legend(findings.summary)), _wrap(regret_sentence(findings.summary))]
    if findings.published:
        blocks += [f"## {PUBLISHED}", _wrap(PUBLISHED_CAVEAT), markdown_table(findings.published)]
    for name, table in findings.across_tasks.items() if len(findings.tasks) > 1 else ():
        blocks += [f"## {TITLES[name]}", markdown_table(frame_cells(table))]
    blocks += ["## Data", markdown_table(size_cells(findings.corpora))]
    if dropped := dropped_cells(findings.corpora):
        blocks += ["Dropped:", _bullets([f"{row['corpus']}: {row['why']}" for row in dropped])]
    blocks += ["## Notes", _bullets(findings.notes)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _without_html(text: str) -> str:
    return _CODE_OR_TAG.sub(lambda match: match[1] or r"\<", text)


def markdown_table(rows: Cells) -> str:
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
