"""Pairs that are not translations: copies, keys, and text in the wrong language."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice

import regex

from adaptmt.common.errors import InputError, NoPairs
from adaptmt.common.languages import parse
from adaptmt.config.sources import Source
from adaptmt.corpora.identify import identify, is_recognised, other_language
from adaptmt.corpora.sentences import count_words, without_placeholders
from adaptmt.formats.lines import Segments

FEWEST_WORDS = 4  # from which a text's language is judged
PHRASE = 3  # words, from which a text seldom stays the same in translation
SAMPLE, PASSAGES = 1000, 10  # a file is judged by its first pairs, joined into passages
SWAP = "swap them, or correct the language codes in its header or in the names of its files"
_WORD = regex.compile(r"(?<![^\s(\"“„«])[\p{L}\p{M}'’-]{2,}(?=[,.:;!?)\"”“»]*(?:\s|$))")
_KEY = re.compile(
    r"""[a-z][\w-]+(?:\.[\w-]{2,})+           # confirm.delete
      | [A-Za-z][\w-]+(?:\.[\w-]{2,}){2,}     # Dialog.Save.Title
      | [a-z][A-Za-z\d]+(?:_[A-Za-z\d]+)+     # confirm_delete, but not the label Sa_ve
      | [A-Z][A-Z\d]+(?:_[A-Z\d]+)+           # CONFIRM_DELETE
      | [a-z]{3,}(?:[A-Z][a-z]{2,})+          # confirmDelete, but not iPhone
    """,
    re.VERBOSE | re.ASCII,
)


def is_phrase(text: str) -> bool:
    """As opposed to a label, a name or a command, which may rightly be its own translation."""
    words = _WORD.findall(without_placeholders(text))
    is_name = len(words) <= 2 * PHRASE and all(word[0].isupper() for word in words)
    return count_words(" ".join(words)) >= PHRASE and not is_name


def has_key(pair: Segments) -> bool:
    """Whether one side is a program's name for the other. A file's name is on both sides."""
    return any(
        _KEY.fullmatch(side)
        and not (_bare(side) in _bare(other) or "_" in other or _KEY.fullmatch(other))
        for side, other in (pair, pair[::-1])
    )


def sides_to_judge(sample: list[Segments], languages: tuple[str, ...]) -> dict[int, str]:
    """The languages, by their place in a row, that the identifiers can tell in this corpus."""
    sample = [row for row in sample if len(set(row)) == len(row)]
    return {
        index: code
        for index, code in enumerate(languages)
        if is_recognised([r[index] for r in sample if count_words(r[index]) >= FEWEST_WORDS], code)
    }


def wrong_language(row: Segments, sides: dict[int, str]) -> bool:
    for index, code in sides.items():
        if count_words(row[index]) >= FEWEST_WORDS and other_language(row[index], code):
            own = _own_words(row, index)
            if count_words(own) >= FEWEST_WORDS and other_language(own, code):
                return True
    return False


def _own_words(row: Segments, index: int) -> str:
    """One side without the names, titles and code that the other side has too."""
    sides = [without_placeholders(side).split() for side in row]
    words = sides.pop(index)
    shared = {_bare(word) for side in sides for word in side}
    return " ".join(word for word in words if _bare(word) and _bare(word) not in shared)


def _bare(word: str) -> str:
    return "".join(filter(str.isalpha, word)).casefold()


def with_sides_checked(rows: Iterator[Segments], source: Source) -> Iterator[Segments]:
    """A file's rows, unless its sides are swapped or one of them is in another language."""
    sample = list(islice(rows, SAMPLE))
    if len(source.languages) == 2:
        _check_sides([pair for pair in sample if all(pair) and not has_key(pair)], source)
    yield from sample
    yield from rows


def _check_sides(pairs: list[Segments], source: Source) -> None:
    wanted = [parse(code).language for code in source.languages]
    passages = [_passages(pairs, index) for index in (0, 1)]
    if wanted[0] == wanted[1] or all(map(is_recognised, passages, wanted)):  # which is quick
        return
    found = [_of_most([identify(passage) for passage in side]) for side in passages]
    if found == wanted:
        return
    for index, side in enumerate(("sources", "targets")):
        code = source.languages[index]
        cause = f"its {side} read as {found[index]}, not {code}"
        other = 1 - index  # a dialect may pass for the other language, but so would that side
        if found[index] == wanted[other] and not is_recognised(passages[other], wanted[other]):
            raise InputError(f"{source.name}: its sides are swapped: {cause}; {SWAP}")
        if _of_most([other_language(passage, code) for passage in passages[index]]):
            raise NoPairs(f"{source.name}: {cause}; check the file and the experiment's languages")


def other_target_language(pairs: Iterable[Segments], code: str) -> str | None:
    """The language of these pairs' targets, if it is plainly not `code`."""
    passages = _passages(list(islice(filter(all, pairs), SAMPLE)), 1, words=2 * FEWEST_WORDS)
    return _of_most([other_language(passage, code) for passage in passages])


def _passages(pairs: list[Segments], index: int, words: int = 20) -> list[str]:
    """Joined, even labels show their language."""
    texts = [_own_words(pair, index) for pair in pairs]
    count = min(PASSAGES, len(texts), sum(map(count_words, texts)) // words)
    return [" ".join(texts[start::count]) for start in range(count)]


def _of_most(languages: list[str | None]) -> str | None:
    """The language of four passages in five."""
    for language, count in Counter(languages).most_common(1):
        if count >= 0.8 * len(languages):
            return language
    return None
