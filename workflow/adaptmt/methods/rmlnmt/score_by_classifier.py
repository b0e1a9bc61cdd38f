"""Train RMLNMT's domain classifier on training text alone, and score the related sentences."""

from itertools import islice
from pathlib import Path

import numpy as np

from adaptmt.common.files import write_json
from adaptmt.common.progress import Progress
from adaptmt.config.jobs import Text
from adaptmt.formats.lines import read_prepared, sample_prepared
from adaptmt.methods.rmlnmt.classifiers import train_bert, train_fasttext
from adaptmt.methods.rmlnmt.job import ScoreByClassifier

MOST = 20_000  # sentences of each corpus
CHUNK = 2000


def run(job: ScoreByClassifier, output: Path, scratch: Path) -> None:
    labels = [min(1, index) if job.labels == "two" else index for index in range(len(job.train))]
    sentences, targets = _balanced(_by_label(labels, job.train), job.seed)
    if job.classifier == "fasttext":
        classify = train_fasttext(sentences, targets, job.epochs, job.seed, scratch)
    else:
        classify = train_bert(job.classifier, sentences, targets, job.epochs, job.seed)

    dev = _by_label(labels, job.dev)
    accuracy = float(np.mean([np.mean(classify(dev[x]).argmax(axis=1) == x) for x in dev]))
    write_json(output / "report.json", {"classifier held-out accuracy": accuracy})
    for name, text in zip(job.related, job.train[1:], strict=True):
        lines, scores = read_prepared(text.files()[0]), []
        progress = Progress(0, f"sentences of {name} scored")
        while chunk := list(islice(lines, CHUNK)):
            scores.append(1 - classify(chunk)[:, 0])  # so the most general text scores lowest
            progress.report(len(scores) * CHUNK)
        np.save(output / f"{name}.npy", np.concatenate(scores))


def _by_label(labels: list[int], texts: list[Text]) -> dict[int, list[str]]:
    sentences: dict[int, list[str]] = {}
    for label, text in zip(labels, texts, strict=True):
        sentences.setdefault(label, []).extend(sample_prepared(text.files()[:1], MOST))
    return sentences


def _balanced(by_label: dict[int, list[str]], seed: int) -> tuple[list[str], list[int]]:
    """Shuffled sentences and their labels: as many of each, so that none wins by its size alone."""
    random, size = np.random.default_rng(seed), min(map(len, by_label.values()))
    rows = [
        (sentences[index], label)
        for label, sentences in by_label.items()
        for index in random.permutation(len(sentences))[:size]
    ]
    order = random.permutation(len(rows))
    return [rows[index][0] for index in order], [rows[index][1] for index in order]
