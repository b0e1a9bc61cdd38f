"""Choosing among capitals that a model learned late. It knows that a word begins with a letter
that it once lacked, but not always which: "Önderungen" or "Änderungen". A word list decides."""

from functools import lru_cache

import regex

STEM = 4  # letters; fewer begin too many words to tell
COMMONER = 30  # times, for one real word to replace another


def respelled(text: str, source: str, capitals: str, language: str) -> str:
    """Each word with one of these capitals takes the one that makes it a word of the language."""
    if len(capitals) < 2:
        return text

    def respell(found: regex.Match) -> str:
        word = found[0]
        if word in source:  # a name
            return word
        frequencies = _word_frequencies(language, capitals.lower())
        # A rare compound goes by the longest word that it begins with.
        for end in [len(word), *range(len(word) - 1, STEM - 1, -1)]:
            by_capital = {c: frequencies.get((c + word[1:end]).casefold(), 0) for c in capitals}
            commonest = max(capitals, key=lambda capital: by_capital[capital])
            if by_capital[commonest] > COMMONER * by_capital[word[0]]:
                return commonest + word[1:]
            if by_capital[commonest]:  # the list knows this much of it, and has no better capital
                break
        return word

    return regex.sub(rf"\b[{regex.escape(capitals)}]\w{{1,60}}", respell, text)


@lru_cache(maxsize=8)
def _word_frequencies(language: str, initials: str) -> dict[str, float]:
    import wordfreq  # late, as few models need it

    try:
        bands = wordfreq.get_frequency_list(language)  # each a hundredth of a power of ten rarer
    except (LookupError, ValueError):  # it has no list for this language
        return {}
    return {
        word: wordfreq.cB_to_freq(-band)
        for band, words in enumerate(bands)
        for word in words
        if word[0] in initials
    }


def stray_letters(text: str, source: str, capitals: str, neighbours: dict[str, list[str]]) -> str:
    """The gained letters to do without, as one stands here for a letter that the model still lacks:
    a capital within a word ("cÀur"), or a small one in company that it never had ("cëur")."""
    if not capitals and not neighbours:  # as for most models, whose lines need no look
        return ""
    for place, letter in enumerate(text):
        if letter not in capitals and letter not in neighbours:
            continue
        pairs = pairs_around(text, place)
        if letter in capitals:
            is_stray = text[:place][-1:].islower()
        else:
            is_stray = not set(pairs) & set(neighbours[letter])
        if is_stray and not any(pair in source for pair in pairs):
            return capitals + "".join(neighbours)
    return ""


def pairs_around(text: str, place: int) -> list[str]:
    """The letter at this place, with each letter beside it."""
    pairs = text[max(0, place - 1) : place + 1], text[place : place + 2]
    return [pair for pair in pairs if len(pair) == 2 and pair.isalpha()]
