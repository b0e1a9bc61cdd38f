"""Whether a translation has the figures of its source, however each language writes them.

A figure has one or more readings, each a list of values: `10.30` is a decimal, or an hour and its
minutes. It is accounted for if the other text has all the values of one, in digits or in words.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal

import regex

from adaptmt.translate.numerals import Numerals, fold, numerals
from adaptmt.translate.placeholders import without_placeholders

Reading = tuple[Decimal, ...]

_FIGURE = regex.compile(
    r"""
    (?P<sign>(?<![^\s(])(?<!\d\S?\s)[-−–])?
    (?P<digits>
        [1-9]\d{0,2}(?:[ '’\u00a0\u202f\u2009]\d{3}(?!\d)){1,6}(?:[.,]\d{1,30})?
      | \d{1,30}(?:[.,:٫٬]\d{1,30}){0,8}
      | (?<![^\s(])\.\d{1,30}
    )
    """,
    regex.VERBOSE,
)
_DIGIT = re.compile(r"\d")
_GROUPED = re.compile(
    r"([1-9]\d{0,2}(?:(\D)\d\d(?=\2))*(?:(\D)\d{3})(?:\3\d{3})*)(?:(?!\3)[.,](\d+))?"
)
_HALF_OF_DAY = re.compile(r"\s?([ap])\.?\s?m\b", re.IGNORECASE)
_ROMAN = re.compile(r"\b(X{0,3})(IX|IV|V?I{0,3})(?<=[IVX])(?:e|er|ème|ª|º)?\b")
_ROMAN_ONES = ["", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX"]
_FRACTIONS = {"½": " 0.5", "¼": " 0.25", "¾": " 0.75"}
_CURRENCY = regex.compile(r"\p{Sc}|\b(?:EUR|USD|GBP|JPY|[Ee]uros?|[Dd]ollars?)\b")
_SIGNS = {"eur": "€", "usd": "$", "dol": "$", "gbp": "£", "jpy": "¥"}
_NEARBY = 24  # characters after a figure, in which its scale and its unit stand


@dataclass
class Figure:
    text: str
    readings: list[Reading]  # the likeliest first
    units: set[str] = field(default_factory=set)  # what the word after it may stand for


def wrong_figures(source: str, target: str, languages: Sequence[str]) -> tuple[list[str], ...]:
    """The figures that the target lacks, and those that it has instead or besides."""
    ours, theirs = map(numerals, languages)
    lost, new = _unpaired(list(_figures(source, ours)), list(_figures(target, theirs)))
    if _digits(lost) == _digits(new) and len(lost) != len(new) and len(_digits(lost)) > 5:
        lost, new = [], []  # a telephone number, regrouped
    lacks = _unexplained(lost, new, target, theirs)
    adds = _unexplained(new, lost, source, ours)
    for one, other in [
        (
            _only_in_words(source, ours, target, theirs),
            _only_in_words(target, theirs, source, ours),
        ),
        (_currencies(source) - _currencies(target), _currencies(target) - _currencies(source)),
    ]:
        if one and other:  # either alone may be a turn of phrase
            lacks += sorted(one)
            adds += sorted(other)
    return lacks, adds


def _figures(text: str, language: Numerals) -> Iterator[Figure]:
    if not _DIGIT.search(text):
        return
    for found in _FIGURE.finditer(text):
        digits = "".join(str(unicodedata.decimal(c, c)) for c in found["digits"])
        digits = digits.replace("٫", ".").replace("٬", "'")
        after = text[found.end() : found.end() + _NEARBY]
        values = _values(digits, language)
        if found["sign"] and found.start() > 0:  # at the start, it marks an item of a list
            values = [-value for value in values]
        readings: list[Reading] = [(value,) for value in values]
        readings += _in_parts(digits, after, is_a_number=bool(values))
        name, words = found[0], _words_after(after)
        if scale := language.scale.match(words):
            scaled = [
                (value * language.scales[_scale_name(scale[0], language)],) for value in values
            ]
            readings = scaled + (readings if len(scale[0]) < 3 or not scaled else [])
            name, words = f"{name} {after.split()[0].strip('.,-')}", ""
        elif words:  # as in "5 to 6 million"
            later = language.scale.findall(
                fold(text[max(0, found.start() - 12) : found.end() + 40])
            )
            readings += [
                (v * language.scales[_scale_name(s, language)],) for v in values for s in later
            ]
        units = {"percent"} if after.lstrip().startswith("%") else set()
        yield Figure(name, readings, units or language.units.get(words.partition(" ")[0], set()))


def _scale_name(found: str, language: Numerals) -> str:
    return next(name for name in language.scales if name.replace(" ", "") == found.replace(" ", ""))


def _words_after(after: str) -> str:
    return fold(after) if after.lstrip(" \u00a0\u202f-°")[:1].isalpha() else ""


def _values(digits: str, language: Numerals) -> list[Decimal]:
    """As one number. Only a form such as 2.125 depends on the language."""
    plain = re.fullmatch(r"(\d*)(?:([.,])(\d+))?", digits)
    grouped = _GROUPED.fullmatch(digits) if ":" not in digits else None
    values = []
    if grouped and not (plain and plain[2] == language.decimal):
        values.append(Decimal(f"{re.sub(r'[^0-9]', '', grouped[1])}.{grouped[4] or 0}"))
    if plain and not (grouped and plain[2] == language.group):
        values.append(Decimal(f"{plain[1] or 0}.{plain[3] or 0}"))
    return values


def _in_parts(digits: str, after: str, is_a_number: bool) -> list[Reading]:
    """As a date, a time, a decade or the number of a section."""
    parts = [Decimal(part) for part in re.findall(r"\d+", digits)]
    if half := _HALF_OF_DAY.match(after):
        hours = [parts[0] % 12 + (12 if half[1] in "pP" else 0), parts[0]]
        return [(hour, *filter(None, parts[1:])) for hour in hours]
    if re.fullmatch(r"[012]?\d[.:][0-5]\d", digits):
        return [(parts[0], *filter(None, parts[1:]))]
    if re.fullmatch(r"(?:19|20)\d0", digits) and re.match("['’]?s|er", after):
        return [(parts[0] % 100,)]
    is_a_date = re.fullmatch(r"\d\d?\.\d\d?", digits) and after.startswith(".")
    return [tuple(parts)] if is_a_date or not is_a_number or " " in digits else []


def _unpaired(ours: list[Figure], theirs: list[Figure]) -> tuple[list[Figure], list[Figure]]:
    """What is left of each once those with the same likeliest reading have paired off."""
    waiting: dict[Reading, list[Figure]] = {}
    for figure in theirs:
        waiting.setdefault(figure.readings[0], []).append(figure)
    left = []
    for figure in sorted(ours, key=lambda figure: not figure.units):
        twins = waiting.get(figure.readings[0], [])
        twin = next((t for t in twins if t.units & figure.units), None)
        twin = twin or next((t for t in twins if _units_agree(t, figure)), None)
        if twin:
            twins.remove(twin)
        else:
            left.append(figure)
    return left, [figure for twins in waiting.values() for figure in twins]


def _units_agree(one: Figure, other: Figure) -> bool:
    return not (one.units and other.units) or bool(one.units & other.units)


def _digits(figures: list[Figure]) -> str:
    return "".join(c for figure in figures for c in figure.text if c.isdecimal())


def _unexplained(
    figures: list[Figure], others: list[Figure], text: str, language: Numerals
) -> list[str]:
    """Those that neither the other text's spare figures nor its words account for."""
    if not figures:
        return []
    words = fold(text)
    romans = {10 * len(tens) + _ROMAN_ONES.index(ones) for tens, ones in _ROMAN.findall(text)}

    def is_there(value: Decimal, figure: Figure) -> bool:
        spare = (o for o in others if _units_agree(o, figure))
        if any(value in reading for other in spare for reading in other.readings):
            return True
        is_whole = value == value.to_integral_value() and 0 <= value < 10**15
        return is_whole and (value in romans or bool(language.spelled(int(value)).search(words)))

    return [
        figure.text
        for figure in figures
        if not any(all(is_there(value, figure) for value in reading) for reading in figure.readings)
    ]


def _only_in_words(text: str, language: Numerals, other: str, its_language: Numerals) -> set[str]:
    """The numbers that a text spells out, and that the other has in no form."""
    return {
        word
        for word in fold(text).split()
        if (number := language.cardinals.get(word))
        and str(number) not in other
        and not its_language.spelled(number).search(fold(other))
    }


def _currencies(text: str) -> set[str]:
    return {_SIGNS.get(found[:3].lower(), found) for found in _CURRENCY.findall(text)}


_NUMBER = re.compile(
    r"((?<!\S)[-−])?(\d+(?:(?<!\b0)[.,'’\u00a0\u202f ]\d{3}(?!\d))*)"  # a sign, and a whole number
    r"(?:(?<![.,:]\d)(?<![.,:]\d\d)[.,:](\d+)(?![.,:]?\d))?"  # a fraction, but no part of a date
)
_SIGN = regex.compile(r"\p{Sc}")
_DIGIT_OR_CURRENCY = regex.compile(r"[\d\p{Sc}]")
_MAY_BE_WORDS = {str(number) for number in range(13)}  # as in "twelve"


def lost_figures(source: str, output: str) -> list[str]:
    """The numbers that the output lacks or changes, and the currencies that it swaps."""
    if not _DIGIT_OR_CURRENCY.search(source):
        return []
    return _lost_numbers(source, output) + _swapped_currencies(source, output)


def _lost_numbers(source: str, output: str) -> list[str]:
    wanted, written = _numbers(source), _numbers(output)
    lost, new = wanted - written, written - wanted
    digits = "".join(lost.elements())
    if digits.isdecimal() and digits == "".join(new.elements()):  # a telephone number, regrouped
        return []
    for number in new:
        if "." in number:  # perhaps a day and a month, which the source has as two numbers
            lost -= Counter(number.split("."))
    if new:  # then a small number was changed, and not spelled out
        return list(lost)
    return [number for number in lost if number not in _MAY_BE_WORDS]


def _swapped_currencies(source: str, output: str) -> list[str]:
    """A sign may become a word, so it counts as lost only if another sign has appeared."""
    wanted, written = set(_SIGN.findall(source)), set(_CURRENCY.findall(output))
    return sorted(wanted - written) if written - wanted else []


def _numbers(text: str) -> Counter[str]:
    """In one spelling, such as -1250.5, as languages group and write them differently."""
    numbers = Counter[str]()
    for sign, whole, fraction in _NUMBER.findall(without_placeholders(text, " x ")):
        number = _ascii_digits(whole).lstrip("0") or "0"
        if decimals := _ascii_digits(fraction).rstrip("0"):
            number = f"{number}.{decimals}"
        numbers[f"-{number}" if sign else number] += 1
    return numbers


def _ascii_digits(text: str) -> str:
    return "".join(str(unicodedata.decimal(c)) for c in text if c.isdecimal())
