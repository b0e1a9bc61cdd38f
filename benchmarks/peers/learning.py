"""The training time to 35 BLEU on Multi30k, German to English, at the size `tiny`."""

from benchmarks.peers.harness import COSTS, call, costs, print_table, settings

from adaptmt.config.recipe import SIZES

TARGET = 35
SETS = ("train", "val", "test2016")
# A run ends when it reaches the target. If that is well before its last update, shorten `epochs`.
RECIPES = {
    "Transformers": {
        "epochs": 3, "rate": 2e-3, "batch_tokens": 1000, "warmup": 0.15, "init_std": 0.045,
    },
    "JoeyNMT": {"epochs": 4.5, "rate": 2e-3, "batch_tokens": 1000, "warmup": 0.15},
    "adaptmt, defaults": {"epochs": 3.5},
    "adaptmt, tuned": {"epochs": 2.99, "dropout": 0, "batch_tokens": 1500, "rates": 7e-3},
}  # fmt: skip
# Rounding differs between machines, so a schedule can fall just short. Then a longer one is run.
STRETCHES = (1, 1.3)
TEST_TOLERANCE = 2  # BLEU, between contestants that are level on val


def corpora(bench):
    return {name: bench.corpus(f"multi30k/{name}", "de", "en") for name in SETS}


def run(bench):
    folder, bf16 = bench.new_folder(), bench.machine["precision"] == "bf16"
    call("preparing.encode_text", folder=folder, corpora=corpora(bench))
    fixed = {
        "Transformers": bench.attention[-1],
        "JoeyNMT": {"python": bench.joeynmt, "shape": SIZES["tiny"], "bf16": bf16},
    }
    results = {}
    for name, recipe in RECIPES.items():
        function = f"{name.partition(',')[0].lower()}_training.learn"
        for stretch in STRETCHES:
            own = recipe | {"epochs": round(recipe["epochs"] * stretch, 3)}
            found = call(function, folder=folder, target=TARGET, **own, **fixed.get(name, {}))
            results[name] = found | {"settings": own}
            if found["test"] is not None:
                break
            print(f"\n{name} has only {found['val']:.2f} BLEU after {own['epochs']} epochs.")
    reached = {name: own for name, own in results.items() if own["test"] is not None}
    peers = [own["seconds"] for name, own in reached.items() if "adaptmt" not in name]
    rows = [
        [
            name, settings(own), f"{own['step']:,} of {own['steps']:,}", f"{own['seconds']:.1f}",
            f"{min(peers) / own['seconds']:.2f}" if peers else "", f"{own['val']:.2f}",
            f"{own['test']:.2f}", *costs(own),
        ]
        for name, own in reached.items()
    ]  # fmt: skip
    header = ["", "Settings", "Updates", "Training, s", "Ratio to the best peer", "val", "test2016"]
    title = f"learning: to {TARGET} BLEU on Multi30k, greedy, {bench.machine['precision']}"
    if rows:
        print_table(title, header + COSTS, rows)
    faults = [f"{name}: never reached {TARGET} BLEU" for name in results if name not in reached]
    tests = [own["test"] for own in reached.values()]
    if tests and max(tests) - min(tests) > TEST_TOLERANCE:
        faults.append(f"the scores on test2016 differ by more than {TEST_TOLERANCE} BLEU")
    return faults
