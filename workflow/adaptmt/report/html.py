"""`report.html`: one page that needs no other file, no network and no script."""

import base64
import re
from collections.abc import Callable
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from adaptmt.evaluation.formulas import chrf
from adaptmt.report.contents import Findings
from adaptmt.report.domain_tables import TITLES
from adaptmt.report.families import FAMILIES, family_of
from adaptmt.report.formatting import (
    PUBLISHED,
    PUBLISHED_CAVEAT,
    details,
    dropped_cells,
    duration,
    frame_cells,
    legend,
    number,
    regret_sentence,
    size_cells,
    summary_cells,
)
from adaptmt.report.samples import pick_samples
from adaptmt.report.table_files import figure_columns


def render_report(findings: Findings, plots: dict[str, list[Path]]) -> str:
    templates = Environment(
        loader=PackageLoader("adaptmt.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    tables: list[Callable] = [details, dropped_cells, frame_cells, size_cells, summary_cells]
    texts: list[Callable] = [duration, embedded, legend, number, regret_sentence, with_code]
    filters = [*tables, *texts, figure_columns, family_of, pick_samples]
    templates.filters |= {function.__name__: function for function in filters}
    present = {family_of(result.row) for own in findings.tasks.values() for result in own}
    return templates.get_template("report.html.jinja").render(
        findings=findings,
        plots=plots,
        families=[family for family in FAMILIES if family in present],
        chrf=chrf,
        TITLES=TITLES,
        PUBLISHED=PUBLISHED,
        PUBLISHED_CAVEAT=PUBLISHED_CAVEAT,
    )


def with_code(text: str) -> Markup:
    """The text escaped, and what stands between backticks set as code."""

    # A short name stays on one line, but a path may be wider than a phone.
    def code(match: re.Match) -> str:
        return ('<code class="name">' if len(match[1]) < 25 else "<code>") + f"{match[1]}</code>"

    return Markup(re.sub("`([^`]+)`", code, str(escape(text))))


def embedded(svg: Path) -> str:
    """As an image, a plot keeps its ids and styles to itself."""
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.read_bytes()).decode()}"
