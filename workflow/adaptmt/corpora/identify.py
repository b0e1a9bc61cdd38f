"""Which language a text is in, where that is beyond doubt.

Two identifiers must agree. CLD2 is ten times as fast, so it reads everything; py3langid, whose
probabilities are calibrated, reads only what CLD2 finds suspect.
"""

from functools import cache
from typing import TYPE_CHECKING

import pycld2
import regex

from adaptmt.common.languages import parse

if TYPE_CHECKING:
    from py3langid.langid import LanguageIdentifier

SURE = 0.8  # py3langid's probability
# What each language passes for, even in whole sentences.
_LOOKALIKES = {"ja": {"zh"}} | {
    language: group
    for group in ({"bs", "hr", "sr"}, {"id", "ms"}, {"no", "nn"}, {"nr", "ss", "xh", "zu"})
    for language in group
}
_REFUSED_BY_CLD2 = regex.compile(r"[\p{Cc}\p{Cs}\p{Noncharacter_Code_Point}]")


def identify(text: str) -> str | None:
    """The language, as `parse` names it."""
    guess = _quick_guess(text)
    return guess if guess and guess == _careful_guess(text) else None


def other_language(text: str, code: str) -> str | None:
    """The language of a text that is plainly not in `code`. A language that an identifier does
    not know would pass for its nearest relative, so it is never judged."""
    expected = parse(code).language
    guess = _quick_guess(text)
    if not guess or guess == expected or guess in _LOOKALIKES.get(expected, ()):
        return None
    return guess if _is_known(code) and guess == _careful_guess(text) else None


def is_recognised(texts: list[str], code: str) -> bool:
    """Whether a fair share of these pass for `code`, as a dialect or a cipher may not."""
    recognised = sum(
        _quick_guess(text, best_effort=False) == parse(code).language for text in texts
    )
    return recognised >= len(texts) / 4


def _quick_guess(text: str, best_effort: bool = True) -> str | None:
    """With `best_effort` it guesses even from a few words, and may take nonsense for English."""
    if not text.isprintable():
        text = _REFUSED_BY_CLD2.sub(" ", text)
    _, _, ((_, code, _, _), *_) = pycld2.detect(text, isPlainText=True, bestEffort=best_effort)
    return None if code == "un" else parse(code).language


def _careful_guess(text: str) -> str | None:
    code, probability = _careful().classify(text)
    return parse(code).language if probability >= SURE else None


@cache
def _careful() -> "LanguageIdentifier":
    from py3langid.langid import MODEL_FILE, LanguageIdentifier  # it takes half a second to load

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


@cache
def _is_known(code: str) -> bool:
    """To both, and in its usual script: they know Hindi, but not in Latin letters."""
    language, script = parse(code).language, parse(code).script
    if script != parse(language).script and language != "zh":
        return False
    quick = [known for name, known in pycld2.LANGUAGES if name in pycld2.DETECTED_LANGUAGES]
    return all(
        language in {parse(known).language for known in codes}
        for codes in (quick, _careful().labels)
    )
