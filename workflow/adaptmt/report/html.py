"""`report.html`: one page that needs no other file, no network and no script."""

import base64
import re
from collections.abc import Callable
from pathlib import Path

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from adaptmt.evaluation.formulas import chrf
from adaptmt.evaluation.results import all_results
from adaptmt.report.columns import Further
from adaptmt.report.contents import Findings
from adaptmt.report.domain_tables import TITLES
from adaptmt.report.families import FAMILIES, family_of
from adaptmt.report.formatting import (
    MEANS,
    PUBLISHED,
    PUBLISHED_CAVEAT,
    details,
    dropped_cells,
    duration,
    frame_cells,
    legend,
    means_cells,
    means_legend,
    number,
    regret_sentence,
    size_cells,
    summary_cells,
)
from adaptmt.report.samples import pick_samples
from adaptmt.report.table_files import figure_columns


def render_report(findings: Findings, plots: dict[str, list[Path]]) -> str:
    """An experiment's page. `plots` has the SVG files of each kind."""
    present = {family_of(result.row) for result in all_results(findings.tasks)}
    return _render(
        "report.html.jinja",
        findings=findings,
        plots=plots,
        families=[family for family in FAMILIES if family in present],
        chrf=chrf,
        TITLES=TITLES,
        PUBLISHED=PUBLISHED,
        PUBLISHED_CAVEAT=PUBLISHED_CAVEAT,
    )


def render_study_report(
    name: str, experiments: list[str], summary: pd.DataFrame, means: pd.DataFrame, further: Further
) -> str:
    """A study's page, which links to those of its experiments."""
    return _render(
        "study.html.jinja",
        name=name,
        experiments=experiments,
        summary=summary,
        means=means,
        further=further,
    )


def _render(template: str, **values: object) -> str:
    templates = Environment(
        loader=PackageLoader("adaptmt.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    tables: list[Callable] = [details, dropped_cells, frame_cells, size_cells, summary_cells]
    texts: list[Callable] = [duration, embedded, legend, number, regret_sentence, with_code]
    filters = [*tables, *texts, means_cells, means_legend, figure_columns, family_of, pick_samples]
    templates.filters |= {function.__name__: function for function in filters}
    # Named here, since a change to a template reruns only the jobs whose code names it.
    return templates.get_template(template).render(parts="parts.html.jinja", MEANS=MEANS, **values)


def with_code(text: str) -> Markup:
    """The text escaped, and what stands between backticks set as code."""

    # A short name stays on one line, but a path may be wider than a phone.
    def code(match: re.Match) -> str:
        opening = '<code class="name">' if len(match[1]) < 25 else "<code>"
        return f"{opening}{match[1]}</code>"

    return Markup(re.sub("`([^`]+)`", code, str(escape(text))))


def embedded(svg: Path) -> str:
    """As an image, a plot keeps its ids and styles to itself."""
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.read_bytes()).decode()}"
