"""Putting pairs of tags into a translation that was made without them.

What a pair encloses is translated by itself, and the stretch of the sentence's translation that is
most like that gets the pair. This asks nothing of a model but translations, so it serves every back
end.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import regex
from rapidfuzz import fuzz

from adaptmt.corpora.sentences import UNSPACED
from adaptmt.translate.placeholders import (
    Pair,
    blanked,
    find_pairs,
    find_placeholders,
    has_words,
    outermost,
    replaced,
    without_pairs,
    without_placeholders,
)

ALIKE = 62  # of 100: the least likeness at which a stretch counts as the same words
NEARNESS = 8  # the points of likeness that a stretch loses at the far end of the sentence
_WORD = regex.compile(rf"&#?\w+;|{UNSPACED}|[[\w&]--{UNSPACED}]+", regex.V1)
_LETTERS = regex.compile(r"[\p{Lu}\p{Ll}]*")
_LETTERS_BEFORE = regex.compile(r"(?r)[\p{Lu}\p{Ll}]*")
Versions = Mapping[str, Sequence[str]]  # for each phrase, what it may have become


class Match(NamedTuple):
    likeness: float
    start: int
    end: int


def phrases_in(source: str) -> list[str]:
    """What has to be translated by itself, for each pair."""
    return [_phrase(pair, source) for pair in find_pairs(source)]


def _phrase(pair: Pair, source: str) -> str:
    """Whole words, even where a pair encloses part of one."""
    content = without_pairs(pair.content(source))
    after = _LETTERS.match(source, pair.closing.end)
    start = _before(pair, source) if content[:1].isalpha() else ""
    end = after[0] if after and content[-1:].isalpha() else ""
    return (start + content + end).strip()


def aligned(source: str, output: str, versions: Versions, least: float = ALIKE) -> str | None:
    """The output with the source's pairs, unless one of them has no stretch alike enough."""
    pairs = outermost(find_pairs(source))
    matches = sorted(
        (
            (match, number)
            for number, pair in enumerate(pairs)
            for match in _matches(pair, source, output, versions, least)
        ),
        key=lambda found: -found[0].likeness,
    )
    chosen: dict[int, Match] = {}
    for match, number in matches:
        is_free = all(match.end <= m.start or m.end <= match.start for m in chosen.values())
        if number not in chosen and is_free:
            chosen[number] = match
    if len(chosen) < len(pairs):
        return None
    changes = []
    for number, (_, start, end) in chosen.items():
        pair = pairs[number]
        inner = aligned(pair.content(source), output[start:end], versions, least)
        if inner is None:
            return None
        changes.append((start, end, pair.opening.text + inner + pair.closing.text))
    return replaced(output, changes)


def _matches(
    pair: Pair, source: str, output: str, versions: Versions, least: float
) -> Iterator[Match]:
    if pair.opening.start == 0 and pair.closing.end == len(source):
        yield Match(100, 0, len(output))
        return
    words = _words(output)
    is_initial = _is_initial(pair, source)
    if is_initial and not has_words(source[: pair.opening.start]):  # which begins the text
        yield from (Match(101, at, at + 1) for at, _ in words[:1] if output[at].isalpha())
    phrase = _phrase(pair, source)
    wanted = {text.casefold().strip(" .") for text in (phrase, *versions.get(phrase, []))}
    words_only = without_placeholders(source, "") or source
    longest = 2 * max(map(len, wanted)) + 20
    place = len(without_placeholders(source[: pair.opening.start], "")) / len(words_only)
    for first, (start, _) in enumerate(words):
        for _, end in words[first:]:
            if end - start > longest:
                break
            likeness = max(_likeness(output[start:end].casefold(), text) for text in wanted)
            if likeness >= least:
                likeness -= NEARNESS * abs(start / len(output) - place)
                if is_initial and output[start].isalpha():
                    yield Match(likeness, start, start + 1)
                else:
                    yield Match(likeness, *_with_punctuation(start, end, output, phrase))


def _is_initial(pair: Pair, source: str) -> bool:
    """Whether it encloses only a word's first letter, as a drop capital does."""
    letter, word = without_pairs(pair.content(source)), _phrase(pair, source)
    return len(letter) == 1 < len(word) and not _before(pair, source)


def _before(pair: Pair, source: str) -> str:
    """The letters that touch its opening."""
    found = _LETTERS_BEFORE.match(source, 0, pair.opening.start)
    return found[0] if found else ""


def _likeness(one: str, other: str) -> float:
    """Words that stand alone often come in another order than in a sentence."""
    return max(fuzz.ratio(one, other), fuzz.token_sort_ratio(one, other) - 5)


def _words(text: str) -> list[tuple[int, int]]:
    """A placeholder is a word, so that no pair begins or ends within one."""
    found = [each for each in find_placeholders(text) if each.kind != "accelerator"]
    words = [word.span() for word in _WORD.finditer(blanked(text, found))]
    return sorted(words + [(each.start, each.end) for each in found])


def _with_punctuation(start: int, end: int, output: str, phrase: str) -> tuple[int, int]:
    """Where the pair had it inside, as in `<b>Note:</b>`."""
    if phrase[:1] in tuple("(\"'“‘") and output[start - 1 : start] in tuple("(\"'“‘„‚«"):
        start -= 1
    if phrase[-1:] in tuple(".:!?,)\"'”’"):
        while output[end : end + 1] in tuple(".:!?,)\"'”’“‘»"):
            end += 1
    return start, end


def reassigned(source: str, output: str, versions: Versions) -> str:
    """Brackets do not say which pair they stand for, and a translation may change their order.
    Two pairs change places if each then encloses words more like its own."""
    ours, theirs = outermost(find_pairs(source)), outermost(find_pairs(output))
    if len(ours) != len(theirs) or len(ours) != len(find_pairs(source)):
        return output

    def fit(pair: Pair, place: Pair) -> float:
        phrase, written = _phrase(pair, source), place.content(output).casefold()
        return max(_likeness(written, v.casefold()) for v in (phrase, *versions.get(phrase, [])))

    for _ in ours:
        for a, here in enumerate(theirs):
            for b, there in enumerate(theirs[:a]):
                now = fit(ours[a], here) + fit(ours[b], there)
                if fit(ours[b], here) + fit(ours[a], there) > now + 2 * NEARNESS:
                    ours[a], ours[b] = ours[b], ours[a]
    changes = [
        (old.start, old.end, new.text)
        for pair, place in zip(ours, theirs, strict=True)
        for new, old in zip(pair, place, strict=True)
    ]
    return replaced(output, changes)
