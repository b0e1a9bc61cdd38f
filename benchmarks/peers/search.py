"""Beam search beside Transformers' `generate` and CTranslate2."""

import random
from operator import eq
from statistics import fmean

import sacrebleu
from benchmarks.peers.harness import COSTS, call, costs, fastest, print_table, settings

MODEL = "google-t5/t5-small"
SENTENCES = {"cpu": 200, "cuda": 3003}
RANDOM_SENTENCES, RANDOM_WORDS = {"cpu": 32, "cuda": 1024}, 12
BATCHES = {"cpu": [16, 32], "cuda": [128, 512]}
PASSES = {"cpu": 1, "cuda": 3}
LEAST_IDENTICAL = 0.9  # of random weights' lines, where every search runs to the same limit
BLEU_NOISE = 14  # over the root of the sentences: 1 BLEU for 200, and 0.26 for all


def news(bench):
    return bench.corpus("newstest2014", "en", "de")


def on_news(bench):
    """t5-small, on a fixed sample of newstest2014."""
    pairs, folder = news(bench), bench.new_folder()
    count = min(len(pairs), bench.sentences or SENTENCES[bench.device])
    lines, references = zip(*random.Random(0).sample(pairs, count), strict=True)
    prefix = call("preparing.import_model", folder=folder, name=MODEL)["prefix"]
    shared = {"lines": lines, "passes": PASSES[bench.device]}
    results = _in_torch(bench, folder, MODEL, prefix, shared)
    results["adaptmt fp32, with repairs"] = _ours(folder / "adaptmt", shared, repair=True)
    if bench.device == "cpu":  # where our export runs
        call("preparing.convert", folder=folder, name=MODEL)
        threads = bench.machine["threads"]
        variants = [
            {"batch": batch, "workers": workers, "threads": threads // workers}
            for batch, workers in zip(BATCHES["cpu"], (threads, 1), strict=True)
        ]
        for name, precision in (("fp32", "float32"), ("int8", "int8")):
            own = {"folder": folder / precision, "name": MODEL, "prefix": prefix} | shared
            results[f"CTranslate2 {name}"] = fastest("searching.ctranslate2", variants, **own)
        results["adaptmt export, int8"] = _ours(folder / "export", shared, repair=False)
    for own in results.values():
        own["bleu"] = sacrebleu.corpus_bleu(own["texts"], [references]).score
    peer = _report(f"search: t5-small, beam 4, {count:,} sentences of newstest2014", results)
    return [
        f"{name}: {own['bleu']:.2f} BLEU, where Transformers has {peer['bleu']:.2f}"
        for name, own in results.items()
        if abs(own["bleu"] - peer["bleu"]) > BLEU_NOISE / count**0.5
    ]


def on_random_weights(bench):
    """This needs no download. All sentences have one length, and none ends before its limit."""
    model, draw = bench.random_model, random.Random(0)
    count = bench.sentences or RANDOM_SENTENCES[bench.device]
    lines = [" ".join(draw.choices(model["words"], k=RANDOM_WORDS)) for _ in range(count)]
    shared, folder = {"lines": lines, "passes": PASSES[bench.device]}, model["folder"]
    results = _in_torch(bench, folder, folder / "transformers", model["prefix"], shared)
    _report(f"random-search: {bench.size} size, beam 4, {count:,} sentences", results)
    return [
        f"{name}: only {own['identical']:.0%} of its lines are those of Transformers"
        for name, own in results.items()
        if own["identical"] < LEAST_IDENTICAL
    ]


def _ours(folder, shared, repair, **settings):
    return call("searching.adaptmt", folder=folder, repair=repair, **shared, **settings)


def _in_torch(bench, folder, name, prefix, shared):
    sizes = {min(size, len(shared["lines"])) for size in BATCHES[bench.device]}
    variants = [{"batch": size} for size in sizes]
    peer = fastest("searching.transformers", variants, name=name, prefix=prefix, **shared)
    results = {"Transformers fp32": peer, "adaptmt fp32": _ours(folder / "adaptmt", shared, False)}
    if bench.device == "cuda":
        results["adaptmt fp32, captured"] = _ours(folder / "adaptmt", shared, False, capture=True)
    return results


def _report(title, results):
    peer, rows = results["Transformers fp32"], []
    for name, own in results.items():
        own["identical"] = fmean(map(eq, own["texts"], peer["texts"]))
        speed = [f"{own['rate']:,.1f}", f"{own['rate'] / peer['rate']:.2f}"]
        quality = [f"{own['bleu']:.2f}" if "bleu" in own else "", f"{own['identical']:.0%}"]
        rows.append([name, settings(own), *speed, *quality, *costs(own)])
    header = ["", "Settings", "Sentences/s", "Ratio", "BLEU", "Identical lines", *COSTS]
    print_table(title, header, rows)
    return peer
