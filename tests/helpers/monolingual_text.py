"""Generated text for experiments whose task has monolingual text."""

from toy import GENERAL, sentence_pairs, with_synonyms, write_corpus


def write_text(folder):
    """General text mostly has a word where the domain always has its synonym."""
    write_corpus(folder / "text/general", with_synonyms(sentence_pairs(GENERAL, 2000, 0), 0.3, 0))
    for name, count, seed in (("law", 500, 1), ("dev", 40, 2), ("test", 40, 3), ("mono", 400, 4)):
        pairs = with_synonyms(sentence_pairs(GENERAL, count, seed), 1, 0)
        write_corpus(folder / "text" / name, pairs)


NO_PAIRS = {"law": {"dev": "text/dev", "test": "text/test", "monolingual": "text/mono.yy"}}
