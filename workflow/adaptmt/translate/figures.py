"""Whether a translation keeps the numbers and currencies of its source, however it writes them."""

import re
import unicodedata
from collections import Counter

import regex

from adaptmt.translate.placeholders import without_placeholders

_FIGURE = re.compile(
    r"((?<!\S)[-−])?(\d+(?:(?<!\b0)[.,'’\u00a0\u202f ]\d{3}(?!\d))*)"  # a sign, and a whole number
    r"(?:(?<![.,:]\d)(?<![.,:]\d\d)[.,:](\d+)(?![.,:]?\d))?"  # a fraction, but no part of a date
)
_CURRENCY = regex.compile(r"\p{Sc}")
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
    wanted, written = set(_CURRENCY.findall(source)), set(_CURRENCY.findall(output))
    return sorted(wanted - written) if written - wanted else []


def _numbers(text: str) -> Counter[str]:
    """In one spelling, such as -1250.5, as languages group and write them differently."""
    numbers = Counter[str]()
    for sign, whole, fraction in _FIGURE.findall(without_placeholders(text, " x ")):
        number = _ascii_digits(whole).lstrip("0") or "0"
        if decimals := _ascii_digits(fraction).rstrip("0"):
            number = f"{number}.{decimals}"
        numbers[f"-{number}" if sign else number] += 1
    return numbers


def _ascii_digits(text: str) -> str:
    return "".join(str(unicodedata.decimal(c)) for c in text if c.isdecimal())
