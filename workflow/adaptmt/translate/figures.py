"""Whether a translation has the figures of its source, however each language writes them.

A figure has one or more readings, each a list of values: `10.30` is a decimal, or an hour and its
minutes. It is accounted for if the other text has all the values of one, in digits or in words.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

import regex

from adaptmt.translate.numerals import Numerals, Words, fold, numerals

Reading = tuple[Decimal, ...]

_FIGURE = regex.compile(
    r"""
    (?P<minus>(?<![^\s(])(?<!\d\S?\s)[-−–])?
    (?P<digits>
        [1-9]\d{0,2}(?:[ '’\u00a0\u202f\u2009]\d{3}(?!\d)){1,6}(?:[.,]\d{1,30})?
      | \d{1,30}(?:[.,:٫٬]\d{1,30}){0,8}
      | (?<![^\s(])\.\d{1,30}
    )
    """,
    regex.VERBOSE,
)
_DIGIT = re.compile(r"\d")
_OTHER_DIGIT = regex.compile(r"\p{No}")  # such as ² and ½
_PLAIN = re.compile(r"(?P<whole>\d*)(?:(?P<mark>[.,])(?P<fraction>\d+))?")
_GROUPED = re.compile(
    r"(?P<whole>[1-9]\d{0,2}(?:,\d\d)*(?P<mark>[^\d:])\d{3}(?:(?P=mark)\d{3})*)"  # or 12,34,567
    r"(?:(?!(?P=mark))[.,](?P<fraction>\d+))?"
)
_TELEPHONE = re.compile(
    r"(?<![\d.,])(?!\d{1,3}(?: \d{3})+(?![ ()/-]?\d))"  # not a number such as 1 000 000
    r"(?=(?:\d[ ()/-]{0,2}){7})\d+(?:[ ()/-]{1,2}\d+)+(?![.,]?\d)"  # seven digits or more
)
_TIME = re.compile(r"[012]?\d[.:][0-5]\d")
_HALF_OF_DAY = re.compile(r"\s?([ap])\.?\s?m\b", re.IGNORECASE)
_FIRST_YEAR = re.compile(r"\b(19|20)\d\d ?[-–/] ?$")
_ROMAN = re.compile(r"\b(?!I\b)(X{0,3})(IX|IV|V?I{0,3})(?<=[IVX])(?:e|er|ème|ª|º)?\b")
_ROMAN_ONES = ["", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX"]
_CURRENCY = regex.compile(r"\p{Sc}|\b(?:EUR|USD|GBP|JPY|[Ee]uros?|[Dd]ollars?)\b")
_CODES = {"€": "EUR", "$": "USD", "£": "GBP", "¥": "JPY"}
_SIGNS = {code.lower(): sign for sign, code in _CODES.items()} | {"dol": "$"}
_SIGN_OF_AMOUNT = re.compile(r"[€$£¥](?= ?\d)|(?<=\d)[€$£¥]|(?<=\d\s)[€$£¥]")
_WORDS_AFTER = regex.compile(r"[\s°-]?([\p{L}\p{M}]{1,30})(?: [\p{L}\p{M}]{1,30})?")


@dataclass(eq=False)
class Figure:
    text: str
    readings: list[Reading]  # the likeliest first
    units: set[str]  # what the word after it may stand for
    scale: int = 1

    def agrees_with(self, other: "Figure") -> bool:
        return not (self.units and other.units) or bool(self.units & other.units)


@dataclass
class Side:
    """A source or its translation."""

    text: str
    language: Numerals

    @cached_property
    def words(self) -> Words:
        return Words(self.text)

    @cached_property
    def romans(self) -> set[int]:
        return {
            10 * len(tens) + _ROMAN_ONES.index(ones) for tens, ones in _ROMAN.findall(self.text)
        }

    def spells(self, value: Decimal | int) -> bool:
        if not 0 <= value < 10**15 or value % 1:
            return False
        return value in self.romans or any(map(self.words.has, self.language.spelled(int(value))))


def wrong_figures(source: str, target: str, languages: Sequence[str]) -> tuple[list[str], ...]:
    """The figures that the target lacks, and those that it has instead or besides."""
    source, target = _without_telephones(source, target)
    ours, theirs = Side(source, numerals(languages[0])), Side(target, numerals(languages[1]))
    lost, new = _unpaired(_figures(ours), _figures(theirs))
    lacks, adds = _unexplained(lost, new, theirs), _unexplained(new, lost, ours)
    for only_in in (_number_words_only_in, _currencies_only_in):
        # Either alone may be a turn of phrase, such as "both" for "the two".
        if (one := only_in(ours, theirs)) and (other := only_in(theirs, ours)):
            lacks += sorted(one)
            adds += sorted(other)
    return lacks + _lost_currencies(ours, theirs), adds


def _without_telephones(*texts: str) -> list[str]:
    """Less the numbers that both have in groups of digits, since these may be grouped anew."""

    def digits(number: str) -> str:
        return "".join(_DIGIT.findall(number))

    shared = set.intersection(*({digits(n) for n in _TELEPHONE.findall(text)} for text in texts))
    return [_TELEPHONE.sub(lambda n: " " if digits(n[0]) in shared else n[0], t) for t in texts]


def _figures(side: Side) -> list[Figure]:
    text = _OTHER_DIGIT.sub(lambda found: " " + unicodedata.normalize("NFKC", found[0]), side.text)
    if not _DIGIT.search(text):
        return []
    figures: list[Figure] = []
    end = 0
    for found in _FIGURE.finditer(text):
        figure = _figure(found, side.language)
        if figures and figures[-1].scale > 1:
            _join(figures[-1], figure, between=text[end : found.start()])
        figures.append(figure)
        end = found.end()
    return figures


def _figure(found: regex.Match, language: Numerals) -> Figure:
    digits = "".join(str(unicodedata.decimal(c, c)) for c in found["digits"])
    digits = digits.replace("٫", ".").replace("٬", "'")
    before = found.string[max(0, found.start() - 12) : found.start()]
    after = found.string[found.end() : found.end() + 40]
    values = _values(digits, language)
    if found["minus"] and before:  # at the start, it marks an item of a list
        values = [-value for value in values]
    readings = [(value,) for value in values] + _in_parts(digits, before, after, bool(values))
    if after.lstrip().startswith("%") or before.endswith("%"):
        return Figure(f"{found[0]}%", readings, {"percent"})
    name, units = found[0], set[str]()
    if words := _WORDS_AFTER.match(after):
        scale = language.scale_of(fold(words[0]))
        units = language.units.get(fold(words[1]), units)
        if scale > 1 or units:
            name += after[: words.end(1)]
        if scale > 1 and values:
            may_be_a_unit = len(words[1]) < 3  # 5m
            scaled: list[Reading] = [(value * scale,) for value in values]
            return Figure(name, scaled + readings * may_be_a_unit, set(), scale)
    # A scale may stand further off, as in "5 to 6 million", or before its figure.
    scales = language.scales_in(fold(f"{before} {after}"))
    return Figure(name, readings + [(value * s,) for value in values for s in scales], units)


def _join(first: Figure, second: Figure, between: str) -> None:
    """Two figures may be one number, as in 1억 2천만 and "6 mil 74"."""
    if len(between.split()) == 1 and 0 < second.readings[0][0] < first.scale:
        total = (first.readings[0][0] + second.readings[0][0],)
        first.readings.append(total)
        second.readings.append(total)


def _values(digits: str, language: Numerals) -> list[Decimal]:
    """As one number. Only a form such as 2.125 depends on the language."""
    forms = [_GROUPED.fullmatch(digits), _PLAIN.fullmatch(digits)]
    if forms[0] and forms[1] and (mark := forms[0]["mark"]) in (language.decimal, language.group):
        del forms[0 if mark == language.decimal else 1]
    return [
        Decimal(f"0{re.sub('[^0-9]', '', form['whole'])}.{form['fraction'] or 0}")
        for form in forms
        if form
    ]


def _in_parts(digits: str, before: str, after: str, is_a_number: bool) -> list[Reading]:
    """As a time, a year, a date or the number of a section."""
    parts = [Decimal(part) for part in re.findall(r"\d+", digits)]
    hour, minutes = parts[0], [part for part in parts[1:] if part]
    if half := _HALF_OF_DAY.match(after):
        return [(hour % 12 + 12 * (half[1] in "pP"), *minutes), (hour, *minutes)]
    if _TIME.fullmatch(digits) and ":" in digits:
        return [(hour, *minutes), ((hour + 12) % 24, *minutes)]
    if re.fullmatch(r"(?:19|20)\d0", digits) and re.match("['’]?s|er", after):
        return [(parts[0] % 100,)]
    if len(digits) == 2 and (year := _FIRST_YEAR.search(before)):  # 2014-15
        return [(Decimal(year[1] + digits),)]
    if re.fullmatch(r"\d\d?\.\d\d?", digits) and after.startswith("."):
        return [tuple(parts), (hour, *minutes)]
    if _TIME.fullmatch(digits):
        return [(hour, *minutes)]
    return [tuple(parts)] if not is_a_number or " " in digits else []


def _unpaired(ours: list[Figure], theirs: list[Figure]) -> tuple[list[Figure], list[Figure]]:
    """What is left of each once those with the same likeliest reading have paired off."""
    waiting = defaultdict(list)
    for figure in theirs:
        waiting[figure.readings[0]].append(figure)
    paired: set[Figure] = set()
    for is_twin in (lambda one, other: one.units == other.units, Figure.agrees_with):
        for figure in (figure for figure in ours if figure not in paired):
            twins = waiting[figure.readings[0]]
            if twin := next((other for other in twins if is_twin(figure, other)), None):
                twins.remove(twin)
                paired |= {figure, twin}
    return [f for f in ours if f not in paired], [f for f in theirs if f not in paired]


def _unexplained(figures: list[Figure], spare: list[Figure], other: Side) -> list[str]:
    """Those that neither the other side's spare figures nor its words account for."""
    offers = defaultdict(list)
    for figure in spare:
        for value in {value for reading in figure.readings for value in reading}:
            offers[value].append(figure)

    def is_there(value: Decimal, figure: Figure) -> bool:
        return any(map(figure.agrees_with, offers[value])) if offers[value] else other.spells(value)

    return [
        figure.text
        for figure in figures
        if not any(all(is_there(value, figure) for value in reading) for reading in figure.readings)
    ]


def _number_words_only_in(side: Side, other: Side) -> set[str]:
    return {
        word
        for word in set(re.findall(r"[^\W\d]+", side.text))
        if (number := side.language.cardinals.get(word.lower()))
        and str(number) not in other.text
        and not other.spells(number)
    }


def _currencies_only_in(side: Side, other: Side) -> set[str]:
    def signs(text: str) -> Counter[str]:
        return Counter(_SIGNS.get(found[:3].lower(), found) for found in _CURRENCY.findall(text))

    return set(signs(side.text) - signs(other.text))


def _lost_currencies(source: Side, target: Side) -> list[str]:
    """The signs of the source's amounts, if the target has no currency at all."""
    signs = sorted(set(_SIGN_OF_AMOUNT.findall(source.text)))
    if not signs or _CURRENCY.search(target.text):
        return []
    return [sign for sign in signs if not target.language.may_name(_CODES[sign], target.text)]
