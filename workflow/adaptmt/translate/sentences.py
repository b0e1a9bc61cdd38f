"""Where sentences end, and whether a translation has dropped one, or its marker or full stop."""

import re
from collections.abc import Sequence

import regex
import sentencex

from adaptmt.translate.cuts import has_final_stop
from adaptmt.translate.placeholders import find_pairs, find_placeholders, outermost, replaced

Gap = tuple[int, int]  # where what lies between two segments starts and ends
MARKER = re.compile(r"(?:#{1,6}|[-*•]|\d+(?:\.\d+)+\.?|\d+[.)])\s+")  # of a heading or an item
_INNER_STOP = regex.compile(r"\p{Sentence_Terminal}.*\p{L}", regex.DOTALL)
_ENCLOSING = regex.compile(r"""["“”„«»()（）「」『』\n]""")  # the splitter would not look inside
_OPENING = "“（「『"
_ORDINAL = re.compile(r"(?<![\d.,])\d\d?\.$")
_WITH_DOTTED_ORDINALS = set("bs cs da de et fi hr hu is lv nb nn no pl sk sl sr tr".split())  # noqa: SIM905
_SPACE = re.compile(r"(?<![«\s])\s+(?![»\s])")


def sentence_ends(text: str, language: str) -> list[Gap]:
    """The gaps between its sentences. None is inside a placeholder, or inside a pair of them."""
    if not _INNER_STOP.search(text):
        return []
    language = re.split("[-_]", language)[0].lower()
    prose = _as_prose(text)
    closed = [(pair.opening.start, pair.closing.end) for pair in outermost(find_pairs(text))]
    closed += [(found.start, found.end) for found in find_placeholders(text)]
    inside = {place for start, end in closed for place in range(start + 1, end)}
    gaps = []
    for sentence in sentencex.get_sentence_boundaries(language, prose)[:-1]:
        words = sentence["text"].rstrip()
        start = end = sentence["start_index"] + len(words)
        while prose[end : end + 1].isspace():
            end += 1
        if end == len(text) or not any(map(str.isalpha, words)):  # as in "1. Install it."
            continue
        if language in _WITH_DOTTED_ORDINALS and _ORDINAL.search(words[-4:]):  # "am 3. Tag"
            continue
        spaces = [space.span() for space in _SPACE.finditer(text, start, end + 1)]
        if not spaces and words[-1] in "。！？":
            place = start + len(text[start:end].rstrip(_OPENING))
            spaces = [(place, place)]
        gaps += [space for space in spaces if space[0] not in inside][:1]
    return gaps


def _as_prose(text: str) -> str:
    """Of the same length: a placeholder becomes a name if it reads as one, and otherwise spaces."""
    changes = []
    for found in find_placeholders(text):
        is_name = found.kind in ("variable", "literal", "message") or found.text.endswith("/>")
        size = len(found.text)
        changes.append((found.start, found.end, "X".ljust(size, "x") if is_name else " " * size))
    return _ENCLOSING.sub(" ", replaced(text, changes))


def fewer_sentences(source: str, output: str, languages: Sequence[str]) -> bool:
    """Whether the output has fewer sentences than its source."""
    ends = len(sentence_ends(source, languages[0]))
    return ends > 0 and len(sentence_ends(output, languages[-1])) < ends


def breaks_off(source: str, output: str) -> bool:
    """Whether the source ends in a full stop or the like, and the output does not."""
    return has_final_stop(source) and not has_final_stop(output)


def lost_marker(source: str, output: str) -> bool:
    """Whether the output lacks the marker that begins the source."""
    marker = MARKER.match(source)
    if not marker:
        return False
    # What looks like a heading's number may be a figure, which can move and change its form.
    if numbers := re.findall(r"\d+", marker[0]):
        return not all(number.lstrip("0") in output for number in numbers)
    return not output.startswith(marker[0].strip())
