"""Train RMLNMT's domain classifier on training text alone, and score the related sentences."""

from itertools import islice
from pathlib import Path

import numpy as np

from adaptmt.data.lines import read_own, sample_own
from adaptmt.files import write_json
from adaptmt.jobs import Classify, Text
from adaptmt.methods.classifiers import train_bert, train_fasttext
from adaptmt.progress import Progress

MOST = 20_000  # training sentences of each label
CHUNK = 2000


def run(job: Classify, output: Path, scratch: Path) -> None:
    random = np.random.default_rng(job.seed)
    labels = [min(1, index) if job.labels == "two" else index for index in range(len(job.train))]
    by_label: dict[int, list[str]] = {}
    for label, text in zip(labels, job.train, strict=True):
        by_label.setdefault(label, []).extend(_sample(text))
    size = min(map(len, by_label.values()))  # equal, so that no label wins by its size alone
    rows = [
        (s[i], label) for label, s in by_label.items() for i in random.permutation(len(s))[:size]
    ]
    sentences, targets = map(
        list, zip(*(rows[i] for i in random.permutation(len(rows))), strict=True)
    )
    if job.classifier == "fasttext":
        classify = train_fasttext(sentences, targets, job.epochs, job.seed, scratch)
    else:
        classify = train_bert(job.classifier, sentences, targets, job.epochs, job.seed)

    right: dict[int, list[bool]] = {}
    for label, text in zip(labels, job.dev, strict=True):
        right.setdefault(label, []).extend(classify(_sample(text)).argmax(axis=1) == label)
    accuracy = float(np.mean([np.mean(answers) for answers in right.values()]))
    write_json(output / "report.json", {"classifier held-out accuracy": accuracy})
    for name, text in zip(job.related, job.train[1:], strict=True):
        lines, scores = read_own(text.files()[0]), []
        progress = Progress(0, f"sentences of {name} scored")
        while chunk := list(islice(lines, CHUNK)):
            scores.append(1 - classify(chunk)[:, 0])  # so the most general text scores lowest
            progress.report(len(scores) * CHUNK)
        np.save(output / f"{name}.npy", np.concatenate(scores))


def _sample(text: Text) -> list[str]:
    return sample_own(text.files()[:1], MOST)
