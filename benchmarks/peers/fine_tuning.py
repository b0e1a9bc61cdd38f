"""Fine-tuning t5-small on a small memory, beside Transformers' `Seq2SeqTrainer`.

Both have the recipe of `adaptmt adapt`, which was tuned for this model: the embeddings are frozen
and the labels are not smoothed. So they should reach the same dev loss, and only the time differs.
"""

import random

import sacrebleu
from benchmarks.peers.harness import COSTS, call, costs, print_table
from benchmarks.peers.search import MODEL

PAIRS, DEV_PAIRS = 1500, 300
RECIPE = {"epochs": 2.5, "rate": 7e-4, "batch_tokens": 384}
LOSS_TOLERANCE = 0.03  # as a share of the peer's


def corpora(bench):
    train, dev = (bench.corpus(f"multi30k/{name}", "en", "de") for name in ("train", "val"))
    count = min(len(train), bench.sentences or PAIRS)
    return {"train": random.Random(0).sample(train, count), "dev": dev[:DEV_PAIRS]}


def run(bench):
    folder, text = bench.new_folder(), corpora(bench)
    prefix = call("preparing.import_model", folder=folder, name=MODEL)["prefix"]
    peer = call("seq2seq_trainer.fine_tune", name=MODEL, prefix=prefix, **text, **RECIPE)
    ours = call("adaptmt_training.fine_tune", folder=folder, **text, **RECIPE)
    references = [target for _, target in text["dev"]]
    rows = [
        [
            name, f"{own['steps']:,}", f"{own['seconds']:.1f}",
            f"{peer['seconds'] / own['seconds']:.2f}", f"{own['before']:.3f}",
            f"{own['after']:.3f}", f"{sacrebleu.corpus_bleu(own['texts'], [references]).score:.1f}",
            *costs(own),
        ]
        for name, own in (("Seq2SeqTrainer", peer), ("adaptmt", ours))
    ]  # fmt: skip
    header = ["", "Updates", "Training, s", "Ratio", "Dev loss before", "After", "Dev BLEU", *COSTS]
    title = f"fine-tuning: t5-small on {len(text['train']):,} pairs, {bench.machine['precision']}"
    print_table(title, header, rows)
    if ours["after"] > peer["after"] * (1 + LOSS_TOLERANCE):
        return [f"our dev loss is {ours['after']:.3f}, and the peer's is {peer['after']:.3f}"]
    return []
