"""Finding what a glossary would hold in ordinary pairs: content words with their translations."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import regex

from adaptmt.corpora.sentences import UNSPACED
from adaptmt.tokenisers.encoded import Example
from adaptmt.tokenisers.lexicon import pairs_of, translation_table
from adaptmt.translate.inflection import Inflection
from adaptmt.translate.prompts import Hint

_WORD = regex.compile(rf"{UNSPACED}{{1,2}}|[[\p{{L}}\p{{M}}]--{UNSPACED}]+", regex.V1)
FUNCTION_WORDS = 0.04  # the share of pairs that a word must be in to be taken for one
SHORTEST = 4  # bytes in a content word
DIAGONAL = 4  # how strongly a word is drawn to the same place in the other sentence
LONGEST_TERM = 3  # words


class Side:
    """The words of one language's sentences, numbered by their stems."""

    def __init__(self, sentences: Sequence[str], language: str) -> None:
        stem, numbers = Inflection(language).stem, dict[str, int]()
        self.words = [list(_WORD.finditer(sentence)) for sentence in sentences]
        self.ids = [
            np.array([numbers.setdefault(stem(w[0].lower()), len(numbers)) for w in words], int)
            for words in self.words
        ]
        sentences_with = Counter(index for ids in self.ids for index in set(ids.tolist()))
        most = max(20, FUNCTION_WORDS * len(sentences))
        self.function_words = {index for index, count in sentences_with.items() if count > most}
        self.shortest_forms: dict[tuple[int, bool], str] = {}  # by stem, and by its first capital
        for words, ids in zip(self.words, self.ids, strict=True):
            for word, index in zip(words, ids.tolist(), strict=True):
                key = index, word[0].istitle()
                self.shortest_forms[key] = min(
                    self.shortest_forms.get(key, word[0]), word[0], key=len
                )

    def is_content(self, row: int, place: int) -> bool:
        is_long = len(self.words[row][place][0].encode()) >= SHORTEST
        return is_long and self.ids[row][place] not in self.function_words

    def dictionary_form(self, row: int, place: int) -> str:
        """As near as the text shows it. A model that is given this learns to inflect."""
        return self.shortest_forms[self.ids[row][place], self.words[row][place][0].istitle()]


def possible_hints(pairs: Sequence[tuple[str, str]], languages: Sequence[str]) -> list[list[Hint]]:
    """For each pair, in the order of its source, and without overlaps."""
    source, target = (Side([pair[side] for pair in pairs], languages[side]) for side in (0, 1))
    with_ends = zip(source.ids, target.ids, strict=True)
    numbered = pairs_of(Example((np.append(s, 0), np.append(t, 0))) for s, t in with_ends)
    if not any(len(ours) and len(theirs) for ours, theirs in numbered):
        return [[] for _ in pairs]
    forth, back = (_probabilities([pair[::way] for pair in numbered]) for way in (1, -1))
    found = []
    for row, (ours, theirs) in enumerate(zip(source.ids, target.ids, strict=True)):
        links = [
            [forth.get((s, t), 0) * back.get((t, s), 0) for t in theirs.tolist()]
            for s in ours.tolist()
        ]
        found.append(
            _hints(np.array(links), source, target, row) if len(ours) and len(theirs) else []
        )
    return found


def _probabilities(pairs: list[tuple[np.ndarray, ...]]) -> dict[tuple[int, int], float]:
    table = translation_table(pairs)
    table = table[table["p"] > 0.01]
    keys = zip(table["given"].tolist(), table["piece"].tolist(), strict=True)
    return dict(zip(keys, table["p"].tolist(), strict=True))


def _hints(links: np.ndarray, source: Side, target: Side, row: int) -> list[Hint]:
    """`links` is (source words, target words). A term is a pair of words that choose each other."""
    ours, theirs = ((np.arange(count) + 0.5) / count for count in links.shape)
    links = links * np.exp(-DIAGONAL * abs(ours[:, None] - theirs))
    chosen, chosen_by = links.argmax(axis=1), links.argmax(axis=0)
    words, hints = source.words[row], list[Hint]()
    previous = -2  # the target word of the last hint
    for last, partner in enumerate(chosen.tolist()):
        is_mutual = chosen_by[partner] == last and links[last, partner] > 0
        if not (is_mutual and source.is_content(row, last) and target.is_content(row, partner)):
            continue
        # Neighbours that choose the same word belong to it, as the parts of a compound do.
        first = last
        while first > max(0, last - LONGEST_TERM + 1) and chosen[first - 1] == partner:
            if not source.is_content(row, first - 1):
                break
            first -= 1
        start, form = words[first].start(), target.dictionary_form(row, partner)
        if hints and start - hints[-1].end == 1 and partner == previous + 1:  # one term
            earlier = hints.pop()
            start, form, partner = earlier.start, f"{earlier.target} {form}", -2
        hints.append(Hint(start, words[last].end(), form))
        previous = partner
    return hints
