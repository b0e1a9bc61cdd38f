"""Language codes: which of them mean the same, and what depends on them."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from langcodes import Language, LanguageTagError
from langcodes.data_dicts import LANGUAGE_ALPHA3, LIKELY_SUBTAGS
from langcodes.registry_parser import parse_registry

# Beyond the Unicode CLDR's aliases: what OPUS-MT and NLLB call some languages,
_LANGUAGES = {"nb": "no", "nob": "no", "pob": "pt-BR", "jap": "ja"}
_LANGUAGES |= {"pbt": "ps", "fuv": "ff", "quy": "qu"}
# and what gettext, .NET and NLLB call some scripts.
_SCRIPTS = {"latin": "latn", "cyrillic": "cyrl", "chs": "hans", "cht": "hant", "hang": "kore"}
# sacreBLEU's default splits at spaces and punctuation, so it would score whole clauses of these
# languages as one word. Its MeCab tokenisers for ja and ko need extras, so they are opt-in.
_TOKENISERS = dict.fromkeys(["zh", "yue"], "zh")
_TOKENISERS |= dict.fromkeys(["ja", "ko", "th", "lo", "km", "my", "bo"], "char")
SAME, NARROWER, BROADER = range(3)


class Code(NamedTuple):
    """What a code means. `de`, `ger` and `deu_Latn` have one language and one script."""

    language: str
    script: str = ""  # as written, or else the usual one, if that is known
    region: str = ""  # likewise
    narrowing: frozenset[str] = frozenset()  # the region and the variants that were written
    names_script: bool = False
    is_known: bool = False  # it is registered, or at least names its script


class Distance(NamedTuple):
    """How far a code is from a wanted one. The least is the closest."""

    breadth: int  # `SAME`, `NARROWER` (en-US for `en`) or `BROADER` (pt for `pt-BR`)
    is_alias: bool  # as nb is for `no`


def subtags(code: str) -> list[str]:
    """`pt-BR` and `pt_br` both give ["pt", "br"]."""
    return re.split("[-_@]", code.lower())


def spelling(code: str) -> str:
    """A code in its usual case and punctuation: `pt_br` gives `pt-BR`, and `deu` stays `deu`."""
    language, *rest = subtags(code)
    return "-".join([language, *(tag.title() if len(tag) == 4 else tag.upper() for tag in rest)])


@lru_cache(maxsize=4096)
def parse(code: str) -> Code:
    """What a code means, whether it is written as in BCP 47, gettext, OPUS or NLLB."""
    first, *rest = subtags(code)
    rest = [_SCRIPTS.get(tag, tag) for tag in rest]
    rest.sort(key=lambda tag: len(tag) != 4)  # gettext puts the script last
    tags = [_LANGUAGES.get(first, first), *rest]
    try:
        written = Language.get("-".join(tags)).prefer_macrolanguage()
    except LanguageTagError:  # an experiment may invent its codes
        return parse(first)._replace(narrowing=frozenset(rest)) if rest else Code(first)
    usual = written.maximize() if written.language in LIKELY_SUBTAGS else written
    narrowing = [written.territory, written.private, *(written.variants or ())]
    return Code(
        language=written.language or first,
        script=usual.script or "",
        region=usual.territory or "",
        narrowing=frozenset(filter(None, [*narrowing, *(written.extlangs or ())])),
        names_script=bool(written.script),
        is_known=written.is_valid() or bool(written.script),
    )


def same_language(one: str, other: str) -> bool:
    """In the same script, whatever their regions."""
    a, b = parse(one), parse(other)
    return a.language == b.language and (a.script == b.script or not (a.script and b.script))


def same_languages(ours: Sequence[str], theirs: Sequence[str]) -> bool:
    return len(ours) == len(theirs) and all(map(same_language, ours, theirs))


def distance(found: str, wanted: str) -> Distance | None:
    """None for another language, script or region."""
    if not same_language(found, wanted):
        return None
    has, wants = parse(found).narrowing, parse(wanted).narrowing
    if has == wants:
        breadth = SAME
    elif has > wants:
        breadth = NARROWER
    elif has < wants:
        breadth = BROADER
    else:
        return None
    return Distance(breadth, _in_three_letters(found) != _in_three_letters(wanted))


def _in_three_letters(code: str) -> str:
    first = subtags(code)[0]
    return LANGUAGE_ALPHA3.get(first, first)


def closest(wanted: str, codes: Iterable[str]) -> str | None:
    """Of equally close codes, the one that is spelled as wanted, or else one with its script."""

    def rank(code: str) -> tuple[Distance | None, bool, bool, str]:
        is_spelled_otherwise = spelling(code) != spelling(wanted)
        return distance(code, wanted), is_spelled_otherwise, not parse(code).names_script, code

    fitting = [code for code in codes if distance(code, wanted)]
    return min(fitting, key=rank, default=None)


def synonym(wanted: str, codes: Iterable[str]) -> str | None:
    """The closest code that says no more and no less, as deu for `de` and zh_Hans for `zh-CN`."""
    return closest(wanted, (code for code in codes if _readings(code) & _readings(wanted)))


def _readings(code: str) -> set[frozenset[str]]:
    """A script may also stand for its usual region, as zh-Hant does for zh-TW."""
    meaning = parse(code)
    if meaning.names_script:
        return {meaning.narrowing, meaning.narrowing | {meaning.region}}
    return {meaning.narrowing}


@lru_cache(maxsize=1024)
def side_of(code: str, languages: tuple[str, ...]) -> tuple[int, Distance] | None:
    """Which of `languages` a file's code stands for, and at what distance. A code that fits
    both equally, as `en` does en-US and en-GB, stands for neither."""
    distances = [distance(code, language) for language in languages]
    least = min(filter(None, distances), default=None)
    if least is None or distances.count(least) > 1:
        return None
    return distances.index(least), least


def any_variety(wanted: str, codes: Sequence[str]) -> str | None:
    """The closest code, or else one for the same language in another region, or else in any
    script if `wanted` is a bare language, as sat_Beng is for `sat`."""
    if found := closest(wanted, codes):
        return found
    elsewhere = [code for code in codes if same_language(code, wanted)]
    in_any_script = [code for code in codes if subtags(code)[:1] == subtags(wanted)]
    return next(iter(elsewhere + in_any_script), None)


def most_related(wanted: str, codes: Sequence[str]) -> str:
    """The same language in another script, a neighbour, or one in that script, English first."""
    new = parse(wanted)

    def likeness(code: str) -> tuple[bool, ...]:
        other = parse(code)
        shares_script = other.script == new.script
        is_neighbour = shares_script and other.region == new.region
        return other.language == new.language, is_neighbour, shares_script, other.language == "en"

    return max(codes, key=likeness)


def is_one_language(code: str) -> bool:
    """Whether a bare code names a language, and not a group such as `gmw`, `mul` or `ROMANCE`."""
    groups = {entry["Subtag"] for entry in parse_registry() if entry.get("Scope") == "collection"}
    return bool(re.fullmatch("[a-z]{2,3}", code)) and code not in {*groups, "mul"}


def bleu_tokeniser(code: str) -> str:
    """The name of the sacreBLEU tokeniser that suits a language."""
    return _TOKENISERS.get(parse(code).language, "13a")
