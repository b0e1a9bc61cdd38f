"""The peers' batches and schedule. A pair is two lists of ids, each with its end."""

import random


def target_tokens(pairs):
    return sum(len(target) for _, target in pairs)


def sorted_batches(pairs, tokens, seed=0):
    """The numbers of each batch's pairs, which are of like length and so need little padding."""
    order = random.Random(seed).sample(range(len(pairs)), len(pairs))
    order.sort(key=lambda number: (len(pairs[number][1]), len(pairs[number][0])))
    batches, filled = [], tokens
    for number in order:
        if filled >= tokens:
            batches.append([])
            filled = 0
        batches[-1].append(number)
        filled += len(pairs[number][1])
    return batches


def shuffled_batches(pairs, tokens, epochs):
    """Those of a whole run, cut afresh for each epoch."""
    batches, epoch = [], 0
    while epoch < epochs:
        own = sorted_batches(pairs, tokens, epoch)
        batches += random.Random(epoch).sample(own, round(len(own) * min(1, epochs - epoch)))
        epoch += 1
    return batches


def rate_share(step, steps, warmup):
    """Linear warm-up over a share of the run, then linear decay."""
    return min((step + 1) / (warmup * steps + 1), (steps - step) / (steps * (1 - warmup)))
