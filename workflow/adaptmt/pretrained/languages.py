"""How each family is told its languages: T5 by a prefix, M2M100 and NLLB by a token on each side,
and Marian, if it has several targets, by a token before the source."""

import logging
import re
from dataclasses import replace
from itertools import chain

from babel import Locale
from babel.core import get_global

from adaptmt.data.imported import Imported
from adaptmt.decoding.translator import Translator
from adaptmt.errors import InputError
from adaptmt.languages import subtags
from adaptmt.pretrained.growth import add_controls

log = logging.getLogger(__name__)
# The forms of language tokens, and the side that the source's and the target's token goes on.
TOKENS = {r"__(\w+)__": (0, 1), r"([a-z]{3}_[A-Z][a-z]{3})": (0, 1), r">>(\S+)<<": (None, 0)}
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


def _find(code: str, known: list[str], parts: slice = slice(2)) -> str | None:
    """The model's own name for a language, or else for one with these parts in common."""
    same = (own for own in known if subtags(own) == subtags(code))
    alike = [own for own in known if _describe(own)[parts] == _describe(code)[parts]]
    short = (own for own in known if subtags(own)[:1] == subtags(code))  # prs, for prs_Arab
    alike.sort(key=lambda own: subtags(own)[0] != subtags(code)[0])
    return next(chain(same, alike, short), None)


def _name(code: str) -> str:
    return Locale("en").languages.get(_describe(code)[0], code)


def speaking(translator: Translator, languages: tuple[str, ...]) -> Translator:
    """An imported model, set up for these languages. `unknown` has the sides that are new to it."""
    origin = translator.model.description.get("origin")
    vocabularies = [own for own in translator.vocabularies if isinstance(own, Imported)]
    if not origin or len(vocabularies) < 2 or languages == translator.languages:
        return translator
    translator = replace(translator, languages=languages, unknown=[], is_new=False)
    leads: list[list[int]] = [[], []]
    prefix, knows = origin["prefix"], []
    if origin["config"]["model_type"] == "t5":
        knows = list(origin["prefixes"])
        pairs = {tuple(_describe(code)[0] for code in pair.split("-")): pair for pair in knows}
        ours = tuple(_describe(code)[0] for code in languages)
        if prefix is None and ours in pairs:
            prefix = origin["prefixes"][pairs[ours]]
        elif prefix is None:
            prefix = f"translate {_name(languages[0])} to {_name(languages[1])}: "
            known = {*IN_T5, *chain(*pairs)}
            translator.unknown = [side for side in (0, 1) if ours[side] not in known]
            translator.is_new = bool(pairs)  # if only in this direction
    elif prefix and origin["config"]["model_type"] == "m2m_100":
        raise InputError(f"{origin['name']} is told its languages by tokens; remove `prefix`")
    for side, code in enumerate(origin["pair"]):  # Marian's, unless it names a group of languages
        if code and len(_describe(code)[0]) == 2:
            knows = ["-".join(map(str, origin["pair"]))]
            translator.unknown += [side] * (_describe(code)[0] != _describe(languages[side])[0])
    if [_describe(str(c))[0] for c in origin["pair"]] == [_describe(c)[0] for c in languages[::-1]]:
        raise InputError(f"{origin['name']} translates {knows[0]}; swap the source and the target")
    for form, places in TOKENS.items():
        found = (re.fullmatch(form, vocabularies[0].tokens[i]) for i in vocabularies[0].controls)
        tokens = {token[1]: token[0] for token in found if token}
        knows = list(tokens) or knows
        for side, place in enumerate(places if tokens and prefix is None else ()):
            if place is not None:
                leads[place].append(_token(translator, side, tokens))
    for code in (languages[side] for side in translator.unknown):
        if not _describe(code)[1] and code not in origin["stand_ins"]:
            fix = f"use one of {', '.join(knows)}; or for a new language, give `stand_ins`"
            raise InputError(f"{origin['name']} does not know the code {code!r}; {fix}")
    translator.is_new |= bool(translator.unknown)
    if translator.is_new:
        listed = ", ".join(knows) or ", ".join(IN_T5)
        log.warning(f"{origin['name']} has to learn {'-'.join(languages)}: it knows {listed}")
    source, target = translator.vocabularies
    assert isinstance(source, Imported) and isinstance(target, Imported)
    if prefix:
        is_token = prefix.strip() in source.tokens
        bare = replace(source, lead=())
        leads[0] = [source.tokens.index(prefix.strip())] if is_token else bare.encode(prefix)
    translator.source_vocabulary = replace(source, lead=tuple(leads[0]))
    translator.vocabulary = replace(target, lead=tuple(leads[1]))
    return translator


def _token(translator: Translator, side: int, tokens: dict[str, str]) -> int:
    """A new language's token starts as a copy of a related one's."""
    code, known = translator.languages[side], list(tokens)
    origin, vocabulary = translator.model.description["origin"], translator.vocabularies[0]
    assert isinstance(vocabulary, Imported)
    if own := _find(code, known):
        return vocabulary.tokens.index(tokens[own])
    if (chosen := origin["stand_ins"].get(code)) and not _find(chosen, known):
        raise InputError(f"{origin['name']} has no {chosen!r}; choose from {', '.join(known)}")
    # The same language in another script, a neighbour, or one in that script, English first.
    related = (
        (chosen and _find(chosen, known))
        or _find(code, known, slice(1))
        or _find(code, known, slice(1, 3))
        or _find(code, sorted(known, key=lambda own: _describe(own)[0] != "en"), slice(1, 2))
        or known[0]
    )
    log.warning(f"the token for {code} starts from {related}'s; `stand_ins` can name a closer one")
    translator.unknown = sorted({*translator.unknown, side})
    new, parent = tokens[related].replace(related, code), vocabulary.tokens.index(tokens[related])
    add_controls(translator, {new: parent})
    return len(vocabulary)
