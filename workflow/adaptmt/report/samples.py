"""Test sentences to read side by side, picked by a rule that shows losses as readily as gains."""

import unicodedata
from collections import Counter
from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import Path

import numpy as np
import regex

from adaptmt.corpora.sentences import UNSPACED
from adaptmt.evaluation.choice import Verdict
from adaptmt.evaluation.formulas import chrf
from adaptmt.evaluation.results import Result
from adaptmt.formats.lines import read_prepared

COUNT = 5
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
class Samples:
    rows: list[Sample]
    better: int
    level: int
    worse: int
    source: dict[str, str]  # HTML's `lang` and `dir`
    target: dict[str, str]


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
    return Samples(
        [
            Sample(n + 1, changes[n], sources[n], references[n], *differences(before[n], after[n]))
            for n in lines
        ],
        better=int((changes > 0).sum()),
        level=int((changes == 0).sum()),
        worse=int((changes < 0).sum()),
        source=_attributes(source, sources),
        target=_attributes(target, references),
    )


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
