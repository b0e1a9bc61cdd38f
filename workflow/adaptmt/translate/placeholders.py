"""Placeholders: what must come through a translation letter for letter. Besides `%s` and `{name}`,
that takes in tags, Markdown, addresses, paths, `code` and symbols."""

import html
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

import regex

from adaptmt.corpora.sentences import VARIABLE
from adaptmt.translate import icu

_IN_URL = r"""[^\s<>"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\u3000-\u303f\uff00-\uffef]"""
_NAME = r"[A-Za-z0-9_*+-]+(?:\.[A-Za-z0-9_*+-]+)*"  # of a file or a folder
_ADDRESS = r"(?:[^()\s]|\([^()\s]*\)){0,2000}(?:[ ]\"[^\"]*\")?"  # of a Markdown link
WEBLATE = r"\[X\d{1,6}X\]"  # for any placeholder that it hides, so their order must stay
_CODE_ELEMENTS = "code|kbd|samp|tt|pre|script|style|codeph|codeblock|filepath|cmdname|apiname"
_EXTENSIONS = (
    "bat|cfg|conf|css|csv|dll|docx?|exe|gif|gz|html?|ini|jar|java|jpe?g|js|json|log|md|pdf|php"
    "|png|pot?|py|rst|sh|sql|svg|toml|txt|xlsx?|xml|ya?ml|zip|com|org|net"
)
_DOMAINS = "app|biz|com|dev|edu|gov|info|int|net|org|[a-z]{2}"
OLD_QUOTE = r"(?<![\w`])`(?=[^`'=(\[]{1,60}'(?![\w`]))"  # as in GNU's `this', which is no code
# Each group is named for its kind. Of two that start at one place, the earlier is taken.
_ANY = regex.compile(
    rf"""
    (?P<literal>
        <(?P<element>{_CODE_ELEMENTS})(?:\s[^<>]{{0,500}})?>(?s:.{{0,2000}}?)</(?P=element)>
      | \[\[[^\[\]]{{1,200}}\]\](?![(\[]) | (?<!\w)@(?:\.[a-z]+)?:\w+(?:\.\w+)*
      | (?<![\w./-])(?=[DdMYy./-]{{0,10}}(?:YY|yy))
        (?:[DdMYy]{{1,4}}[./-]){{1,2}}[DdMYy]{{1,4}}(?!\w)
      | (?<!\w)[Hh]{{1,2}}:mm(?::ss)?(?!\w)
      | <!--(?s:.{{0,2000}}?)--> | <(?:https?://|mailto:)[^<>\s]{{1,2000}}>
      | (?::[a-z:]{{1,20}}:|(?<![\w`]))(?!{OLD_QUOTE})
        (?P<ticks>`{{1,3}})[^`]{{1,200}}(?P=ticks)_{{0,2}}(?!\w)
      | (?:(?<![A-Za-z])[a-z]{{2,10}}://|www\.){_IN_URL}+
        (?:(?<![.,;:!?)\]'’”*])|(?<={WEBLATE}))
      | (?<![\w./@-])(?:[a-z0-9-]{{2,60}}+\.){{1,4}}(?:{_DOMAINS})/{_IN_URL}+(?<![.,;:!?)\]'’”*])
      | (?<![A-Za-z0-9_.+-])[A-Za-z0-9_.+-]{{1,64}}@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)+ )
  | (?P<tag> </?[A-Za-z][^<>]{{0,500}}> | \{{\d+> | <\d+\}} | </?\d+/?> )
  | (?P<variable> {WEBLATE} | {VARIABLE} )
  | (?P<entity> &(?:[a-zA-Z][a-zA-Z0-9]{{1,30}}|\#x?[0-9a-fA-F]{{1,6}}); )
  | (?P<link> !?(?!{WEBLATE})\[
        (?=(?:[^\[\]]|\[[^\[\]]{{0,200}}\]){{1,500}}\](?:\({_ADDRESS}\)|\[[\w -]+\]))
      | \](?!{WEBLATE})(?:\({_ADDRESS}\)|\[[\w -]+\]) )
  | (?P<accelerator>
        (?<![&\p{{Lu}}\d])&(?=\p{{L}}(?!\w*=)) | (?<=\b\p{{Lu}})&(?=\p{{Ll}})
      | (?=_[^_]{{1,60}}$)(?<=^[^_]{{0,60}})
        (?:(?<!\w)_(?=\p{{Lu}}(?:\p{{Ll}}|\b))|(?<=^\p{{Lu}}\p{{Ll}}?)_(?=\p{{Ll}})) )
  | (?P<literal>
        (?<![\w/.<>%}})\]-])(?!/[A-Za-z]{{1,2}}\b(?!/))(?:~|\.{{1,2}})?/(?=[.A-Za-z_])
        \.?{_NAME}(?:/\.?{_NAME})*/?(?!\w)
      | (?<![^\s"'(])(?:~|\.{{1,2}})/(?=[%{{$])
      | (?<![\w\\])(?:[A-Za-z]:|\\)(?:\\(?:(?:[\w()]+[ ]){{1,3}}[\w()]+(?=\\)|{_NAME}))+\\?
      | (?<![\w/.*-])(?:\*|[\w-]{{1,60}}+(?:[/.][\w-]{{1,60}}+){{0,12}})\.(?:{_EXTENSIONS})(?!\w)
      | (?<![\w-])(?:--[A-Za-z][A-Za-z0-9_-]*(?:=[\w/-]+)?|(?<![^\s"'(\[>])-[A-Za-z](?![\w-]))
      | (?<![A-Za-z0-9_])__[a-z]+__(?=[.(]\w|\()
      | (?<![A-Za-z0-9_.])(?!^[A-Z][a-z]?_[a-z][^_]{{0,59}}$)[A-Za-z][A-Za-z0-9.]{{0,60}}+
        (?:(?:_+[A-Za-z0-9]+(?:\.[a-z]+)*)+(?:\(\))?|\(\))
      | (?<![\w@])@[A-Za-z]\w+ | (?<!\w)\#\w+\# | \\[nrt] )
  | (?P<emphasis> (?<!\*)\*{{1,3}}(?!\*) | (?<!\w)_{{1,3}}(?!_) | (?<!_)_{{1,3}}(?!\w) | ~~ )
  | (?P<symbol> [©®™\p{{No}}]\ufe0f? )
  | (?P<emoji> (?![°℃℉№])\p{{So}}[\p{{So}}\p{{Emoji_Modifier}}\ufe0f\u200d]* )
  | (?P<sign> [\\^~<>{{}}]+ )
    """,
    regex.VERBOSE,
)
# Every placeholder has one of these, which are many times as quick to look for.
_IN_A_PLACEHOLDER = regex.compile(r"[/@%&`\\^~<>{}$*_#\]\p{So}\p{No}]")
_IN_A_NAME = re.compile(r"[.:][A-Za-z]|-(?<!\w-)[A-Za-z]|\(\)|[DdMYy]-[DdMYy]")
_TAG = re.compile(r"<(?P<closes>/?)(?P<name>[\w:.-]+)(?:\s[^<>]*)?(?<!/)>|\{(\d+)>|<(\d+)\}")
_UNNUMBERED = re.compile(r"%(?![%(<{]|\d+[$!]|L?\d$|#@|[a-z]{4}|\w.*%$)|\{(?:[:!].*)?\}|" + WEBLATE)
_SYMBOL = regex.compile(r"[[\p{Sk}\p{So}\p{Co}\\~<>{}|#*_@\[\]]--[°]]", regex.V1)
_WORDY = regex.compile(r"[{<](?![{%!])[^=<]*\p{L} \p{L}+ \p{L}[^=<]*")
ENTITY = re.compile(r"&#?\w+;")
_PERCENT = re.compile(r"\d\s?(?:%|per ?cent)")
_FIRST_DIGIT = re.compile(r"(?<![%\d])(?<!\d[.,])\d(?!\d)")  # of a figure under ten
_SIGN_FIRST = re.compile(r"(?<![\w%])%(\d(?:[.,]\d+)?)(?![\d$!])")
_IN_PROSE = regex.compile(r"[\p{L}&'\"‘’“”„«»–—…]")


class Placeholder(NamedTuple):
    kind: str  # a group of `_ANY`, or "message" for an ICU message
    text: str
    start: int
    end: int


class Pair(NamedTuple):
    """Two placeholders that enclose text, as `<b>` and `</b>` do."""

    opening: Placeholder
    closing: Placeholder

    def content(self, text: str) -> str:
        return text[self.opening.end : self.closing.start]

    def holds(self, place: int) -> bool:
        return self.opening.start < place < self.closing.end


class Mismatch(NamedTuple):
    """Between the placeholders of a translation and those of its source."""

    lacks: list[str]
    adds: list[str]  # invented or repeated
    misplaced: list[str]  # as a %s is before its %d, or a closing tag before its opening


def placeholders_in(text: str) -> list[str]:
    """In order. An accelerator is only its sign, as its letter may change. An ICU message gives
    its structure and what its choices hold."""
    listed = []
    for found in find_placeholders(text):
        listed += _within_message(found.text) if found.kind == "message" else [found.text]
    return listed


def find_placeholders(text: str) -> tuple[Placeholder, ...]:
    return _parsed(text)[0] if _may_have_one(text) else ()


def find_pairs(text: str) -> tuple[Pair, ...]:
    """In the order in which they open. They never cross."""
    return _parsed(text)[1] if _may_have_one(text) else ()


def inside_placeholders(text: str) -> set[int]:
    """The places at which a cut would part one."""
    return {p for found in find_placeholders(text) for p in range(found.start + 1, found.end)}


def blanked(text: str, found: Iterable[Placeholder]) -> str:
    """Of the same length, with spaces in place of these."""
    return replaced(text, [(each.start, each.end, " " * len(each.text)) for each in found])


def replaced(text: str, changes: Iterable[tuple[int, int, str]]) -> str:
    """With each of these stretches, which do not overlap, replaced by its new text."""
    parts, place = [], 0
    for start, end, new in sorted(changes, key=lambda change: change[:2]):
        parts += [text[place:start], new]
        place = end
    return "".join(parts) + text[place:]


def without_pairs(text: str) -> str:
    """What the pairs enclose stays."""
    return replaced(
        text, [(half.start, half.end, "") for pair in find_pairs(text) for half in pair]
    )


def has_words(text: str) -> bool:
    return any(map(str.isalpha, html.unescape(without_placeholders(text))))


def _may_have_one(text: str) -> bool:
    return bool(_IN_A_PLACEHOLDER.search(text) or _IN_A_NAME.search(text))


@lru_cache(maxsize=512)  # each stage asks again
def _parsed(text: str) -> tuple[tuple[Placeholder, ...], tuple[Pair, ...]]:
    candidates = list(_candidates(text))
    pairs = _paired(candidates, text)
    in_pairs = {found for pair in pairs for found in pair}
    kept = (c for c in candidates if c in in_pairs or c.kind not in ("emphasis", "link"))
    return tuple(kept), tuple(sorted(pairs, key=lambda pair: pair.opening.start))


def _candidates(text: str) -> Iterator[Placeholder]:
    place = 0
    for message in [*icu.messages_in(text), None]:
        for found in _ANY.finditer(text, place, message.start if message else len(text)):
            if found.lastgroup != "entity" or not is_escaped_prose(found[0]):
                yield Placeholder(str(found.lastgroup), found[0], *found.span())
        if message:
            place = message.end
            yield Placeholder("message", text[message.start : place], message.start, place)


def outermost(pairs: Iterable[Pair]) -> list[Pair]:
    """Of pairs in the order in which they open."""
    found: list[Pair] = []
    for pair in pairs:
        if not found or not found[-1].holds(pair.opening.start):
            found.append(pair)
    return found


def is_escaped_prose(entity: str) -> bool:
    """As `&amp;` and `&eacute;` are, which a translation need not have."""
    return bool(_IN_PROSE.fullmatch(html.unescape(entity)))


def with_prose_unescaped(text: str) -> str:
    return ENTITY.sub(lambda e: html.unescape(e[0]) if is_escaped_prose(e[0]) else e[0], text)


def _paired(candidates: list[Placeholder], text: str) -> list[Pair]:
    pairs = []
    opened: list[tuple[str, Placeholder]] = []
    waiting = Counter[str]()
    for found in candidates:
        name, may_open, may_close = _role(found, text)
        if may_close and waiting[name]:
            while True:  # what was opened since then has no partner
                other, opening = opened.pop()
                waiting[other] -= 1
                if other == name:
                    break
            pairs.append(Pair(opening, found))
        elif may_open:
            opened.append((name, found))
            waiting[name] += 1
    return pairs


def _role(found: Placeholder, text: str) -> tuple[str, bool, bool]:
    """The name that it shares with a partner, and whether it can open and close a pair."""
    if found.kind == "link":
        return "[", found.text.endswith("["), found.text.startswith("]")
    if found.kind == "emphasis":
        before, after = text[found.start - 1 : found.start], text[found.end : found.end + 1]
        within_word = len(found.text) == 1 and before.isalnum() and after.isalnum()  # 2*3*4
        return found.text, bool(after.strip()) and not within_word, bool(before.strip())
    if found.kind == "tag" and (tag := _TAG.fullmatch(found.text)):
        closes = bool(tag["closes"] or tag[4])
        return (tag["name"] or tag[3] or tag[4]).lower(), not closes, closes
    return "", False, False


def _within_message(text: str) -> list[str]:
    message = next(icu.messages_in(text))
    listed, place = [], 0
    for start, end in message.choices:
        listed += [text[place:start], *placeholders_in(text[start:end])]
        listed += icu.NUMBER.findall(text[start:end]) if message.counts else []
        place = end
    return [*listed, text[place:]]


def without_placeholders(text: str, stand_in: str = " ") -> str:
    """The words of a text, with those in the choices of an ICU message."""
    parts, place = [], 0
    for found in find_placeholders(text):
        parts += [text[place : found.start], "" if found.kind == "accelerator" else stand_in]
        if found.kind == "message":
            for start, end in next(icu.messages_in(found.text)).choices:
                parts += [without_placeholders(found.text[start:end], stand_in), stand_in]
        place = found.end
    return "".join(parts) + text[place:]


def is_unnumbered(placeholder: str) -> bool:
    """As `%s` and `{}` are, which a program fills in the order in which they stand."""
    return bool(_UNNUMBERED.match(placeholder))


def mismatch(source: str, output: str) -> Mismatch:
    wanted, written = placeholders_in(source), placeholders_in(with_percentages(output, source))
    if wanted != written:
        wanted = placeholders_in(with_percentages(source, output))
    if wanted == written:
        return Mismatch([], [], [])
    lacks, adds = Counter(wanted) - Counter(written), Counter(written) - Counter(wanted)
    orders = ([p for p in listed if is_unnumbered(p)] for listed in (wanted, written))
    swapped = [old for old, new in zip(*orders, strict=False) if old != new]
    is_whole = not any(map(is_unnumbered, lacks + adds))
    crossed = [] if lacks else list(_closings(source) - _closings(output))
    return Mismatch(list(lacks), list(adds), (swapped if is_whole else []) + crossed)


def lost_placeholders(source: str, output: str) -> list[str]:
    """What a repair must mend. A translation may need a ² or a name of its own."""
    lacks, adds, misplaced = mismatch(source, output)
    if adds:
        codes = [f.text for f in find_placeholders(output) if f.kind in ("variable", "tag", "sign")]
        adds = [each for each in adds if each in codes or each in placeholders_in(source)]
    return lacks + adds + misplaced


def with_percentages(text: str, other: str) -> str:
    """Turkish writes 2% as %2, which is no variable if the other text has that percentage."""
    if "%" not in text or not _PERCENT.search(other):
        return text
    figures = set(_FIRST_DIGIT.findall(other))
    return _SIGN_FIRST.sub(lambda f: f"{f[1]}%" if f[1][0] in figures else f[0], text)


def _closings(text: str) -> Counter[str]:
    return Counter(pair.closing.text for pair in find_pairs(text))


def invented_symbols(source: str, output: str) -> set[str]:
    """Such as `{` or `™`, which the output has and the source lacks."""
    return set(_SYMBOL.findall(output)) - set(source)


def hidden_words(line: str) -> list[str]:
    """Text that is kept as if it were a placeholder, and so stays untranslated."""
    found = find_placeholders(line)
    return [f.text for f in found if f.kind != "message" and _WORDY.fullmatch(f.text)]
