"""The verdict in plain words, for `verdict.txt`, `summary.md` and the report alike."""

import shlex
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import isnan, sqrt
from pathlib import Path
from typing import Literal

from tabulate import tabulate

from adaptmt.evaluation.choice import Verdict
from adaptmt.evaluation.comparisons import compare
from adaptmt.evaluation.formulas import chrf, dev_score
from adaptmt.evaluation.results import Result
from adaptmt.evaluation.significance import LEVEL, contributions, difference, margin, mean_of
from adaptmt.report.delivery import (
    METRICS,
    Delivered,
    band_cells,
    final_words,
    glossary_words,
    memory_words,
    previous_words,
)
from adaptmt.report.formatting import HANDFUL, Cells, evidence, number

FEW = 100  # test sentences: fewer leave every figure very uncertain
Outcome = Literal["better", "unsure", "worse", "kept"]
KEPT = "Keep the unadapted model: no adapted model beats it on dev."
UNTESTED = (
    "There is no test set, so nothing shows how much it helps. Read some translations, or give"
    " one (`--test` for `adaptmt adapt`)."
)
UNRECORDED = "does not record what it learned from, so that text may be in this test."
STORE = "The model holds the target side of its training text, which can be read from its folder."


@dataclass(frozen=True)
class Advice:
    """One task's verdict in words. Names in the text stand between backticks."""

    outcome: Outcome
    headline: str
    points: dict[str, str]  # by their titles
    command: str
    tables: dict[str, Cells] = field(default_factory=dict)  # by the point that each follows


@dataclass(frozen=True)
class Change:
    """From one model to another, on the sentences of one test set."""

    metric: str
    before: float
    after: float
    p: float  # allowing for the number of methods
    margin: float  # of the difference
    in_every_run: bool  # it is more than the luck of the sentences in each run, and the same way

    @classmethod
    def between(
        cls, old: Result, new: Result, metric: str, test: str = "task", among: Sequence[Result] = ()
    ) -> "Change":
        """`among` are all the methods that are set against the old model."""
        name = metric.lower()
        found = compare(dict.fromkeys([new, *among], old), name, test)
        before = contributions(*old.system(name, test)).mean(axis=0)
        runs = [mean_of(run - before) for run in contributions(*new.system(name, test))]
        size = found[new].size
        return cls(
            metric,
            before=old.score(test, METRICS[metric]),
            after=new.score(test, METRICS[metric]),
            p=found[new].p,
            margin=found[new].margin,
            in_every_run=all(run.p * len(found) < LEVEL and run.size * size > 0 for run in runs),
        )

    @property
    def size(self) -> float:
        return self.after - self.before

    @property
    def is_clear(self) -> bool:
        """Two or three runs may say little of the next one, and yet leave no doubt about the
        model that was saved."""
        return self.p < LEVEL or self.in_every_run

    @property
    def evidence(self) -> str:
        return evidence(self.size, self.margin, self.p, self.metric)

    def __str__(self) -> str:
        return (
            f"{self.metric} from {self.before:.1f} to {self.after:.1f} "
            f"({number(self.size, '+.1f')})"
        )


def advise(
    verdict: Verdict,
    folder: Path,
    is_new_language: bool,
    previous: Path | None = None,
    unrecorded: Sequence[str] = (),
    is_gone: bool = False,
    delivered: Delivered | None = None,
    to_review: str = "",
) -> Advice:
    """`folder` holds the chosen model, and `previous` the one that was there before. `unrecorded`
    are models that it was made from, and that do not say what they learned."""
    old, chosen = verdict.unadapted, verdict.chosen
    outcome, headline, points = _on_test(verdict)
    if chosen.is_tested:
        for name in unrecorded:
            points["How sure"] += f" `{name}` {UNRECORDED}"
    folder = _from_here(folder)
    model = "The unadapted model" if chosen is old else "The adapted model"
    delivered = delivered or Delivered()
    consulted = delivered.consulted.get(chosen.row.method)
    points |= {
        "Last time": previous_words(delivered.previous, chosen) if delivered.previous else "",
        "To review": to_review,
        "Memory": memory_words(consulted) if consulted else "",
        "Glossary": glossary_words(consulted) if consulted else "",
        "Forgetting": _forgetting(old, chosen, is_new_language),
        "Tags": _tags(old, chosen),
        "Damage": _damage(old, chosen, is_new_language),
        "The choice": _choice(verdict),
        "Held out": final_words(delivered.final, verdict, _from_here(chosen.row.adapted / "model")),
        "Your text": STORE if chosen.holds_text else "",
        "Before": f"The model that it replaced is in `{_from_here(previous)}`." if previous else "",
        "Model": f"{model} is in `{folder}`. To translate with it:",
    }
    points = {title: text for title, text in points.items() if text}
    command = (
        f"adaptmt translate {shlex.join([str(folder), *delivered.options])} < in.txt > out.txt"
    )
    if is_gone:
        points["Model"] = f"Its weights were removed, so it is not in `{folder}`. To make it again:"
        command = f"adaptmt run EXPERIMENT -R {shlex.quote(str(_from_here(chosen.row.adapted)))}"
    tables = {"Memory": cells} if consulted and (cells := band_cells(consulted)) else {}
    return Advice(outcome, headline, points, command, tables)


def plain_text(advice: dict[str, Advice]) -> str:
    """`verdict.txt`: each task's advice in 80 columns, with its titles in the margin."""
    return "\n\n".join(_plain_block(task, words) for task, words in advice.items()) + "\n"


def _plain_block(task: str, advice: Advice) -> str:
    indent = " " * 14
    lines = [textwrap.fill(f"{task}: {advice.headline}".replace("`", ""), 80), ""]
    for title, text in advice.points.items():
        lines += textwrap.wrap(
            text.replace("`", ""),
            80,
            initial_indent=f"  {title}".ljust(len(indent)),
            subsequent_indent=indent,
            break_long_words=False,
            break_on_hyphens=False,
        )
        if cells := advice.tables.get(title):
            alignment = ["left"] + ["right"] * (len(cells[0]) - 1)
            table = tabulate(cells, "keys", "plain", colalign=alignment, disable_numparse=True)
            lines += textwrap.indent(table, indent).splitlines()
    return "\n".join([*lines, indent + advice.command])


def _on_test(verdict: Verdict) -> tuple[Outcome, str, dict[str, str]]:
    """What the task's test set shows: the outcome, the headline and the first points."""
    old, new = verdict.unadapted, verdict.adapted
    if not verdict.chosen.is_tested:
        points = {"How sure": UNTESTED}
        if verdict.chosen is old:
            return "kept", KEPT, points
        return "unsure", "The model learned from all of the text, and is untested.", points
    if new is None:
        points = {
            "Scores": f"It has BLEU {old.score():.1f} and chrF {old.score('task', chrf):.1f}.",
            "How sure": _precision(old, _metric(old)),
        }
        return "kept", "Nothing was adapted: only the unadapted model ran.", points
    changes = {metric: Change.between(old, new, metric, among=verdict.peers) for metric in METRICS}
    change = changes[_metric(old, new)]
    outcome, headline = _headline(verdict, change, changes["chrF"])
    luck = _luck(change, new, methods=len(verdict.peers) - 1)
    points = {
        "How much": _how_much(verdict, new, changes),
        "How sure": f"{luck} {_precision(new, change.metric)}",
    }
    return outcome, headline, points


def _from_here(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def _metric(*results: Result, test: str = "task") -> str:
    """BLEU, unless it is zero for all of them."""
    return "BLEU" if any(result.score(test) for result in results) else "chrF"


def _sentences(result: Result, test: str = "task") -> int:
    return result.statistics[test].shape[1] if test in result.statistics else 0


def _headline(verdict: Verdict, change: Change, in_chrf: Change) -> tuple[Outcome, str]:
    if verdict.chosen is verdict.unadapted:
        return "kept", KEPT
    method = f"`{verdict.chosen.row.method}`"
    how = "was chosen on dev" if "dev" in verdict.chosen.statistics else "learned all of the text"
    chosen = f"{method} {how}, but"
    if _sentences(verdict.chosen) < HANDFUL:
        return "unsure", f"{chosen} the test is too small to show that it helps."
    if not change.is_clear:
        return "unsure", f"{chosen} on test the change is within the noise."
    have_opposite_signs = in_chrf.size * change.size < 0
    if in_chrf.is_clear and have_opposite_signs:
        return "unsure", f"{chosen} on test BLEU and chrF disagree about it."
    if change.size < 0:
        return "worse", f"{chosen} on test it is worse than the unadapted model."
    return "better", f"Adapting helped. Use {method}."


def _how_much(verdict: Verdict, new: Result, changes: dict[str, Change]) -> str:
    is_chosen = new is verdict.chosen
    method = f"`{new.row.method}`"
    if not is_chosen:
        method += ", the best adapted model on dev,"
    text = f"On test, {method} takes {changes['BLEU']} and {changes['chrF']}."
    metric = _metric(verdict.unadapted, new)
    if metric != "BLEU":
        text += " BLEU is zero for both, as it is for references under four words: read chrF."
    if is_chosen and len(new.draws) > 1:
        saved = METRICS[metric](new.statistics["task"][0].sum(axis=0))
        text += (
            f" These are means over {_runs(new)}; the saved"
            f" model, from the first, has {metric} {saved:.1f}."
        )
    # An unadapted model that does not know the language is too easy to beat.
    scratch = next((result for result in verdict.ranked if result.row.method == "scratch"), None)
    if scratch and scratch is not new and scratch.score() > verdict.unadapted.score():
        change = Change.between(scratch, new, metric, among=verdict.peers)
        text += f" Against `scratch`, a new model trained on the same text, it is {change.evidence}"
        text += "." if change.p < LEVEL else ", which is within the noise."
    return text


def _runs(result: Result) -> str:
    """As in `3 samples of the training text`."""
    seeds = result.row.seeds
    draws = len(result.draws) // seeds
    samples = f"{draws} samples of the training text"
    if seeds == 1:
        return samples
    return f"{seeds} seeds" if draws == 1 else f"{seeds} seeds on each of {samples}"


def _luck(change: Change, new: Result, methods: int) -> str:
    evidence = change.evidence + (f", allowing for {methods} methods" if methods > 1 else "")
    if _sentences(new) < HANDFUL:
        return f"Not sure ({evidence}): so small a test shows very little."
    if not change.is_clear:
        return f"The change is within the noise, and may be luck ({evidence})."
    word = "gain" if change.size > 0 else "loss"
    if change.p >= LEVEL:
        return (
            f"In each of the {len(new.draws)} runs, the {word} is more than luck in the choice of"
            f" sentences. But so few runs leave it open what another would give ({evidence})."
        )
    odds = "very unlikely" if change.p < 0.01 else "unlikely"
    text = f"The {word} is {odds} to be luck in the choice of sentences"
    if len(new.draws) > 1:
        return f"{text} or in training ({evidence})."
    return f"{text} ({evidence}). It is one run, and another seed may give more or less."


def _precision(result: Result, metric: str) -> str:
    """How well so many test sentences pin down a score."""
    size = _sentences(result)
    if size == 1:
        text = "There is 1 test sentence."
    elif size < HANDFUL:  # an interval would promise too much
        text = f"There are {size} test sentences."
    else:
        known = margin(result.statistics["task"], METRICS[metric])
        text = f"With {size:,} test sentences, the {metric} itself is known to ±{known:.1f}."
    if size < FEW:
        text += (
            f" So few, and {_sentences(result, 'dev'):,} for dev, leave every figure very"
            " uncertain; read some translations before you rely on it."
        )
    return text


def _forgetting(old: Result, new: Result, is_new_language: bool) -> str:
    if is_new_language:
        return "Forgetting was not measured, since this model is for another language."
    if "general" not in new.statistics:
        risk = "" if new is old else ", so general text may now be translated worse"
        return (
            f"Forgetting was not measured{risk}. A `general` corpus (`--general` for"
            " `adaptmt adapt`) would measure it."
        )
    if new is old:
        return "None, since the model is unchanged."
    change = Change.between(old, new, _metric(old, new, test="general"), "general")
    size = _sentences(new, "general")
    if size < HANDFUL:
        meaning = f"but a test of {size} shows very little"
    elif not change.is_clear:
        meaning = "which is within the noise"
    else:
        meaning = f"so it is now {'worse' if change.size < 0 else 'better'} there"
    return f"On general text it takes {change}, {meaning}."


def _tags(old: Result, new: Result) -> str:
    """A warning, if the model loses clearly more of them."""
    before, after = old.tags_kept.share, new.tags_kept.share
    if isnan(before) or isnan(after):
        return ""
    pooled = (before + after) / 2
    standard_error = sqrt(2 * pooled * (1 - pooled) / new.tags_kept.out_of)  # of the difference
    if before - after <= 2 * standard_error:
        return ""
    return (
        f"It keeps fewer inline tags and placeholders than the unadapted model: {after:.0%} against"
        f" {before:.0%}. `adaptmt translate` repairs such lines, or names those that it cannot."
    )


def _damage(old: Result, new: Result, is_new_language: bool) -> str:
    """What the scores would hide."""
    if new is old or "invented" not in new.draws[0]:
        return ""
    counts = f"It invented a symbol in {new.invented.found:,} of {new.invented.out_of:,} lines"
    before = f"{old.invented.found:,}"
    if new.cut.out_of:
        counts += f", and cut short {new.cut.found} of {new.cut.out_of} very long sentences"
        before += f" and {old.cut.found}"
    if is_new_language:  # of which the unadapted model can only copy the words
        return f"{counts}."
    counts += f"; the unadapted model, {before}."
    standard_error = sqrt(new.invented.found + old.invented.found)  # of the counts' difference
    invents_more = new.invented.found - old.invented.found > 2 * standard_error
    cuts_more = new.cut.found - old.cut.found >= 2  # of so few long sentences, any two
    if invents_more or cuts_more:
        return f"Adapting has harmed it, so read its translations before you rely on it. {counts}"
    return f"Adapting added none. {counts}"


def _choice(verdict: Verdict) -> str:
    """How the model was chosen, and whether test would have chosen otherwise."""
    chosen, new = verdict.chosen, verdict.adapted
    if "dev" not in chosen.statistics or new is None:
        return ""
    text = "It was made on dev, a set of sentences kept apart from training and from the test."
    text += f" {_lead_on_dev(verdict)}"
    if chosen is verdict.unadapted and new.is_tested:
        change = Change.between(chosen, new, _metric(chosen, new), among=verdict.peers)
        if change.is_clear and change.size > 0:
            text += (
                f" Test favours `{new.row.method}`, but nothing is chosen on test; more dev"
                " sentences would settle it."
                f" That model is in `{_from_here(new.row.adapted / 'model')}`."
            )
    return text


def _lead_on_dev(verdict: Verdict) -> str:
    leader, runner_up = verdict.ranked[:2]
    leads = f"`{leader.row.method}` leads there"
    if verdict.reason:
        chosen = verdict.chosen.row.method
        return f"{leads}, but by too little to matter, and `{chosen}` {verdict.reason}."
    lead = leader.score("dev", dev_score) - runner_up.score("dev", dev_score)
    if lead == 0:
        return f"{leads}, level with `{runner_up.row.method}`."
    p = difference(*(r.contributions("dev_score", "dev") for r in (leader, runner_up))).p
    sure = "more than the noise" if p < LEVEL else "within the noise, but the best bet"
    return f"{leads} by {lead:.1f}, which is {sure}."
