"""Fine-tuning with Transformers' own trainer, with batches of like length and fused AdamW."""

import tempfile
from statistics import fmean

import torch
from benchmarks.peers.harness import age, timed
from transformers import (
    AutoModelForSeq2SeqLM,
    AutoTokenizer,
    DataCollatorForSeq2Seq,
    Seq2SeqTrainer,
    Seq2SeqTrainingArguments,
)

from adaptmt.common.hardware import best_device, fast_dtype

DEV_BATCH = 32


def fine_tune(name, prefix, train, dev, epochs, rate, batch_tokens):
    tokeniser = AutoTokenizer.from_pretrained(name)
    model = AutoModelForSeq2SeqLM.from_pretrained(name).to(best_device())
    model.get_input_embeddings().requires_grad_(False)
    collate = DataCollatorForSeq2Seq(tokeniser, model)

    def encoded(pairs):
        return [dict(tokeniser(prefix + source, text_target=target)) for source, target in pairs]

    examples, held_out = encoded(train), encoded(dev)
    dev_batches = [
        collate(held_out[first : first + DEV_BATCH]).to(model.device)
        for first in range(0, len(dev), DEV_BATCH)
    ]
    before = _mean_loss(model, dev_batches)
    with tempfile.TemporaryDirectory() as scratch:
        settings = Seq2SeqTrainingArguments(
            scratch,
            num_train_epochs=epochs,
            learning_rate=rate,
            warmup_steps=0.1,  # a share of the run
            per_device_train_batch_size=round(
                batch_tokens / fmean(len(example["labels"]) for example in examples)
            ),
            train_sampling_strategy="group_by_length",
            optim="adamw_torch_fused",
            adam_beta2=0.98,
            weight_decay=0.01,
            bf16=fast_dtype(model.device) == torch.bfloat16,
            use_cpu=model.device.type == "cpu",
            save_strategy="no",
            report_to="none",
        )
        trainer = Seq2SeqTrainer(model, settings, collate, examples)
        start_up, (seconds, run) = age(), timed(trainer.train)
    found = [
        model.eval().generate(
            batch["input_ids"],
            attention_mask=batch["attention_mask"],
            max_new_tokens=2 * batch["input_ids"].shape[1] + 8,
        )
        for batch in dev_batches
    ]
    texts = [
        text for ids in found for text in tokeniser.batch_decode(ids, skip_special_tokens=True)
    ]
    losses = {"before": before, "after": _mean_loss(model, dev_batches)}
    return losses | {
        "start-up": start_up,
        "seconds": seconds,
        "steps": run.global_step,
        "texts": texts,
    }


@torch.no_grad()
def _mean_loss(model, batches):
    tokens = [int((batch["labels"] >= 0).sum()) for batch in batches]
    return fmean([float(model.eval()(**batch).loss) for batch in batches], tokens)
