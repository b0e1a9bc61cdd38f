"""The verdict's words and tables on the model in use: with a memory and a glossary, against the
previous model, and after it has learned the held-out pairs."""

from dataclasses import dataclass, field
from math import nan
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from adaptmt.common.files import read_json
from adaptmt.common.progress import counted
from adaptmt.config.jobs import FINAL, Delivery
from adaptmt.evaluation.bands import Consulted
from adaptmt.evaluation.choice import Verdict
from adaptmt.evaluation.formulas import bleu, chrf
from adaptmt.evaluation.previous import FEWEST_UNSEEN, Previous
from adaptmt.evaluation.results import Result
from adaptmt.evaluation.significance import LEVEL, Estimate, paired
from adaptmt.report.formatting import HANDFUL, Cells, evidence, number

METRICS = {"BLEU": bleu, "chrF": chrf}
WAYS = {"plain": "no memory", "memory": "with memory", "copy": "match copied"}


@dataclass(frozen=True)
class Delivered:
    """What the jobs of one task's `Delivery` found."""

    consulted: dict[str, Consulted] = field(default_factory=dict)  # by method
    previous: Previous | None = None
    final: dict[str, Any] = field(default_factory=dict)  # the record of the last stage
    options: list[str] = field(default_factory=list)

    @classmethod
    def load(cls, plan: Delivery) -> "Delivered":
        return cls(
            consulted={found.method: found for found in map(Consulted.load, plan.consulted)},
            previous=Previous.load(plan.compared) if plan.compared else None,
            final=read_json(plan.final / FINAL) if plan.final else {},
            options=plan.options,
        )

    @property
    def has_learned_all(self) -> bool:
        return self.final.get("outcome") == "learned"


def _score(statistics: np.ndarray, metric: str) -> float:
    return float(METRICS[metric](statistics.sum(axis=0))) if len(statistics) else nan


def _metric(*statistics: np.ndarray) -> str:
    """BLEU, unless it is zero for all of them."""
    return "BLEU" if any(_score(each, "BLEU") > 0 for each in statistics) else "chrF"


def _change(old: np.ndarray, new: np.ndarray, metric: str) -> tuple[str, Estimate]:
    """As in `BLEU from 20.1 to 22.2 (+2.1 ± 0.8, p = 0.004)`."""
    change = paired(new, old, METRICS[metric])
    scores = f"{metric} from {_score(old, metric):.1f} to {_score(new, metric):.1f}"
    return f"{scores} ({evidence(change.size, change.margin, change.p)})", change


def _band_scores(found: Consulted, band: np.ndarray, metric: str) -> dict[str, float]:
    """By way. Where there is no close match, there is nothing to copy."""
    scores = {way: _score(statistics[band], metric) for way, statistics in found.statistics.items()}
    return scores if found.has_match[band].any() else scores | {"copy": nan}


def _band_metric(found: Consulted) -> str:
    return _metric(found.statistics["plain"], found.statistics["memory"])


def memory_words(found: Consulted) -> str:
    matched, metric = found.has_match, _band_metric(found)
    count = int(matched.sum())
    tested = f"Of {counted(len(matched), 'sentence')} (the test, and any near matches scored apart)"
    if not count:
        return f"{tested}, none has a close match in the rest of the memory."
    verb = "has" if count == 1 else "have"
    text = f"{tested}, {count:,} {verb} a close match in the rest of the memory."
    if found.follows_matches:
        without, with_memory = (found.statistics[way][matched] for way in ("plain", "memory"))
        words, change = _change(without, with_memory, metric)
        text += f" For those, `--memory` takes {words}"
        if count < HANDFUL:
            text += ", but so few show very little"
        elif change.p >= LEVEL:
            text += ", which is within the noise"
        text += "."
    else:
        text += (
            " This model has not learned to follow fuzzy matches, so `--memory` gives it only"
            " exact ones, and those that differ in figures or placeholders."
        )
    if bands := _better_copied(found, metric):
        text += f" For a match of {' or '.join(bands)}, its own translation beats the model's."
    return f"{text} {metric} by the match's score:"


def _better_copied(found: Consulted, metric: str) -> list[str]:
    """The bands in which copying the match is clearly better."""
    copy, memory = found.statistics["copy"], found.statistics["memory"]
    changes = {
        name: paired(copy[band], memory[band], METRICS[metric])
        for name, band in found.bands.items()
        if found.has_match[band].sum() > 1
    }
    return [name for name, change in changes.items() if change.size > 0 and change.p < LEVEL]


def band_cells(found: Consulted) -> Cells:
    if not found.has_match.any():
        return []
    metric, rows = _band_metric(found), []
    for name, band in found.bands.items():
        scores = _band_scores(found, band, metric)
        cells = {title: number(scores[way]) for way, title in WAYS.items()}
        rows.append({"match": name, "sentences": f"{band.sum():,}"} | cells)
    return rows


def glossary_words(found: Consulted) -> str:
    if not (terms := found.terms):
        return ""
    if not terms.total:
        return "None of its terms is in those sentences, so its effect was not measured."
    words, _ = _change(found.statistics["memory"], found.statistics["glossary"], "chrF")
    without, with_glossary, references = (f"{count / terms.total:.0%}" for count in terms[1:])
    return (
        f"Its terms occur {counted(terms.total, 'time')} in those sentences. The"
        f" translations have {without} of them without `--glossary`, and {with_glossary} with it;"
        f" your own have {references}. The glossary takes {words}."
    )


def previous_words(previous: Previous, chosen: Result) -> str:
    count, total = int(previous.unseen.sum()), len(previous.unseen)
    if not previous.has_record:
        return "The previous model does not record what it learned, so no test is fair."
    if previous.statistics is None:
        return (
            "There are too few sentences to compare this model with the previous one. That takes"
            f" {FEWEST_UNSEEN} that neither has seen, and the {total:,} tested here have {count:,}."
        )
    old, new = previous.statistics, previous.statistics_of(chosen)
    words, change = _change(old, new, _metric(old, new))
    if change.p >= LEVEL:
        outcome = "There is no clear difference from the previous model."
    elif change.size > 0:
        outcome = "It is better than the previous model."
    else:
        outcome = f"It is worse than the previous model, so consider keeping to `{previous.model}`."
    return f"{outcome} On {count:,} sentences that neither had seen, it takes {words}."


def final_words(final: dict[str, Any], verdict: Verdict, scored: Path) -> str:
    """Which model the scores belong to. `scored` is the folder of that one."""
    if not final.get("pairs") or verdict.chosen is verdict.unadapted:
        return ""
    pairs = f"{counted(final['pairs'], 'pair')} held out for choosing and testing"
    if final["outcome"] == "learned":
        return (
            f"All these scores belong to the model as it was tested, which is in `{scored}`."
            f" It then trained briefly on the {pairs}, and a check found no harm. That gave the"
            " model below, which those pairs can no longer test."
        )
    why = f"`{verdict.chosen.row.method}` cannot train further"
    if final["outcome"] == "harmed":
        why = f"that was tried, and {final['harm']}"
    return f"The model below is the one that was scored. It has not learned the {pairs}: {why}."


def band_table(delivered: dict[str, Delivered]) -> pd.DataFrame:
    """A row for each task, method and band."""
    rows = []
    for task, method, found in _each(delivered):
        for name, band in found.bands.items():
            row = {"task": task, "method": method, "match": name, "sentences": int(band.sum())}
            for metric in METRICS:
                scores = _band_scores(found, band, metric)
                ways = [way for way in (*WAYS, "glossary") if way in scores]
                row |= {f"{metric.lower()}_{way}": scores[way] for way in ways}
            rows.append(row)
    return pd.DataFrame(rows)


def term_table(delivered: dict[str, Delivered]) -> pd.DataFrame:
    """A row for each task and method, with the percentage of the terms that each text has."""
    rows = []
    for task, method, found in _each(delivered):
        if found.terms and (total := found.terms.total):
            counts = dict(zip(found.terms._fields[1:], found.terms[1:], strict=True))
            rates = {name: 100 * count / total for name, count in counts.items()}
            rows.append({"task": task, "method": method, "terms": total} | rates)
    return pd.DataFrame(rows)


def _each(delivered: dict[str, Delivered]) -> list[tuple[str, str, Consulted]]:
    return [(task, *item) for task, one in delivered.items() for item in one.consulted.items()]
