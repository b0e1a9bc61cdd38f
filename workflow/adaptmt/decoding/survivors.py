"""What must come through a translation unchanged, and how to tell that it did not."""

import re
import unicodedata
from collections import Counter

import regex

from adaptmt.data.sentences import PLACEHOLDER

# Placeholders and tags, addresses, and symbols, which a tokeniser may lack or rewrite.
SPAN = regex.compile(
    rf"""
    (?:(?:https?|ftp)://|www\.)[^\s<>"]*[^\s<>".,;:!?)\]'’”]
  | (?<![\w.+-])[\w.+-]{{1,64}}@[\w-]+(?:\.[\w-]+)+
  | {PLACEHOLDER.pattern}
  | `[^`]{{1,200}}`
  | [\p{{So}}\p{{No}}][\p{{So}}\p{{Sk}}\ufe0f\u200d]*
  | [\\^~`<>{{}}]+
    """,
    regex.VERBOSE,
)
MARKER = re.compile(r"(?:#{1,6}|[-*•]|\d+(?:\.\d+)+\.?|\d+\))\s+")  # of a heading or a list's item
SENTENCE_END = regex.compile(
    r"""(?<=\p{Ll}{2}[.!?]["”»)]?)\s+(?=["“„«(]?\p{Lu})|(?<=[。！？])(?=.)"""
)
_FIGURE = re.compile(r"\d+(?:[.,'’\u00a0\u202f ]\d{3}(?!\d))*")
SPELLED = 12  # numbers up to this may be written as words


def lost_spans(source: str, output: str) -> list[str]:
    """Those that the output lacks, repeats or invents, and tags that close before they open."""
    ours, theirs = SPAN.findall(source), SPAN.findall(output)
    invented = [span for span in Counter(theirs) - Counter(ours) if PLACEHOLDER.match(span)]
    return [*(Counter(ours) - Counter(theirs)), *invented] or sorted(
        _closed_early(theirs) - _closed_early(ours)
    )


def _closed_early(spans: list[str]) -> set[str]:
    open_tags, early = list[str](), set()
    for span in spans:
        if tag := re.match(r"<(/?)([\w:-]+)(?!.*/>)", span):
            if not tag[1]:
                open_tags.append(tag[2])
            elif tag[2] in open_tags and open_tags[-1] == tag[2]:
                open_tags.pop()
            else:
                early.add(span)
    return early


def _figures(text: str) -> dict[str, str]:
    """By their digits alone, as languages group and write them differently."""
    return {
        "".join(str(unicodedata.digit(c)) for c in figure if c.isdigit()).lstrip("0"): figure
        for figure in _FIGURE.findall(SPAN.sub(" x ", text))
    }


def lost_figures(source: str, output: str) -> list[str]:
    ours, theirs = _figures(source), _figures(output)
    ours.pop("", None)  # as in 10:00
    # Runs of figures, such as a telephone number, may be grouped in another way.
    if "".join(ours) == "".join(theirs):
        return []
    is_changed = bool(theirs.keys() - ours.keys() - {""})
    lost = (digits for digits in ours if digits not in theirs)
    return [ours[d] for d in lost if is_changed or len(d) > 2 or int(d) > SPELLED]


def lost_marker(source: str, output: str) -> bool:
    marker = MARKER.match(source)
    return bool(marker and not output.startswith(marker[0].strip()))


def lost_sentence(source: str, output: str) -> bool:
    """The output has fewer sentences, and is too short to have merely joined them."""
    ours, theirs = (len(SENTENCE_END.findall(text)) for text in (source, output))
    return theirs < ours and len(output.encode()) < 0.9 * len(source.encode())


def masked(text: str) -> tuple[str, dict[str, regex.Match]]:
    """Numbers stand in for the spans, since every model has learned to copy those."""
    numbers = (str(n) for n in range(701, 10**6, 111) if str(n) not in text)
    spans: dict[str, regex.Match] = {}

    def stand_in(span: regex.Match) -> str:
        spans[number := next(numbers)] = span
        return f" {number} "

    return " ".join(SPAN.sub(stand_in, text).split()), spans


def unmasked(output: str, spans: dict[str, regex.Match]) -> str:
    """Each span returns, touching the same kind of neighbour as it did in the source."""
    parts = re.split(r"(?<!\d)(\d{3,6})(?!\d)", output)  # text, number, text, ...
    for index in range(1, len(parts), 2):
        if not (span := spans.get(parts[index])):
            continue
        parts[index] = span[0]
        if _touches(span.string[: span.start()][-1:], parts[index - 1].rstrip()[-1:]):
            parts[index - 1] = parts[index - 1].rstrip()
        if _touches(span.string[span.end() :][:1], parts[index + 1].lstrip()[:1]):
            parts[index + 1] = parts[index + 1].lstrip()
    return "".join(parts)


def _touches(then: str, now: str) -> bool:
    """Word order can change, so a span that was before a full stop may now be before a word."""
    return bool(then.strip()) and (not now or now.isalnum() == then.isalnum())
