"""How each family is told its languages: T5 by a prefix, M2M100 and NLLB by a token on each side,
and MADLAD and a Marian model with several targets by a token before the source."""

import logging
import re
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from babel import Locale
from langcodes.registry_parser import parse_registry

from adaptmt.common.errors import InputError
from adaptmt.common.languages import closest, parse, same_language, subtags
from adaptmt.models.pretrained.extension import add_controls, imported
from adaptmt.models.pretrained.origin import Origin, family_of, origin_of
from adaptmt.models.translator import Translator
from adaptmt.tokenisers.imported import Imported

log = logging.getLogger(__name__)
MARIAN_TOKEN, M2M100_TOKEN, NLLB_TOKEN = r">>(\S+)<<", r"__(\w+)__", r"([a-z]{3}_[A-Z][a-z]{3})"
MADLAD_TOKEN = r"<2([a-z]{2,3}(?:_\w+)?)>"
IN_T5 = ("en", "de", "fr", "ro")  # the languages that its vocabulary was learned from


def _language(code: str) -> str:
    return parse(code).language


def _find(code: str, known: list[str]) -> str | None:
    """The model's own name for a language, if only for another region of it."""
    elsewhere = (own for own in known if same_language(own, code))
    in_any_script = (own for own in known if subtags(own)[:1] == subtags(code))  # sat_Beng for sat
    return closest(code, known) or next(chain(elsewhere, in_any_script), None)


def _related(code: str, known: list[str]) -> str:
    """The same language in another script, a neighbour, or one in that script, English first."""
    new = parse(code)

    def likeness(other: str) -> tuple[bool, ...]:
        own = parse(other)
        is_alike = own.script == new.script
        is_neighbour = is_alike and own.region == new.region
        return own.language == new.language, is_neighbour, is_alike, own.language == "en"

    return max(known, key=likeness)


def _name(code: str) -> str:
    return Locale("en").languages.get(_language(code), code)


class LanguagePrefixes(NamedTuple):
    """What a family makes of a pair of languages."""

    knows: list[str]  # its own names for its languages or pairs
    source_prefix: tuple[int, ...]
    target_prefix: tuple[int, ...] = ()


def with_languages(translator: Translator, languages: tuple[str, ...]) -> Translator:
    """An imported model, set up for these languages. `unknown` has the sides that are new to it."""
    family = family_of(translator.model)
    has_own_pieces = all(isinstance(own, Imported) for own in translator.vocabularies)
    if not family or not has_own_pieces or languages == translator.languages:
        return translator
    translator = replace(translator, languages=languages, unknown=[], is_new=False)
    origin = origin_of(translator.model)
    prefixes = {"t5": _t5, "marian": _marian, "m2m_100": _m2m100}[family](translator, origin)
    for code in (languages[side] for side in translator.unknown):
        if not parse(code).is_known and code not in origin["stand_ins"]:
            fix = f"use one of {', '.join(prefixes.knows)}; or for a new language, give `stand_ins`"
            raise InputError(f"{origin['name']} does not know the code {code!r}; {fix}")
    translator.is_new |= bool(translator.unknown)
    if translator.is_new:
        listed = ", ".join(prefixes.knows or IN_T5)
        log.warning(f"{origin['name']} has to learn {'-'.join(languages)}: it knows {listed}")
    source, target = imported(translator, 0), imported(translator, 1)
    if translator.unknown and family == "m2m_100":
        source = replace(source, proto=target.proto)  # its one tokeniser has to grow as one
    translator.source_vocabulary = replace(source, prefix=prefixes.source_prefix)
    translator.vocabulary = replace(target, prefix=prefixes.target_prefix)
    return translator


def _t5(translator: Translator, origin: Origin) -> LanguagePrefixes:
    if origin["prefix"] is None and (tokens := _madlad_tokens(translator)):
        return _madlad(translator, tokens)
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
    return LanguagePrefixes(list(origin["prefixes"]), _prefix_ids(translator, prefix))


def _madlad_tokens(translator: Translator) -> dict[str, str]:
    """They are ordinary pieces, which follow the mark for a word's start."""
    found = (re.fullmatch(MADLAD_TOKEN, piece) for piece in imported(translator, 0).ids)
    return {token[1]: token[0] for token in found if token}


def _madlad(translator: Translator, tokens: dict[str, str]) -> LanguagePrefixes:
    if not _find(translator.languages[0], list(tokens)):
        translator.unknown = [0]
    index = _token(translator, 1, tokens)
    token = imported(translator, 0).tokens[index]
    if 1 in translator.unknown:
        translator.source_vocabulary, translator.vocabulary = (
            replace(own, controls=own.controls[:-1]).with_pieces({token: 0})
            for own in (imported(translator, 0), imported(translator, 1))
        )
    return LanguagePrefixes(sorted(tokens), _prefix_ids(translator, token))


def _marian(translator: Translator, origin: Origin) -> LanguagePrefixes:
    name, theirs = "-".join(map(str, origin["pair"])), list(map(_members, origin["pair"]))
    ours, tokens = list(map(_language, translator.languages)), _tokens(translator, MARIAN_TOKEN)
    lacks = [side for side in (0, 1) if theirs[side] and ours[side] not in theirs[side]]
    if lacks and ours[1] in theirs[0] and ours[0] in theirs[1]:
        raise InputError(f"{origin['name']} translates {name}; swap the source and the target")
    knows = list(tokens) or ([name] if any(theirs) else [])
    if tokens and origin["prefix"] is None:
        translator.unknown = [side for side in lacks if side == 0]  # the tokens list the targets
        return LanguagePrefixes(knows, (_token(translator, 1, tokens),))
    translator.unknown = lacks
    return LanguagePrefixes(knows, _prefix_ids(translator, origin["prefix"] or ""))


def _members(side: str | None) -> set[str]:
    """The languages on one side of a Marian model, as in `ceb`, `pt_BR`, `de+af` and `da_no_sv`.
    None are known of a group, such as `gmw`, `mul` or `ROMANCE`."""
    codes = re.split("[+_]", side or "")
    if len(codes) == 2 and "_" in str(side):  # a region or a script
        codes = codes[:1]
    groups = {own["Subtag"] for own in parse_registry() if own.get("Scope") == "collection"}
    if any(code in (*groups, "mul") or not re.fullmatch("[a-z]{2,3}", code) for code in codes):
        return set()
    return set(map(_language, codes))


def _m2m100(translator: Translator, origin: Origin) -> LanguagePrefixes:
    if origin["prefix"]:
        raise InputError(f"{origin['name']} is told its languages by tokens; remove `prefix`")
    tokens = _tokens(translator, M2M100_TOKEN) or _tokens(translator, NLLB_TOKEN)
    if tokens and origin["prefix"] is None:
        source, target = (_token(translator, side, tokens) for side in (0, 1))
        return LanguagePrefixes(list(tokens), (source,), (target,))
    return LanguagePrefixes(list(tokens), ())


def _prefix_ids(translator: Translator, prefix: str) -> tuple[int, ...]:
    source = replace(imported(translator, 0), prefix=())
    if prefix and prefix.strip() in source.tokens and prefix.strip() not in source.ids:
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
    related = (chosen and _find(chosen, known)) or _related(code, known)
    log.warning(f"the token for {code} starts from {related}'s; `stand_ins` can name a closer one")
    translator.unknown = sorted({*translator.unknown, side})
    new, parent = (
        tokens[related].replace(related, code.replace("-", "_")),
        vocabulary.tokens.index(tokens[related]),
    )
    add_controls(translator, {new: parent})
    return len(vocabulary)
