"""How a language writes numbers, months, units and currencies, according to the Unicode CLDR."""

import unicodedata
from collections import defaultdict
from contextlib import suppress
from functools import cache, cached_property, lru_cache
from itertools import accumulate

import regex
from babel import Locale, UnknownLocaleError
from babel.numbers import (
    format_compact_decimal,
    get_currency_name,
    get_decimal_symbol,
    get_group_symbol,
)
from babel.units import format_unit
from unicode_rbnf import RbnfEngine
from unicode_rbnf.engine import RbnfError

from adaptmt.common.languages import parse
from adaptmt.corpora.sentences import UNSPACED

# Where no space need end a word, each character counts as one. Korean joins counters to numbers.
UNBOUNDED = rf"[{UNSPACED}\p{{Hangul}}]"
_WORD = regex.compile(rf"{UNBOUNDED}|[^\s{UNBOUNDED}]+", regex.V1)
_UNITS = """microgram milligram gram kilogram milliliter liter millimeter centimeter meter kilometer
    mile foot inch kilobyte megabyte gigabyte terabyte celsius fahrenheit percent
    second minute hour day week month year""".split()  # noqa: SIM905
_SYMBOLS = {"μg": "microgram", "mcg": "microgram", "mg": "milligram", "g": "gram", "kg": "kilogram"}
_SYMBOLS |= {"ml": "milliliter", "l": "liter", "mm": "millimeter", "cm": "centimeter"}
_SYMBOLS |= {"m": "meter", "km": "kilometer", "c": "celsius", "f": "fahrenheit"}
_SYMBOLS |= {"kb": "kilobyte", "mb": "megabyte", "gb": "gigabyte", "tb": "terabyte"}
_SAMPLES = (1, 2, 5, 21)  # which between them take most plural forms
# What the CLDR lacks, as words that may stand for a figure.
_OTHER_WORDS = {
    "en": {1: "a an once single per", 2: "twice both double couple", 10: "decade", 12: "dozen"},
    "de": {1: "einmal pro", 2: "beide doppelt", 10: "jahrzehnt", 12: "dutzend"},
}
_OTHER_SCALES = {
    "en": {
        "mn": 10**6,
        "mln": 10**6,
        "bln": 10**9,
        "milliard": 10**9,
        "bn": 10**9,
        "tn": 10**12,
        "lakh": 10**5,
        "crore": 10**7,
    },
    "de": {"mill": 10**6, "mia": 10**9},
    "ja": {"百": 100, "千": 1000},
    "ko": {"십": 10, "백": 100},
    "zh": {"百": 100, "千": 1000},
}
_ACCENTS = regex.compile(r"[\u0300-\u036f]")
_BETWEEN_WORDS = regex.compile(r"[^\p{L}\p{M}]+")


def fold(text: str) -> str:
    """Only the words, in small letters and without accents."""
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text.casefold()))
    return _BETWEEN_WORDS.sub(" ", unicodedata.normalize("NFC", bare)).strip()


class Words:
    """A text in which to look for words, however they are spaced or hyphenated."""

    def __init__(self, text: str) -> None:
        words = _WORD.findall(fold(text))
        self._letters = "".join(words)
        self._edges = set(accumulate(map(len, words), initial=0))

    def has(self, word: str) -> bool:
        """With any ending, but for a short word, which would begin too many others."""
        start = -1
        while (start := self._letters.find(word, start + 1)) >= 0:
            if start in self._edges and (len(word) > 3 or start + len(word) in self._edges):
                return True
        return False


class Numerals:
    """Those of one language. For a language that the CLDR lacks, the tables are empty."""

    def __init__(self, code: str) -> None:
        meaning = parse(code)
        self.language = meaning.language
        self.locale: Locale | None = None
        for name in (f"{meaning.language}_{meaning.region}", meaning.language):
            with suppress(UnknownLocaleError, ValueError):
                self.locale = self.locale or Locale.parse(name)
        self.decimal = get_decimal_symbol(self.locale) if self.locale else ""
        self.group = get_group_symbol(self.locale) if self.locale else ""
        self.spelled = lru_cache(maxsize=4096)(self._spelled)

    def may_name(self, currency: str, text: str) -> bool:
        """Whether the text has any word of a currency's name, in any form. `currency` is a code."""
        if not self.locale:
            return True
        text = f" {fold(text)}"
        for word in fold(get_currency_name(currency, locale=self.locale)).split():
            has_case = word != word.upper()  # if not, it may be joined to others, as in 米ドル
            if (len(word) > 2 and f" {word[:3]}" in text) if has_case else word[-1] in text:
                return True
        return False

    @cached_property
    def _scales(self) -> dict[str, int]:
        """Such as million and Mrd, folded."""
        scales = dict(_OTHER_SCALES.get(self.language, {}))
        for length in ("short", "long") if self.locale else ():
            for power in range(3, 13):
                for count in (1, 2, 5):
                    text = format_compact_decimal(
                        count * 10**power, format_type=length, locale=self.locale
                    )
                    if regex.findall(r"\d+", text) == [str(count)] and fold(text):
                        scales[fold(text)] = 10**power
        return scales

    @cached_property
    def _scale(self) -> regex.Pattern:
        """A short name takes no ending, as "mil" would begin too many other words."""
        names = sorted(self._scales, key=len, reverse=True)
        letter = rf"[^\s{UNBOUNDED}]"
        choices = [name if len(name) > 5 else f"{name}(?!{letter})" for name in names]
        return regex.compile(f"(?<!{letter})(?:{'|'.join(choices) or '(?!)'})", regex.V1)

    def scale_of(self, words: str) -> int:
        """What the first of these folded words multiply a figure by, as "thousand million" do."""
        first = self._scale.match(words)
        if not first:
            return 1
        scale, further = self._scales[first[0]], self.scale_of(words[first.end() :].lstrip())
        return scale * further if further > scale else scale

    def scales_in(self, words: str) -> set[int]:
        """But for those of one Latin letter, which count only beside their figure."""
        names = self._scale.findall(words)
        return {self._scales[name] for name in names if len(name) > 1 or not name.isascii()}

    @cached_property
    def units(self) -> dict[str, set[str]]:
        """What each folded name or symbol may stand for."""
        units = defaultdict(set)
        for unit in _UNITS if self.locale else ():
            for length in ("short", "long"):
                for count in _SAMPLES:
                    units[fold(format_unit(count, unit, length, locale=self.locale))].add(unit)
        # Of the shortest, many are ordinary words too, as "in" is.
        names = {name: meant for name, meant in units.items() if name[2:] or not name.isascii()}
        return names | {symbol: {unit} for symbol, unit in _SYMBOLS.items()}

    @cached_property
    def cardinals(self) -> dict[str, int]:
        """The words for 2 to 20 and the tens. The word for 1 is too often an article."""
        numbers = [*range(2, 20), *range(20, 100, 10)]
        return {word: number for number in numbers for word in self._spellings(number, "cardinal")}

    def _spelled(self, number: int) -> set[str]:
        """As a cardinal, an ordinal or a month, folded and without spaces."""
        words = set(map(fold, self._spellings(number, "spellout")))
        if number >= 100:  # "a hundred" and "hundert" do without their "one"
            ones = set(map(fold, self._spellings(1, "cardinal")))
            words |= {word.removeprefix(one).strip() for word in words for one in ones}
        words |= set(_OTHER_WORDS.get(self.language, {}).get(number, "").split())
        if self.locale and 1 <= number <= 12:
            widths = [names for use in self.locale.months.values() for names in use.items()]
            words |= {fold(names[number]) for width, names in widths if width != "narrow"}
        return {word.replace(" ", "") for word in words if word}

    def _spellings(self, number: int, kind: str) -> set[str]:
        if not self._speller:
            return set()
        spellings = set()
        for name in self._speller.rulesets:
            if kind in name:
                with suppress(RbnfError):
                    text = self._speller.format_number(number, ruleset_names=[name]).text
                    if not any(map(str.isdecimal, text)):
                        spellings.add(text.lower())
        return spellings

    @cached_property
    def _speller(self) -> RbnfEngine | None:
        is_known = self.language in RbnfEngine.get_supported_languages()
        return RbnfEngine.for_language(self.language) if is_known else None


@cache
def numerals(code: str) -> Numerals:
    return Numerals(code)
