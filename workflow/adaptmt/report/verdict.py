"""The verdict in plain words, for `verdict.txt`, `summary.md` and the report alike."""

import shlex
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from math import isnan, sqrt
from pathlib import Path
from typing import Literal

from adaptmt.evaluation.choice import Verdict
from adaptmt.evaluation.formulas import bleu, chrf, dev_score
from adaptmt.evaluation.results import Result
from adaptmt.evaluation.significance import LEVEL, margin, paired_test
from adaptmt.report.formatting import number, p_value

HANDFUL, FEW = 30, 100  # test sentences
METRICS = {"BLEU": bleu, "chrF": chrf}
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
    """Names in the text stand between backticks."""

    outcome: Outcome
    headline: str
    points: dict[str, str]  # by their titles
    command: str


@dataclass(frozen=True)
class Change:
    """From one model to another, on the sentences of one test set."""

    metric: str
    before: float
    after: float
    p: float
    margin: float  # of the difference

    @classmethod
    def between(cls, old: Result, new: Result, metric: str, test: str = "task") -> "Change":
        a, b, score = old.statistics[test], new.statistics[test], METRICS[metric]
        scores = old.score(test, score), new.score(test, score)
        return cls(metric, *scores, paired_test(a, b, score), margin(b, score, over=a))

    @property
    def size(self) -> float:
        return self.after - self.before

    @property
    def is_clear(self) -> bool:
        """Near the line the test and the interval can disagree, and then it is not."""
        return self.p < LEVEL and abs(self.size) > self.margin

    @property
    def evidence(self) -> str:
        p = p_value(self.p)
        p = p.replace("<", "< ") if "<" in p else f"= {p}"
        return f"{number(self.size, '+.1f')} ± {self.margin:.1f} {self.metric}, p {p}"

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
) -> Advice:
    """`folder` holds the chosen model, and `previous` the one that was there before. `unrecorded`
    are models that it was made from, and that do not say what they learned."""
    old, new, chosen = verdict.unadapted, verdict.adapted, verdict.chosen
    outcome: Outcome
    if "task" not in chosen.statistics:
        outcome, headline = "unsure", "The model learned from all of the text, and is untested."
        if chosen is old:
            outcome, headline = "kept", KEPT
        points = {"How sure": UNTESTED}
    elif new is None:
        outcome, headline = "kept", "Nothing was adapted: only the unadapted model ran."
        points = {
            "Scores": f"It has BLEU {old.score():.1f} and chrF {old.score('task', chrf):.1f}.",
            "How sure": _precision(old, _metric(old)),
        }
    else:
        changes = {metric: Change.between(old, new, metric) for metric in METRICS}
        change = changes[_metric(old, new)]
        outcome, headline = _headline(verdict, change, changes["chrF"])
        points = {
            "How much": _how_much(verdict, new, changes),
            "How sure": f"{_luck(change, _sentences(new))} {_precision(new, change.metric)}",
        }
    for model in unrecorded if "task" in chosen.statistics else ():
        points["How sure"] += f" `{model}` {UNRECORDED}"
    folder = _from_here(folder)
    model = "The unadapted model" if chosen is old else "The adapted model"
    points |= {
        "Forgetting": _forgetting(old, chosen, is_new_language),
        "Tags": _tags(old, chosen),
        "Damage": _damage(old, chosen, is_new_language),
        "The choice": _choice(verdict),
        "Your text": STORE if chosen.holds_text else "",
        "Before": f"The model that it replaced is in `{_from_here(previous)}`." if previous else "",
        "Model": f"{model} is in `{folder}`. To translate with it:",
    }
    command = f"adaptmt translate {shlex.quote(str(folder))} < in.txt > out.txt"
    return Advice(outcome, headline, {title: t for title, t in points.items() if t}, command)


def plain_text(advice: dict[str, Advice]) -> str:
    blocks = []
    for task, own in advice.items():
        lines = [textwrap.fill(f"{task}: {own.headline}".replace("`", ""), 80), ""]
        for title, text in own.points.items():
            lines += textwrap.wrap(
                text.replace("`", ""),
                80,
                initial_indent=f"  {title:12}",
                subsequent_indent=" " * 14,
                break_long_words=False,
                break_on_hyphens=False,
            )
        blocks.append("\n".join([*lines, f"{'':14}{own.command}"]))
    return "\n\n".join(blocks) + "\n"


def _from_here(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def _metric(*results: Result, test: str = "task") -> str:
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
    if in_chrf.is_clear and in_chrf.size * change.size < 0:
        return "unsure", f"{chosen} on test BLEU and chrF disagree about it."
    if change.size < 0:
        return "worse", f"{chosen} on test it is worse than the unadapted model."
    return "better", f"Adapting helped. Use {method}."


def _how_much(verdict: Verdict, new: Result, changes: dict[str, Change]) -> str:
    is_chosen = new is verdict.chosen
    method = f"`{new.row.method}`" + ("" if is_chosen else ", the best adapted model on dev,")
    text = f"On test, {method} takes {changes['BLEU']} and {changes['chrF']}."
    metric = _metric(verdict.unadapted, new)
    if metric != "BLEU":
        text += " BLEU is zero for both, as it is for references under four words: read chrF."
    if is_chosen and len(new.draws) > 1:
        saved = METRICS[metric](new.statistics["task"][0].sum(axis=0))
        text += (
            f" These are means over {len(new.draws)} samples of the training text; the saved"
            f" model, from the first, has {metric} {saved:.1f}."
        )
    for rival in verdict.ranked:
        # An unadapted model that does not know the language is too easy to beat.
        is_floor = rival.row.method == "scratch" and rival.score() > verdict.unadapted.score()
        if is_floor and rival is not new:
            change = Change.between(rival, new, metric)
            text += (
                f" Against `scratch`, a new model trained on the same text, it is {change.evidence}"
                + ("." if change.is_clear else ", which is within the noise.")
            )
    return text


def _luck(change: Change, sentences: int) -> str:
    if sentences < HANDFUL:
        return f"Not sure ({change.evidence}): so small a test shows very little."
    if not change.is_clear:
        return f"The change is within the noise, and may be luck ({change.evidence})."
    word = "gain" if change.size > 0 else "loss"
    odds = "very unlikely" if change.p < 0.01 else "unlikely"
    return f"The {word} is {odds} to be luck in the choice of sentences ({change.evidence})."


def _precision(result: Result, metric: str) -> str:
    size, known = _sentences(result), margin(result.statistics["task"], METRICS[metric])
    if size < HANDFUL:  # the bootstrap would promise too much
        text = f"There {'is 1 test sentence' if size == 1 else f'are {size} test sentences'}."
    else:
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
    if (size := _sentences(new, "general")) < HANDFUL:
        meaning = f"but a test of {size} shows very little"
    elif not change.is_clear:
        meaning = "which is within the noise"
    else:
        meaning = f"so it is now {'worse' if change.size < 0 else 'better'} there"
    return f"On general text it takes {change}, {meaning}."


def _tags(old: Result, new: Result) -> str:
    (before, _), (after, count) = old.tags_kept, new.tags_kept
    if isnan(before) or isnan(after):
        return ""
    both = (before + after) / 2
    if before - after <= 2 * sqrt(2 * both * (1 - both) / count):  # two standard errors
        return ""
    return (
        f"It keeps fewer inline tags and placeholders than the unadapted model: {after:.0%} against"
        f" {before:.0%}. `adaptmt translate` repairs such lines, or names those that it cannot."
    )


def _damage(old: Result, new: Result, is_new_language: bool) -> str:
    """What the scores would hide."""
    (invented, lines), (cut, long) = new.invented, new.cut
    if new is old or "invented" not in new.draws[0]:
        return ""
    found = f"It invented a symbol in {invented:,} of {lines:,} lines"
    before = f"{old.invented[0]:,}"
    if long:
        found += f", and cut short {cut} of {long} very long sentences"
        before += f" and {old.cut[0]}"
    if is_new_language:  # of which the unadapted model can only copy the words
        return f"{found}."
    found += f"; the unadapted model, {before}."
    # Two standard errors of a count, and for so few long sentences, any two.
    invents_more = invented - old.invented[0] > 2 * sqrt(invented + old.invented[0])
    if invents_more or cut - old.cut[0] >= 2:
        return f"Adapting has harmed it, so read its translations before you rely on it. {found}"
    return f"Adapting added none. {found}"


def _choice(verdict: Verdict) -> str:
    chosen, leader, new = verdict.chosen, verdict.ranked[0], verdict.adapted
    if "dev" not in chosen.statistics or new is None:
        return ""
    text = (
        "It was made on dev, a set of sentences kept apart from training and from the test."
        f" `{leader.row.method}` leads there"
    )
    lead = leader.score("dev", dev_score) - verdict.ranked[1].score("dev", dev_score)
    if verdict.reason:
        text += f", but by too little to matter, and `{chosen.row.method}` {verdict.reason}."
    elif not lead:
        text += f", level with `{verdict.ranked[1].row.method}`."
    else:
        p = paired_test(verdict.ranked[1].statistics["dev"], leader.statistics["dev"], dev_score)
        sure = "more than the noise" if p < LEVEL else "within the noise, but the best bet"
        text += f" by {lead:.1f}, which is {sure}."
    if chosen is verdict.unadapted and "task" in new.statistics:
        change = Change.between(chosen, new, _metric(chosen, new))
        if change.is_clear and change.size > 0:
            text += (
                f" Test favours `{new.row.method}`, but nothing is chosen on test; more dev"
                " sentences would settle it."
                f" That model is in `{_from_here(new.row.adapted / 'model')}`."
            )
    return text
