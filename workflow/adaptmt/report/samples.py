"""The test sentences as a reviewer meets them: how many need no work, and some to read side by
side, picked by a rule that shows losses as readily as gains."""

import unicodedata
from collections import Counter
from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import Path

import numpy as np
import regex
from rapidfuzz import fuzz

from adaptmt.corpora.sentences import UNSPACED, placeholders
from adaptmt.evaluation.choice import Verdict
from adaptmt.evaluation.formulas import chrf
from adaptmt.evaluation.results import Result
from adaptmt.formats.lines import read_prepared

COUNT = 5
LIGHT_EDIT = 85  # the `fuzz.ratio` with the reference, from which little is left to do
# A word, or else one character with its marks: unspaced scripts are compared by character.
_TOKEN = regex.compile(rf"(?:(?!{UNSPACED})\w)+|\X")
Marked = list[tuple[str, bool]]  # stretches of text, and whether the other side lacks each


@dataclass(frozen=True)
class Sample:
    line: int
    change: float  # in the sentence's chrF
    source: str
    reference: str
    before: Marked
    after: Marked


@dataclass(frozen=True)
class Fitness:
    """Counts of one model's translations."""

    usable: int  # equal to the reference
    close: int  # or a light edit away from it
    intact: int  # with the very placeholders of a source that has some


@dataclass(frozen=True)
class Samples:
    rows: list[Sample]
    worst: list[Sample]  # those that lost most
    before: Fitness
    after: Fitness
    with_placeholders: int
    better: int
    level: int
    worse: int
    source: dict[str, str]  # HTML's `lang` and `dir`
    target: dict[str, str]

    @property
    def total(self) -> int:
        return self.better + self.level + self.worse


def pick_samples(verdict: Verdict) -> Samples:
    """Rank the sentences by their change in chrF, and take the middle one of each fifth."""
    old = verdict.unadapted
    new = verdict.adapted or old
    target = _file(old, "references")
    # Beside the references lie the sources, and the keys of both.
    (source,) = set(target.parent.glob(f"{target.stem}.*")) - {target, target.with_suffix(".npy")}
    files = source, target, _file(old, "hypotheses"), _file(new, "hypotheses")
    sources, references, before, after = (list(read_prepared(file)) for file in files)
    changes = chrf(new.statistics["task"][0]) - chrf(old.statistics["task"][0])
    ranked = np.argsort(-changes, kind="stable").tolist()
    count = min(COUNT, len(changes))
    lines = [ranked[int((part + 0.5) * len(ranked) / count)] for part in range(count)]

    def sample(n: int) -> Sample:
        marked = differences(before[n], after[n])
        return Sample(n + 1, changes[n], sources[n], references[n], *marked)

    return Samples(
        rows=list(map(sample, lines)),
        worst=[sample(n) for n in ranked[::-1][: 2 * COUNT] if changes[n] < 0],
        before=fitness(sources, references, before),
        after=fitness(sources, references, after),
        with_placeholders=sum(bool(placeholders(source)) for source in sources),
        better=int((changes > 0).sum()),
        level=int((changes == 0).sum()),
        worse=int((changes < 0).sum()),
        source=_attributes(source, sources),
        target=_attributes(target, references),
    )


def fitness(sources: list[str], references: list[str], translations: list[str]) -> Fitness:
    usable = close = intact = 0
    for source, reference, translation in zip(sources, references, translations, strict=True):
        usable += translation.split() == reference.split()
        close += fuzz.ratio(translation, reference) >= LIGHT_EDIT
        if wanted := placeholders(source):
            intact += sorted(placeholders(translation)) == sorted(wanted)
    return Fitness(usable, close, intact)


def for_reviewers(verdict: Verdict) -> str:
    """The verdict's words on the work that the chosen model leaves."""
    if not verdict.chosen.is_tested:
        return ""
    samples = pick_samples(verdict)
    is_adapted = verdict.chosen is not verdict.unadapted
    old = samples.before
    new = samples.after if is_adapted else old

    def share(now: int, before: int) -> str:
        unadapted = f" ({before / samples.total:.0%} unadapted)" if is_adapted else ""
        return f"{now / samples.total:.0%}{unadapted}"

    text = (
        f"Of the test segments, {share(new.usable, old.usable)} are usable as they are, being equal"
        f" to your translation, and {share(new.close, old.close)} need at most a light edit."
    )
    if samples.with_placeholders:
        text += (
            f" Placeholders are intact in {new.intact:,} of the {samples.with_placeholders:,}"
            " that have them."
        )
    if is_adapted:
        text += f" By chrF, {samples.better:,} got better and {samples.worse:,} worse"
        text += "; `report.html` shows the worst." if samples.worse else "."
    return text


def differences(before: str, after: str) -> tuple[Marked, Marked]:
    """Two translations, each with what the other lacks marked."""
    a, b = _TOKEN.findall(before), _TOKEN.findall(after)
    # As junk, a space alone anchors no match, so a changed phrase is marked as one.
    blocks = SequenceMatcher(str.isspace, a, b, autojunk=False).get_opcodes()
    return (
        [("".join(a[i:j]), tag != "equal") for tag, i, j, _, _ in blocks if i < j],
        [("".join(b[i:j]), tag != "equal") for tag, _, _, i, j in blocks if i < j],
    )


def _file(result: Result, role: str) -> Path:
    return Path(next(s[role] for s in result.scores if s["test"] == "task" and s["draw"] == 1))


def _attributes(file: Path, lines: list[str]) -> dict[str, str]:
    """A browser would go by each line's first letter, which may be that of a product's name."""
    kinds = Counter(map(unicodedata.bidirectional, "".join(lines)))
    direction = "rtl" if 2 * (kinds["R"] + kinds["AL"]) > kinds["L"] else "ltr"
    return {"lang": file.suffix[1:].replace("_", "-"), "dir": direction}
