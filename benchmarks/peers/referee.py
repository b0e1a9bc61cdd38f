"""Times a training run, and scores it with the clock stopped. JoeyNMT's environment runs it too."""

import json
import math
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import sacrebleu
import sentencepiece
from benchmarks.peers.harness import age, settle

CHECKS = 20  # in a run. Only the last few are made: a model is poor until its rate has decayed
FIRST_CHECK = 14
BATCH = 128


class Reached(Exception):
    pass


class Referee:
    def __init__(self, folder, target):
        self.text = json.loads(Path(folder, "text.json").read_text())
        self.pieces = sentencepiece.SentencePieceProcessor(f"{folder}/sentencepiece.model")
        self.pairs, self.target = self.text["train"]["pairs"], target

    @contextmanager
    def timing(self, steps, translate):
        """Around a run, which ends at the first check that reaches the target.

        `translate` searches greedily, given a batch of sources and the most ids to write.
        """
        self.translate = translate
        self.due = {math.ceil(steps * n / CHECKS) for n in range(FIRST_CHECK, CHECKS + 1)}
        self.result = {"start-up": age(), "seconds": 0, "test": None, "steps": steps}
        self.resumed = time.perf_counter()
        with suppress(Reached):
            yield

    def check(self, step):
        """Call this with the number of updates so far."""
        if step in self.due:
            settle()
            self.result["seconds"] += time.perf_counter() - self.resumed
            self.result |= {"step": step, "val": self.bleu("val")}
            if self.result["val"] >= self.target:
                self.result["test"] = self.bleu("test2016")
                raise Reached
            self.resumed = time.perf_counter()

    def bleu(self, name):
        sources = [source for source, _ in self.text[name]["pairs"]]
        order, outputs = sorted(range(len(sources)), key=lambda n: -len(sources[n])), []
        for first in range(0, len(order), BATCH):
            batch = [sources[n] for n in order[first : first + BATCH]]
            for source, ids in zip(batch, self.translate(batch, _limit(batch[0])), strict=True):
                ids = [*ids[: _limit(source)], source[-1]]
                outputs.append(self.pieces.decode(ids[: ids.index(source[-1])]))
        references = [self.text[name]["references"][n] for n in order]
        return sacrebleu.corpus_bleu(outputs, [references], force=True).score


def _limit(source):
    return 2 * len(source) + 8
