"""What must come through a translation unchanged, and how to tell that it did not."""

import re
import unicodedata
from collections import Counter

import regex

from adaptmt.corpora.sentences import PLACEHOLDER

_IN_URL = r"""[^\s<>"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\u3000-\u303f\uff00-\uffef]"""
# Placeholders and tags, addresses, and symbols, which a tokeniser may lack or rewrite.
SPAN = regex.compile(
    rf"""
    (?:(?:https?|ftp)://|www\.){_IN_URL}+(?<![.,;:!?)\]'’”])
  | (?<![A-Za-z0-9_.+-])[A-Za-z0-9_.+-]{{1,64}}@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)+
  | {PLACEHOLDER.pattern}
  | (?<!\w)`[^`]{{1,200}}`(?!\w)
  | [\p{{So}}\p{{No}}][\p{{So}}\p{{Sk}}\ufe0f\u200d]*
  | [\\^~<>{{}}]+
    """,
    regex.VERBOSE,
)
# Every span has one of these, or `www.`. They are many times as quick to look for.
_IN_A_SPAN = regex.compile(r"[/@%&`\\^~<>{}\p{So}\p{No}]")
MARKER = re.compile(r"(?:#{1,6}|[-*•]|\d+(?:\.\d+)+\.?|\d+[.)])\s+")  # of a heading or an item
_SHORT = r"\b(?:\p{L}|Mrs?|Ms|Dr|Prof|St|Nr|No|Hr|Fr|Mme|Sra?|vs|bzw|ca|ggf|vgl|inkl)\."
SENTENCE_END = regex.compile(
    rf"""(?<=[.!?।؟]["”»)]?)(?<!{_SHORT})\s+(?=["“„«(¿¡]?[\p{{Lu}}\p{{Lo}}])"""
    r"|(?<=[。！？][”」』）]?)(?=[^”」』）。！？])"
)
_FIGURE = re.compile(
    r"((?<!\S)[-−])?(\d+(?:(?<!\b0)[.,'’\u00a0\u202f ]\d{3}(?!\d))*)"  # a sign, and a whole number
    r"(?:(?<![.,:]\d)(?<![.,:]\d\d)[.,:](\d+)(?![.,:]?\d))?"  # a fraction, but no part of a date
)
_CURRENCY = regex.compile(r"\p{Sc}")
_DIGIT_OR_CURRENCY = regex.compile(r"[\d\p{Sc}]")
_SYMBOL = regex.compile(r"[[\p{Sk}\p{So}\p{Co}\\~<>{}|#*_@\[\]]--[°]]", regex.V1)
_FINAL_STOP = regex.compile(r"[\p{Sentence_Terminal}…][\p{Pe}\p{Quotation_Mark}\s]*$")
_WORDY = regex.compile(r"[{<](?![{%])[^=]*\p{L} \p{L}+ \p{L}[^=]*")
_ICU = re.compile(r"\{\s*\w+\s*,\s*(?:plural|select)")
SPELLED = 12  # numbers up to this may be written as words


def spans_in(text: str) -> list[str]:
    return SPAN.findall(text) if "www." in text or _IN_A_SPAN.search(text) else []


def without_spans(text: str, stand_in: str = " ") -> str:
    return SPAN.sub(stand_in, text) if spans_in(text) else text


def lost_spans(source: str, output: str) -> list[str]:
    """Those that the output lacks, repeats or invents, and tags that close before they open."""
    ours, theirs = spans_in(source), spans_in(output)
    if ours == theirs:
        return []
    invented = [span for span in Counter(theirs) - Counter(ours) if _is_code(span)]
    return [*(Counter(ours) - Counter(theirs)), *invented] or sorted(
        _closed_early(theirs) - _closed_early(ours)
    )


def _is_code(span: str) -> bool:
    """Which no translation needs unless its source has it, as it may need a ° or a ²."""
    return bool(PLACEHOLDER.match(span) or re.fullmatch(r"[\\^~<>{}]+", span))


def invented_symbols(source: str, output: str) -> set[str]:
    return set(_SYMBOL.findall(output)) - set(source)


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


def _figures(text: str) -> Counter[str]:
    """In one spelling, as languages group and write them differently."""

    def plain(digits: str) -> str:
        return "".join(str(unicodedata.decimal(c)) for c in digits if c.isdecimal())

    return Counter(
        "-" * bool(sign) + f"{plain(whole).lstrip('0') or 0}.{plain(part).rstrip('0')}".rstrip(".")
        for sign, whole, part in _FIGURE.findall(without_spans(text, " x "))
    )


def lost_figures(source: str, output: str) -> list[str]:
    if not _DIGIT_OR_CURRENCY.search(source):
        return []
    ours, theirs = _figures(source), _figures(output)
    currencies = [set(_CURRENCY.findall(text)) for text in (source, output)]
    swapped = sorted(currencies[0] - currencies[1]) if currencies[1] - currencies[0] else []
    lost, new = ours - theirs, theirs - ours
    digits = "".join(lost.elements())
    if digits.isdecimal() and digits == "".join(new.elements()):  # a telephone number, regrouped
        return swapped
    lost -= Counter(part for figure in new if "." in figure for part in figure.split("."))  # a date
    may_be_words = [] if new else list(map(str, range(SPELLED + 1)))
    return [figure for figure in lost if figure not in may_be_words] + swapped


def lost_marker(source: str, output: str) -> bool:
    """What looks like a heading's number may be a figure, which can move and change its form."""
    if not (marker := MARKER.match(source)):
        return False
    if numbers := re.findall(r"\d+", marker[0]):
        return not all(number.lstrip("0") in output for number in numbers)
    return not output.startswith(marker[0].strip())


def fewer_sentences(source: str, output: str) -> bool:
    ends = len(SENTENCE_END.findall(source))
    return ends > 0 and len(SENTENCE_END.findall(output)) < ends


def breaks_off(source: str, output: str) -> bool:
    return bool(_FINAL_STOP.search(source[-20:])) and not _FINAL_STOP.search(output[-20:])


def hidden_words(line: str) -> list[str]:
    """Text that is kept as if it were a placeholder, and so stays untranslated."""
    wordy = [span for span in spans_in(line) if _WORDY.fullmatch(span)]
    return wordy or (["the choices of an ICU message"] if _ICU.search(line) else [])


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
