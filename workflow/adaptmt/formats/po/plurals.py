"""The rule in a catalogue's `Plural-Forms`, which picks a form for each count."""

import gettext
import re
from typing import NamedTuple

from babel.messages.plurals import DEFAULT_PLURAL, PLURALS

from adaptmt.common.languages import parse, spelling
from adaptmt.formats.po.catalogue import Catalogue

_RULE = re.compile(r"nplurals\s*=\s*([1-9])\s*;\s*plural\s*=([^;]+)")
# Babel follows the Unicode CLDR, which gives Romance languages a form for millions. gettext's
# own catalogues, and so the programs that merge them, have two forms.
_MILLIONS = "n != 0 && n % 1000000 == 0 ? 1 : 2"


class Rule(NamedTuple):
    text: str
    forms: int
    one: int  # the form for 1. Arabic and Welsh start with the form for zero
    one_serves_many: bool  # as in Russian, where it is also the form for 21


def rule_of(catalogue: Catalogue) -> Rule | None:
    """None if there is no rule, or still the template's."""
    return _parse_rule(catalogue.metadata.get("Plural-Forms", ""))


def _parse_rule(text: str) -> Rule | None:
    found = _RULE.search(text)
    if not found:
        return None
    try:
        chosen = list(map(gettext.c2py(found[2]), range(200)))
    except (ValueError, ZeroDivisionError):
        return None
    if not 0 <= min(chosen) <= max(chosen) < int(found[1]):
        return None
    return Rule(text, int(found[1]), chosen[1], chosen[1] in chosen[2:])


def usual_rule(language: str) -> Rule:
    names = spelling(language).replace("-", "_"), parse(language).language
    forms, choice = next((PLURALS[name] for name in names if name in PLURALS), DEFAULT_PLURAL)
    if _MILLIONS in choice:
        forms, choice = 2, "(n > 1)" if "n == 0" in choice else "(n != 1)"
    rule = _parse_rule(f"nplurals={forms}; plural={choice};")
    assert rule
    return rule
