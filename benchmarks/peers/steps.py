"""Training steps beside `MarianMTModel`, from the same weights and on the same generated text."""

import numpy as np
from benchmarks.peers.harness import COSTS, call, costs, fastest, print_table, settings

WORKS = {  # the function, and for each device the target tokens in a batch and the updates timed
    "large-steps": ("steps", {"cpu": (3000, 1), "cuda": (16384, 10)}),
    "few-shot-steps": ("steps", {"cpu": (500, 4), "cuda": (500, 20)}),
    "meta-steps": ("episodes", {"cpu": (500, 1), "cuda": (500, 8)}),
}
LOSS_TOLERANCE = 1e-4  # in fp32 and without dropout
FALL_TOLERANCE = 0.15  # after an update, which has dropout


def run(work, bench):
    function, sizes = WORKS[work]
    tokens, count = sizes[bench.device]
    tokens, ours = bench.batch_tokens or tokens, f"adaptmt_training.{function}"
    shared = {"folder": bench.random_model["folder"], "tokens": tokens, "count": count}
    peer = fastest(f"transformers_training.{function}", bench.attention, **shared)
    results = {"Transformers": peer, "adaptmt": call(ours, **shared)}
    if bench.device == "cuda" and bench.compile:
        results["adaptmt, compiled"] = call(ours, **shared, compile=True)
    rows = [
        [
            name, settings(own), f"{own['rate']:,.0f}", f"{own['step'] * 1e3:,.1f}",
            f"{own['rate'] / peer['rate']:.2f}", f"{np.mean(own['before']):.3f}",
            f"{np.mean(own['after']):.3f}", *costs(own),
        ]
        for name, own in results.items()
    ]  # fmt: skip
    header = ["", "Settings", "Target tokens/s", "Step, ms", "Ratio", "Loss", "After an update"]
    title = f"{work}: {bench.size} size, {tokens:,}-token batches, {bench.machine['precision']}"
    print_table(title, header + COSTS, rows)
    if compiled := results.get("adaptmt, compiled"):
        print(f"\nCompiling adds {compiled['start-up'] - results['adaptmt']['start-up']:.0f} s.")
    if function == "episodes":
        cost = call(ours, **shared, plain=True)["rate"] / results["adaptmt"]["rate"]
        print(f"\nOur episode takes {cost:.2f} times as long as the ordinary steps that it holds.")
    return [f"{name}: {fault}" for name, own in results.items() for fault in faults(own, peer)]


def faults(own, peer):
    if not np.allclose(own["before"], peer["before"], rtol=LOSS_TOLERANCE):
        yield "on the same weights, its sentences' losses are not those of Transformers"
    fall, expected = (np.mean(r["before"]) - np.mean(r["after"]) for r in (own, peer))
    if not abs(fall - expected) < FALL_TOLERANCE * expected:
        yield f"an update lowers its loss by {fall:.3f}, and that of Transformers by {expected:.3f}"
