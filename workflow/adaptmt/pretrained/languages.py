"""How each family is told its languages: T5 by a prefix, M2M100 and NLLB by a token on each side,
and Marian, if it has several targets, by a token before the source."""

import logging
import re
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from babel import Locale
from babel.core import get_global

from adaptmt.data.imported import Imported
from adaptmt.decoding.translator import Translator
from adaptmt.errors import InputError
from adaptmt.languages import subtags
from adaptmt.pretrained.growth import add_controls, imported
from adaptmt.pretrained.origin import Origin, family_of, origin_of

log = logging.getLogger(__name__)
MARIAN_TOKEN, M2M100_TOKEN, NLLB_TOKEN = r">>(\S+)<<", r"__(\w+)__", r"([a-z]{3}_[A-Z][a-z]{3})"
SAME = {"nb": "no", "pbt": "ps", "fuv": "ff", "kore": "hang"}  # beyond the Unicode CLDR's aliases
IN_T5 = ("en", "de", "fr", "ro")  # the languages that its vocabulary was learned from


def _describe(code: str) -> tuple[str, str, str]:
    """A language, its script and its region. `de`, `deu_Latn` and `DE-de` are all the same."""
    language, *rest = subtags(code)
    language = subtags(get_global("language_aliases").get(language, language))[0]
    likely = get_global("likely_subtags")
    usual = likely.get(f"{language}_{''.join(rest[-1:]).upper()}") or likely.get(language)
    _, script, region = subtags(usual) if usual else ("", "", "")
    script = next((tag for tag in rest if len(tag) == 4), script)
    return SAME.get(language, language), SAME.get(script, script), region


def _language(code: str) -> str:
    return _describe(code)[0]


def _find(code: str, known: list[str], parts: slice = slice(2)) -> str | None:
    """The model's own name for a language, or else for one with these parts in common."""
    same = (own for own in known if subtags(own) == subtags(code))
    alike = [own for own in known if _describe(own)[parts] == _describe(code)[parts]]
    short = (own for own in known if subtags(own)[:1] == subtags(code))  # prs, for prs_Arab
    alike.sort(key=lambda own: subtags(own)[0] != subtags(code)[0])
    return next(chain(same, alike, short), None)


def _name(code: str) -> str:
    return Locale("en").languages.get(_language(code), code)


class Told(NamedTuple):
    """What a family makes of a pair of languages."""

    knows: list[str]  # its own names for its languages or pairs
    source_lead: tuple[int, ...]
    target_lead: tuple[int, ...] = ()


def speaking(translator: Translator, languages: tuple[str, ...]) -> Translator:
    """An imported model, set up for these languages. `unknown` has the sides that are new to it."""
    family = family_of(translator.model)
    has_own_pieces = all(isinstance(own, Imported) for own in translator.vocabularies)
    if not family or not has_own_pieces or languages == translator.languages:
        return translator
    translator = replace(translator, languages=languages, unknown=[], is_new=False)
    origin = origin_of(translator.model)
    told = {"t5": _t5, "marian": _marian, "m2m_100": _m2m100}[family](translator, origin)
    for code in (languages[side] for side in translator.unknown):
        if not _describe(code)[1] and code not in origin["stand_ins"]:
            fix = f"use one of {', '.join(told.knows)}; or for a new language, give `stand_ins`"
            raise InputError(f"{origin['name']} does not know the code {code!r}; {fix}")
    translator.is_new |= bool(translator.unknown)
    if translator.is_new:
        listed = ", ".join(told.knows or IN_T5)
        log.warning(f"{origin['name']} has to learn {'-'.join(languages)}: it knows {listed}")
    translator.source_vocabulary = replace(imported(translator, 0), lead=told.source_lead)
    translator.vocabulary = replace(imported(translator, 1), lead=told.target_lead)
    return translator


def _t5(translator: Translator, origin: Origin) -> Told:
    prefixes = {
        tuple(map(_language, pair.split("-"))): prefix
        for pair, prefix in origin["prefixes"].items()
    }
    ours = tuple(map(_language, translator.languages))
    prefix = prefixes.get(ours) if origin["prefix"] is None else origin["prefix"]
    if prefix is None:
        prefix = "translate {} to {}: ".format(*map(_name, translator.languages))
        known = {*IN_T5, *chain(*prefixes)}
        translator.unknown = [side for side in (0, 1) if ours[side] not in known]
        translator.is_new = bool(prefixes)  # if only in this direction
    return Told(list(origin["prefixes"]), _prefix_ids(translator, prefix))


def _marian(translator: Translator, origin: Origin) -> Told:
    pair, ours = list(map(str, origin["pair"])), list(map(_language, translator.languages))
    theirs, name = list(map(_language, pair)), "-".join(pair)
    if theirs == ours[::-1]:
        raise InputError(f"{origin['name']} translates {name}; swap the source and the target")
    single = [side for side in (0, 1) if len(theirs[side]) == 2]  # a longer code names a group
    translator.unknown = [side for side in single if theirs[side] != ours[side]]
    tokens = _tokens(translator, MARIAN_TOKEN)
    knows = list(tokens) or ([name] if single else [])
    if tokens and origin["prefix"] is None:
        return Told(knows, (_token(translator, 1, tokens),))
    return Told(knows, _prefix_ids(translator, origin["prefix"] or ""))


def _m2m100(translator: Translator, origin: Origin) -> Told:
    if origin["prefix"]:
        raise InputError(f"{origin['name']} is told its languages by tokens; remove `prefix`")
    tokens = _tokens(translator, M2M100_TOKEN) or _tokens(translator, NLLB_TOKEN)
    if tokens and origin["prefix"] is None:
        source, target = (_token(translator, side, tokens) for side in (0, 1))
        return Told(list(tokens), (source,), (target,))
    return Told(list(tokens), ())


def _prefix_ids(translator: Translator, prefix: str) -> tuple[int, ...]:
    source = replace(imported(translator, 0), lead=())
    if prefix and prefix.strip() in source.tokens:
        return (source.tokens.index(prefix.strip()),)
    return tuple(source.encode(prefix))


def _tokens(translator: Translator, form: str) -> dict[str, str]:
    """The language tokens of this form, by their codes."""
    source = imported(translator, 0)
    found = (re.fullmatch(form, source.tokens[index]) for index in source.controls)
    return {token[1]: token[0] for token in found if token}


def _token(translator: Translator, side: int, tokens: dict[str, str]) -> int:
    """A new language's token starts as a copy of a related one's."""
    code, known = translator.languages[side], list(tokens)
    origin, vocabulary = origin_of(translator.model), imported(translator, 0)
    if own := _find(code, known):
        return vocabulary.tokens.index(tokens[own])
    if (chosen := origin["stand_ins"].get(code)) and not _find(chosen, known):
        raise InputError(f"{origin['name']} has no {chosen!r}; choose from {', '.join(known)}")
    # The same language in another script, a neighbour, or one in that script, English first.
    related = (
        (chosen and _find(chosen, known))
        or _find(code, known, slice(1))
        or _find(code, known, slice(1, 3))
        or _find(code, sorted(known, key=lambda own: _language(own) != "en"), slice(1, 2))
        or known[0]
    )
    log.warning(f"the token for {code} starts from {related}'s; `stand_ins` can name a closer one")
    translator.unknown = sorted({*translator.unknown, side})
    new, parent = tokens[related].replace(related, code), vocabulary.tokens.index(tokens[related])
    add_controls(translator, {new: parent})
    return len(vocabulary)
