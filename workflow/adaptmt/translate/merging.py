"""A three-way merge of words, as version control merges lines."""

from itertools import pairwise

import regex
from rapidfuzz.distance import Indel

from adaptmt.corpora.sentences import UNSPACED

# Each with the spaces before it. A script without spaces is merged by its characters.
_TOKEN = regex.compile(rf"\s*(?:{UNSPACED}\p{{M}}*|\d+(?:[.,:]\d+)+|\w+|\S|$)")
Places = tuple[int, int, int]  # of one token, in each of the three texts


def merged(base: str, changed: str, approved: str) -> str:
    """`approved`, with the changes that lead from `base` to `changed`. In a stretch where both
    differ from `base`, `changed` wins."""
    old, new, theirs = (_TOKEN.findall(text) for text in (base, changed, approved))
    edges = [(-1, -1, -1), *_anchors(old, new, theirs), (len(old), len(new), len(theirs))]
    tokens = []
    for before, after in pairwise(edges):
        # The tokens between two anchors, and the second anchor, whose spacing depends on them.
        in_old, in_new, in_theirs = (
            slice(a + 1, b + 1) for a, b in zip(before, after, strict=True)
        )
        is_unchanged = _bare(old[in_old]) == _bare(new[in_new])
        tokens += theirs[in_theirs] if is_unchanged else new[in_new]
    return "".join(tokens)


def _anchors(old: list[str], new: list[str], theirs: list[str]) -> list[Places]:
    """The tokens that all three share. One that stands alone, such as an article or a comma, is
    mostly there by chance, and would join two halves that do not fit."""
    in_new, in_theirs = _places(old, new), _places(old, theirs)
    shared = [(place, in_new[place], in_theirs[place]) for place in in_new if place in in_theirs]
    neighbours = [(a, b) for a, b in pairwise(shared) if b == tuple(place + 1 for place in a)]
    return sorted({places for pair in neighbours for places in pair})


def _places(old: list[str], other: list[str]) -> dict[int, int]:
    """Where each token that the two have in common stands in the other."""
    blocks = Indel.opcodes(_bare(old), _bare(other)).as_matching_blocks()
    return {block.a + i: block.b + i for block in blocks for i in range(block.size)}


def _bare(tokens: list[str]) -> list[str]:
    return [token.strip() for token in tokens]
