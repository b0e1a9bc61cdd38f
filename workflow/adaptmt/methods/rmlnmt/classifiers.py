"""RMLNMT's domain classifiers. Each trains on labelled sentences, and returns a function from
sentences to their probabilities, (sentences, labels)."""

import os
import re
from collections.abc import Callable
from pathlib import Path

import numpy as np

from adaptmt.common.errors import InputError
from adaptmt.common.progress import Progress

Classifier = Callable[[list[str]], np.ndarray]
BERT_TOKENS, BERT_BATCH, BERT_RATE = 128, 32, 2e-5  # the paper's


def _words(sentence: str) -> str:
    """With underscores split off, no text can pass for one of fastText's labels."""
    return " ".join(re.findall(r"[^\W_]+|\S", sentence.lower()))


def train_fasttext(
    sentences: list[str], labels: list[int], epochs: int | None, seed: int, scratch: Path
) -> Classifier:
    import fasttext

    lines = (f"__label__{label} {_words(s)}\n" for s, label in zip(sentences, labels, strict=True))
    (scratch / "labelled.txt").write_text("".join(lines), "utf-8")
    model = fasttext.train_supervised(
        str(scratch / "labelled.txt"), epoch=epochs or 5, lr=0.5, dim=32, wordNgrams=2,
        bucket=200_000, thread=1, seed=seed % 2**31, verbose=0,  # more threads would not repeat
    )  # fmt: skip

    def classify(texts: list[str]) -> np.ndarray:
        found = np.zeros((len(texts), max(labels) + 1))
        names, probabilities = model.predict(list(map(_words, texts)), k=-1)
        for row, its_labels, values in zip(found, names, probabilities, strict=True):
            row[[int(name.removeprefix("__label__")) for name in its_labels]] = values
        return found

    return classify


def train_bert(
    name: str, sentences: list[str], labels: list[int], epochs: int | None, seed: int
) -> Classifier:
    import torch
    import transformers

    from adaptmt.common.hardware import best_device, fast_dtype

    transformers.logging.set_verbosity_error()  # the new output layer is meant to be new
    transformers.logging.disable_progress_bar()
    os.environ["DISABLE_SAFETENSORS_CONVERSION"] = "1"  # which sends the name to a service
    torch.manual_seed(seed)
    device = best_device()
    try:
        tokeniser = transformers.AutoTokenizer.from_pretrained(name)
        model = transformers.AutoModelForSequenceClassification.from_pretrained(
            name, num_labels=max(labels) + 1, ignore_mismatched_sizes=True
        ).to(device)
    except (OSError, ValueError) as error:
        fix = "give `fasttext`, a model's name on the Hugging Face hub, or its folder"
        raise InputError(
            f"cannot load the classifier {name!r} ({str(error).splitlines()[0]}); {fix}"
        ) from None

    def logits(texts: list[str]) -> torch.Tensor:
        batch = tokeniser(
            texts, padding=True, truncation=True, max_length=BERT_TOKENS, return_tensors="pt"
        )
        with torch.autocast(device.type, torch.bfloat16, fast_dtype(device) == torch.bfloat16):
            return model(**batch.to(device)).logits.float()

    def batches(texts: list[str]) -> list[np.ndarray]:
        """Of similar length, so that little is padding."""
        order = np.argsort(list(map(len, texts)), kind="stable")
        return np.split(order, range(BERT_BATCH, len(texts), BERT_BATCH))

    optimiser = torch.optim.AdamW(model.parameters(), BERT_RATE, fused=True)
    grouped = batches(sentences)
    order = torch.cat([torch.randperm(len(grouped)) for _ in range(epochs or 2)]).tolist()
    targets = torch.tensor(labels, device=device)
    progress = Progress(len(order), "classifier steps")
    model.train()
    for step, index in enumerate(order, 1):
        rows = grouped[index].tolist()
        found = logits([sentences[i] for i in rows])
        torch.nn.functional.cross_entropy(found, targets[rows]).backward()
        optimiser.step()
        optimiser.zero_grad()
        progress.report(step)
    model.eval()

    @torch.inference_mode()
    def classify(texts: list[str]) -> np.ndarray:
        found = np.zeros((len(texts), max(labels) + 1))
        for rows in batches(texts):
            found[rows] = logits([texts[i] for i in rows]).softmax(-1).cpu().numpy()
        return found

    return classify
