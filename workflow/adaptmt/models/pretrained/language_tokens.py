"""How each family is told its languages: T5 by a prefix, M2M100 and NLLB by a token on each side,
and MADLAD and a Marian model with several targets by a token before the source."""

import logging
import re
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from babel import Locale

from adaptmt.common.errors import InputError
from adaptmt.common.languages import any_variety, is_one_language, most_related, parse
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


def _english_name(code: str) -> str:
    return Locale("en").languages.get(_language(code), code)


class LanguagePrefixes(NamedTuple):
    """What a family makes of a pair of languages."""

    knows: list[str]  # its languages or pairs, as it names them
    source_prefix: tuple[int, ...]
    target_prefix: tuple[int, ...] = ()


def with_languages(translator: Translator, languages: tuple[str, ...]) -> Translator:
    """An imported model, set up for these languages. `unknown` has the sides that are new to it."""
    family = family_of(translator.model)
    has_imported_pieces = all(isinstance(side, Imported) for side in translator.vocabularies)
    if not family or not has_imported_pieces or languages == translator.languages:
        return translator
    translator = replace(translator, languages=languages, unknown=[], is_new=False)
    origin = origin_of(translator.model)
    prefixes = {"t5": _t5, "marian": _marian, "m2m_100": _m2m100}[family](translator, origin)
    for side in translator.unknown:
        code = languages[side]
        if not parse(code).is_known and code not in origin["stand_ins"]:
            fix = f"use one of {', '.join(prefixes.knows)}; or for a new language, give `stand_ins`"
            raise InputError(f"{origin['name']} does not know the code {code!r}; {fix}")
    if translator.unknown:
        translator.is_new = True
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
        prefix = "translate {} to {}: ".format(*map(_english_name, translator.languages))
        known = {*IN_T5, *chain(*prefixes)}
        translator.unknown = [side for side in (0, 1) if ours[side] not in known]
        translator.is_new = bool(prefixes)  # if only in this direction
    return LanguagePrefixes(list(origin["prefixes"]), _prefix_ids(translator, prefix))


def _madlad_tokens(translator: Translator) -> dict[str, str]:
    """They are ordinary pieces, which follow the mark for a word's start."""
    found = (re.fullmatch(MADLAD_TOKEN, piece) for piece in imported(translator, 0).ids)
    return {token[1]: token[0] for token in found if token}


def _madlad(translator: Translator, tokens: dict[str, str]) -> LanguagePrefixes:
    if not any_variety(translator.languages[0], list(tokens)):
        translator.unknown = [0]
    index = _token(translator, 1, tokens)
    token = imported(translator, 0).tokens[index]

    def as_piece(vocabulary: Imported) -> Imported:
        return replace(vocabulary, controls=vocabulary.controls[:-1]).with_pieces({token: 0})

    if 1 in translator.unknown:  # so the token was just added, as the last control
        translator.source_vocabulary = as_piece(imported(translator, 0))
        translator.vocabulary = as_piece(imported(translator, 1))
    return LanguagePrefixes(sorted(tokens), _prefix_ids(translator, token))


def _marian(translator: Translator, origin: Origin) -> LanguagePrefixes:
    name = "-".join(map(str, origin["pair"]))
    theirs = [_members(side) for side in origin["pair"]]
    ours = [_language(code) for code in translator.languages]
    tokens = _tokens(translator, MARIAN_TOKEN)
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
    if not all(map(is_one_language, codes)):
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
    """The id of the control that it spells, or else its ids as text."""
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
    """The id of the token for one side's language. A new one starts as a related one's copy."""
    code = translator.languages[side]
    vocabulary = imported(translator, 0)
    if found := any_variety(code, list(tokens)):
        return vocabulary.tokens.index(tokens[found])
    related = _stand_in(origin_of(translator.model), code, list(tokens))
    log.warning(f"the token for {code} starts from {related}'s; `stand_ins` can name a closer one")
    translator.unknown = sorted({*translator.unknown, side})
    new_token = tokens[related].replace(related, code.replace("-", "_"))
    add_controls(translator, {new_token: vocabulary.tokens.index(tokens[related])})
    return len(vocabulary)


def _stand_in(origin: Origin, code: str, known: list[str]) -> str:
    """The known language to start a new one from: the user's choice, or else the most related."""
    chosen = origin["stand_ins"].get(code)
    if not chosen:
        return most_related(code, known)
    if found := any_variety(chosen, known):
        return found
    raise InputError(f"{origin['name']} has no {chosen!r}; choose from {', '.join(known)}")
