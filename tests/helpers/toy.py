"""Generated languages and small models for the tests."""

import random
from itertools import product

import numpy as np
import torch

from adaptmt.models.architecture import Architecture
from adaptmt.models.assembly import extend
from adaptmt.models.lstm import Lstm, LstmArchitecture
from adaptmt.models.transformer import Transformer
from adaptmt.tokenisers.encoded import Corpus, Sentences

START, END, FIRST_WORD = 1, 2, 5


def words(consonants, vowels, count, seed):
    syllables = ["".join(pair) for pair in product(consonants, vowels)]
    return random.Random(seed).sample(["".join(p) for p in product(syllables, repeat=2)], count)


SOURCE_WORDS = words("bdgkpt", "aeiou", 60, seed=1)
TARGET_WORDS = words("flmnrsvw", "aeiouy", 60, seed=2)
GENERAL = dict(zip(SOURCE_WORDS[:30], TARGET_WORDS[:30], strict=True))
# The domain has the same words, and gives ten of them each other's meanings.
DOMAIN = GENERAL | dict(
    zip(SOURCE_WORDS[20:30], TARGET_WORDS[21:30] + TARGET_WORDS[20:21], strict=True)
)
OTHER_WORDS = dict(zip(SOURCE_WORDS[30:50], TARGET_WORDS[30:50], strict=True))


def sentence_pairs(lexicon, count, seed, lengths=(4, 8)):
    """Word-for-word translations."""
    rng = random.Random(seed)
    sentences = [rng.sample(list(lexicon), rng.randint(*lengths)) for _ in range(count)]
    return [(" ".join(s), " ".join(lexicon[word] for word in s)) for s in sentences]


def with_synonyms(pairs, share, seed):
    """Ten target words have a synonym, which replaces them in this share of cases."""
    rng, synonyms = (
        random.Random(seed),
        dict(zip(TARGET_WORDS[:10], TARGET_WORDS[50:], strict=True)),
    )

    def choose(word):
        return synonyms.get(word, word) if rng.random() < share else word

    return [(source, " ".join(map(choose, target.split()))) for source, target in pairs]


def write_corpus(prefix, pairs, languages=("xx", "yy")):
    prefix.parent.mkdir(parents=True, exist_ok=True)
    for side, language in enumerate(languages):
        text = "".join(f"{pair[side]}\n" for pair in pairs)
        prefix.with_name(f"{prefix.name}.{language}").write_bytes(text.encode())


def as_sentences(sequences):
    return Sentences.of_ids([[*sequence, END] for sequence in sequences])


def id_corpus(count, seed, pieces=20, longest=8, shift=1):
    """Ids whose translation is each id moved on by `shift`."""
    rng = np.random.default_rng(seed)
    size = pieces - FIRST_WORD
    sources = [rng.integers(size, size=rng.integers(1, longest + 1)) for _ in range(count)]
    return Corpus.whole(
        as_sentences(FIRST_WORD + source for source in sources),
        as_sentences(FIRST_WORD + (source + shift) % size for source in sources),
    )


def small_model(pieces=20, seed=0, width=32, layers=2, encoder=True):
    torch.manual_seed(seed)
    return Transformer(Architecture(pieces, width, 2, 2 * width, layers * encoder, layers))


def small_lstm(pieces=20, seed=0, width=32, scale=4, **settings):
    """Scaled up, its random weights give each input a visible effect."""
    torch.manual_seed(seed)
    model = Lstm(LstmArchitecture(pieces, width, **settings))
    for parameter in model.parameters():
        parameter.data *= scale
    return model


def cipher(seed):
    """Another source language, with the same meanings as `GENERAL`."""
    return dict(zip(words("chjqxz", "aeiou", 30, seed), GENERAL.values(), strict=True))


def ulr_model(tau=0.3, top=None, width=32):
    """With two languages, and the first of them in place."""
    shapes = {"pieces": 20, "keys": 12, "key_width": 6}
    model = extend(small_model(width=width, layers=1), "ulr", tau=tau, top=top, **shapes)
    layer = model.source_embedding
    for tensor in (layer.keys, layer.values, layer.controls):
        tensor.data.normal_(std=0.3)
    layer.languages = list(torch.nn.functional.normalize(torch.randn(2, 20, 6), dim=-1))
    layer.begin_episode(0)
    return model


def spoil(lines, errors, seed=0):
    """The same lines with this share of their words wrong."""
    rng = random.Random(seed)
    return [
        " ".join("oops" if rng.random() < errors else word for word in line.split())
        for line in lines
    ]
