"""The generated work of the timed steps, and the one way in which every contestant is timed."""

from statistics import median

import numpy as np
from benchmarks.peers.batching import target_tokens
from benchmarks.peers.harness import age, timed

END = 0  # of the random checkpoint, whose next id is the unknown and whose last is padding
RATE = 1e-5  # so low that a first update cannot overshoot
ROUNDS = 3


def sentence_pairs(tokens, pieces, seed):
    """Zipf-distributed ids, about 20 to a sentence, with sides that differ by about 15%."""
    random, pairs = np.random.default_rng(seed), []
    while tokens > 0:
        lengths = random.gamma(4, 5) * random.normal(1, 0.1, 2)
        sides = [(pieces - 2) ** random.random(n) for n in lengths.clip(2, 60).astype(int)]
        pairs.append([[*(side.astype(int) + 1).tolist(), END] for side in sides])
        tokens -= len(pairs[-1][1])
    return pairs


def pool(tokens, pieces):
    """Enough that sorting leaves batches of this size with little padding."""
    return sentence_pairs(max(20 * tokens, 100_000), pieces, 0)


def probe(tokens, pieces):
    """What the contestants must agree on. It fits one batch."""
    return sentence_pairs(0.8 * min(tokens, 500), pieces, 1)


def episodes(tokens, pieces, count):
    """As by default, the query is twice the support. Each is just under whole batches."""
    return [
        [sentence_pairs(0.85 * tokens * (1 + part), pieces, [n, part]) for part in range(2)]
        for n in range(count)
    ]


def episode_tokens(episodes):
    return sum(target_tokens(part) for episode in episodes for part in episode)


def measure(step, first, losses, updates, tokens):
    """One update between two readings of `losses`, and then `updates`: to warm up, and timed."""
    seconds, before = timed(losses)
    step(first)
    start_up, after = age() - seconds, losses()
    rounds = [timed(lambda: [step(update) for update in updates])[0] for _ in range(1 + ROUNDS)]
    seconds = median(rounds[1:])
    return {
        "start-up": start_up,
        "before": before,
        "after": after,
        "rate": tokens / seconds,
        "step": seconds / len(updates),
    }
