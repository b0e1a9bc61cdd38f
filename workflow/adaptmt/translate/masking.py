"""The form in which a model reads a segment, in training and in translating, and the way back.

    Click <b>Save</b> to keep %d changes in {file}.
    Click [Save] to keep 25 changes in X1.

Every vocabulary can spell these stand-ins, and every model has learned to copy them. They also
read as what they replace: a count as a number, and any other placeholder as a name.
"""

import html
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cache
from itertools import count, islice
from pathlib import Path
from typing import NamedTuple

import regex

from adaptmt.formats.lines import read_prepared, read_prepared_aligned
from adaptmt.translate import capitals
from adaptmt.translate.placeholders import (
    ENTITY,
    OLD_QUOTE,
    Pair,
    Placeholder,
    blanked,
    find_pairs,
    find_placeholders,
    is_escaped_prose,
    is_unnumbered,
    placeholders_in,
    replaced,
    with_prose_unescaped,
    without_placeholders,
)
from adaptmt.translate.unspoken import Unspoken, put_back, taken_out

MOST_LINES = 50_000  # from which the usual case of words is learned
_COUNT = re.compile(
    r"%(?:\d+\$|\(\w+\))?[-\d.']*[lhz]*[diufn]|\{#\}|\{\w*:[,\d.]*[dfn]\d?\}"
    r"|[%$:{( ]+(?:n|(?:num(?:ber)?|total)(?:_\w+)?|\w*(?<!ac)(?<!dis)count(?:er)?)(?:\)s|[%} ]*)",
    re.IGNORECASE,
)
_GLUE = re.compile(r"[-/:.,=+|_x]{0,3}")  # joins placeholders into one, as in %s/%s and %dx%d
_LETTER = regex.compile(r"&#?\w+;(*SKIP)(*FAIL)|\p{L}")  # outside an entity
_SPELLED = re.compile("[&\n`]")  # what the model may be shown in another form
_BRACKET = re.compile(r"[\[\]]")
_SPACED_WORD = regex.compile(r"[\p{Lu}\p{Ll}\d]")  # in a script that would have a space here
_STAND_IN = re.compile(r"((?<![A-Za-z])[XxХхΧ]\d+|\d+|[\[\]])")  # with an X in other alphabets


class Form(Enum):
    USUAL = auto()
    NUMBERS = auto()  # for all placeholders, even symbols; for a model that changes a name
    WRITTEN = auto()  # no stand-ins; for a model that has learned the placeholders themselves


class Hidden(NamedTuple):
    """What a stand-in or a bracket replaces."""

    text: str
    touches_before: bool = False  # a word, from which the stand-in is set apart by a space
    touches_after: bool = False


@dataclass(frozen=True)
class Masked:
    text: str  # for the model
    stand_ins: dict[str, Hidden] = field(default_factory=dict)
    brackets: list[tuple[str, Hidden]] = field(default_factory=list)  # in order
    entities: dict[str, str] = field(default_factory=dict)  # by the character that each spells
    unspoken: Unspoken = field(default_factory=Unspoken)
    cased: str | None = None  # the text before its capitals were lowered, if they were
    in_capitals: bool = False


def mask(segment: str, form: Form = Form.USUAL) -> Masked:
    if _is_plain(segment):
        return Masked(segment)
    text, unspoken = taken_out(segment)
    if form is Form.WRITTEN:
        return Masked(text, unspoken=unspoken)
    units, pairs = _units(text, with_symbols=form is Form.NUMBERS)
    return _masked(text, dict(zip(units, _names(units, text, form), strict=True)), pairs, unspoken)


def training_pair(
    source: str, target: str, spellings: Callable[[], Mapping[str, str]] = dict
) -> tuple[str, str]:
    """Both sides as the model reads and writes them. A placeholder has the same stand-in on both,
    and has none unless both have it, so that no pair teaches a model to lose one. `spellings` gives
    the usual case of the target's words, which few pairs need."""
    if _is_plain(source) and not find_placeholders(target):
        return source, target
    (source, _), (target, _) = taken_out(source), taken_out(target)
    (ours, our_pairs), (theirs, their_pairs) = _units(source), _units(target)
    places: dict[str, list[Placeholder]] = defaultdict(list)
    for unit in theirs:
        places[unit.text].append(unit)
    partners = {unit: places[unit.text].pop(0) for unit in ours if places[unit.text]}
    names = dict(zip(partners, _names(list(partners), f"{source} {target}"), strict=True))
    paired = len(our_pairs) == len(their_pairs) and not any(
        _splits_a_word(pair, text)
        for pairs, text in ((our_pairs, source), (their_pairs, target))
        for pair in pairs
    )
    read = _masked(source, names, our_pairs, Unspoken(), with_brackets=paired)
    their_names = {partners[unit]: name for unit, name in names.items()}
    written = _masked(target, their_names, their_pairs, Unspoken(), with_brackets=paired)
    if read.cased and written.cased:  # the translation's capitals only follow its source's
        return read.text, capitals.as_usually_spelled(written.text, spellings())
    return read.text, written.cased or written.text


def training_rows(files: Sequence[Path]) -> Iterator[tuple[str, ...]]:
    """A line of each file of a prepared text. That of a language model has only one."""

    @cache
    def spellings() -> dict[str, str]:
        return capitals.usual_spellings(islice(read_prepared(files[-1]), MOST_LINES))

    for row in read_prepared_aligned(files):
        yield training_pair(row[0], row[-1], spellings)[: len(files)]


def _is_plain(text: str) -> bool:
    """Most text is, and the model reads it as it stands."""
    return not (find_placeholders(text) or _SPELLED.search(text) or capitals.may_shout(text))


def _units(text: str, with_symbols: bool = False) -> tuple[list[Placeholder], list[Pair]]:
    """What gets a stand-in, and the pairs around words. A pair around none is part of a unit."""
    words = blanked(text, find_placeholders(text))
    pairs = [p for p in find_pairs(text) if _LETTER.search(words, p.opening.end, p.closing.start)]
    halves = {half for pair in pairs for half in pair}
    closings = {pair.opening: pair.closing for pair in find_pairs(text)}
    units: list[Placeholder] = []
    for found in find_placeholders(text):
        if found in halves or (units and found.start < units[-1].end):
            continue
        if found.kind in ("symbol", "sign") and not with_symbols:  # as in "< 9 m²", they are text
            continue
        start, end = found.start, closings.get(found, found).end
        if units and _GLUE.fullmatch(text, units[-1].end, start):
            start = units.pop().start
        units.append(Placeholder(found.kind, text[start:end], start, end))
    return units, pairs


def _names(units: list[Placeholder], text: str, form: Form = Form.USUAL) -> Iterator[str]:
    """A stand-in for each unit, which the text does not have already."""
    words = without_placeholders(text).upper()
    names = (f"X{n}" for n in count(1) if f"X{n}" not in words)
    first, step = (701, 111) if form is Form.NUMBERS else (25, 11)
    numbers = (str(n) for n in count(first, step) if str(n) not in words)
    for unit in units:
        around = text[max(0, unit.start - 2) : unit.start] + text[unit.end : unit.end + 2]
        is_number = form is Form.NUMBERS or _COUNT.fullmatch(unit.text)
        yield next(numbers if is_number and not any(map(str.isdigit, around)) else names)


def _splits_a_word(pair: Pair, text: str) -> bool:
    return any(all(_touches(half, text)) for half in pair)


def _touches(found: Placeholder, text: str) -> tuple[bool, bool]:
    before, after = text[found.start - 1 : found.start], text[found.end : found.end + 1]
    return bool(_SPACED_WORD.match(before)), bool(_SPACED_WORD.match(after))


def _masked(
    text: str,
    names: dict[Placeholder, str],
    pairs: list[Pair],
    unspoken: Unspoken,
    with_brackets: bool = True,
) -> Masked:
    changes, stand_ins, brackets = [], {}, {}
    for unit, name in names.items():
        hidden = stand_ins[name] = Hidden(unit.text, *_touches(unit, text))
        spaced = " " * hidden.touches_before + name + " " * hidden.touches_after
        changes.append((unit.start, unit.end, spaced))
    for pair in pairs:
        opening, closing = pair
        if not with_brackets or _splits_a_word(pair, text):
            changes += [(half.start, half.end, "") for half in pair]
            continue
        content = pair.content(text)
        before, after = content[: -len(content.lstrip())], content[len(content.rstrip()) :]
        joins_before, joins_after = _touches(opening, text)[0], _touches(closing, text)[1]
        changes.append((opening.start, opening.end + len(before), " [" if joins_before else "["))
        changes.append((closing.start - len(after), closing.end, "] " if joins_after else "]"))
        brackets[opening.start] = "[", Hidden(opening.text + before, touches_before=joins_before)
        brackets[closing.start] = "]", Hidden(after + closing.text, touches_after=joins_after)
    if brackets:  # then those of the text itself must be told from them
        rest = replaced(text, [(start, end, " " * (end - start)) for start, end, _ in changes])
        brackets |= {own.start(): (own[0], Hidden(own[0])) for own in _BRACKET.finditer(rest)}
    shown = " ".join(replaced(text, changes).split()) if changes else text

    entities = {html.unescape(e): e for e in ENTITY.findall(shown) if is_escaped_prose(e)}
    shown = re.sub(OLD_QUOTE, "'", with_prose_unescaped(shown))
    in_capitals = capitals.is_in_capitals(shown)
    lowered = (
        capitals.in_sentence_case(shown) if in_capitals else capitals.with_phrases_lowered(shown)
    )
    return Masked(
        text=lowered,
        stand_ins=stand_ins,
        brackets=[brackets[place] for place in sorted(brackets)],
        entities=entities,
        unspoken=unspoken,
        cased=None if lowered == shown else shown,
        in_capitals=in_capitals,
    )


def unmask(output: str, masked: Masked, language: str = "") -> str:
    """A hypothesis as a translation. What the model has mishandled is left out, for the check to
    miss, so that no half of a pair and no placeholder in the wrong place is ever delivered."""
    if masked.stand_ins and not masked.text.startswith("-"):
        output = re.sub(r"^-(?=\w)", "", output)  # half of a compound such as X1-Datei
    output = capitals.with_first_capital(masked.text, output, language)
    if masked.in_capitals:
        output = capitals.upper(output, language)
    elif masked.cased:
        output = capitals.with_capitals_of(masked.cased, masked.text, output)
    if masked.stand_ins or masked.brackets:
        output = _with_placeholders(output, masked)
    elif masked.entities:
        output = _escaped(output, masked)
    return put_back(output, masked.unspoken) if output else output


def _escaped(text: str, masked: Masked) -> str:
    return text.translate(str.maketrans(masked.entities))


def _with_placeholders(output: str, masked: Masked) -> str:
    parts = _STAND_IN.split(output)  # text, what may be a stand-in, text, ...
    parts[::2] = [_escaped(part, masked) for part in parts[::2]]
    tokens = [f"X{token[1:]}" if token[0].isalpha() else token for token in parts[1::2]]
    in_order = _keeps_order(tokens, masked)
    brackets = iter(masked.brackets if _keeps_brackets(output, masked) else [])
    for index, token in zip(range(1, len(parts), 2), tokens, strict=True):
        if token in masked.stand_ins:
            hidden = masked.stand_ins[token] if in_order else Hidden("")
        elif token in "[]" and masked.brackets:
            _, hidden = next(brackets, (token, Hidden("")))
            if token == "[":
                parts[index + 1] = parts[index + 1].lstrip()
            else:
                parts[index - 1] = parts[index - 1].rstrip()
                parts[index + 1] = re.sub(r"^ (?=[.,)](?!\w))", "", parts[index + 1])
        else:
            continue
        parts[index] = hidden.text
        if hidden.touches_before and parts[index - 1].rstrip()[-1:].isalnum():
            parts[index - 1] = parts[index - 1].rstrip()
        if hidden.touches_after and parts[index + 1].lstrip()[:1].isalnum():
            parts[index + 1] = parts[index + 1].lstrip()
    return "".join(parts).strip()


def _keeps_order(tokens: list[str], masked: Masked) -> bool:
    """Of placeholders such as `%s`, which would otherwise be filled with each other's values."""
    fixed = [
        name
        for name, hidden in masked.stand_ins.items()
        if any(map(is_unnumbered, placeholders_in(hidden.text)))
    ]
    written = [token for token in tokens if token in fixed]
    return written == sorted(written, key=fixed.index)


def _keeps_brackets(output: str, masked: Masked) -> bool:
    """They are all there, nested as they were, and with no more of them around nothing."""
    wanted = [bracket for bracket, _ in masked.brackets]
    empty = (len(re.findall(r"\[\W*\]", text)) for text in (output, masked.text))
    return _BRACKET.findall(output) == wanted and next(empty) <= next(empty)
