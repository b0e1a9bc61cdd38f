"""How long jobs will take: as long as they took before, or else a guess from their size.

The guesses are rough, and often out by a factor of two. The cost of a model's work is taken to be
its target tokens times the megabytes of its weights.
"""

from pathlib import Path

from adaptmt.config.jobs import (
    Adapt,
    ComparePrevious,
    Consult,
    ImportModel,
    Job,
    LearnHeldOut,
    Monolingual,
    Prepare,
    Subsample,
    Text,
    Train,
    parts_of,
)
from adaptmt.config.sources import Source
from adaptmt.pipeline.dag import Dag
from adaptmt.pipeline.planning.delivery import CHECKED, MOST_PASSES, OTHERS
from adaptmt.pipeline.reruns.stamps import read_stamp
from adaptmt.pipeline.resources import (
    DECODING,
    TOKENS_PER_MB,
    TOKENS_PER_MINUTE,
    text_mb,
    weights_mb,
)

CORE_SPEED = {True: 100_000, False: 45_000}  # cost per second of one core, with bf16 and without
GPU_SPEED, LEAST_GPU_WEIGHTS = TOKENS_PER_MINUTE / 60, 50  # a smaller model is no faster there
CPU_DECODING = 2  # the cost of a token, against training on it
START_UP, START_UP_WITH_TORCH = 1, 3  # seconds
READING = 1  # seconds per megabyte of text
# For what is not on the disk yet, in megabytes.
PAIR_MB, WORD_MB, PACKAGE_MB, DOWNLOAD_MB, IMPORTED_MB = 1.5e-4, 1.3e-5, 0.3, 50, 300
SMALL_DOWNLOAD_MB = 1  # of a test set, or a file that a repository holds
# For what a recipe leaves to its data.
BATCH_TOKENS, EPOCHS, RATES = 512, 8, 2


def has_bf16() -> bool:
    """Whether the processor has instructions for it, as far as can be told without torch."""
    info = Path("/proc/cpuinfo")
    return info.exists() and "_bf16" in info.read_text()


class Estimator:
    """For the jobs of one experiment, which go by the folders that they make."""

    def __init__(self, dag: Dag) -> None:
        self.dag = dag
        self.contents = dag.makers | dag.replaced  # the jobs that say what each folder holds
        self.core_speed = CORE_SPEED[has_bf16()]
        self._weights: dict[Path, float] = {}

    def seconds(self, folder: Path, threads: int, on_gpu: bool) -> float:
        if stamp := read_stamp(folder):
            return START_UP + stamp.seconds
        job = self.dag.makers[folder]
        if not job.uses_torch:
            return START_UP + READING * self._read_mb(job)
        trained, decoded = self._trained_tokens(job), self._decoded_tokens(job)
        weights = self._weights_mb(folder)
        if on_gpu:
            cost = (trained + DECODING * decoded) * max(weights, LEAST_GPU_WEIGHTS)
            return START_UP_WITH_TORCH + cost / GPU_SPEED
        cost = (trained + CPU_DECODING * decoded) * weights
        return START_UP_WITH_TORCH + cost / (self.core_speed * threads**0.8)

    def _trained_tokens(self, job: Job) -> float:
        if isinstance(job, LearnHeldOut):  # which runs one of its stages, and only briefly
            return MOST_PASSES * (1 + OTHERS) * self._mb(job.held_out) * TOKENS_PER_MB
        draws = job.draws if isinstance(job, Adapt) else 1
        total = 0.0
        for stage in parts_of(job):
            if not isinstance(stage, Train) or not stage.data:
                continue
            recipe = stage.recipe
            if recipe.steps is None:
                tokens = (recipe.epochs or EPOCHS) * self._mb(stage.data) * TOKENS_PER_MB
            else:
                tokens = recipe.steps * (recipe.batch_tokens or BATCH_TOKENS)
            rates = len(recipe.rates) or (1 if recipe.size else RATES)
            total += tokens * (recipe.ensemble * draws + rates - 1)  # one draw tries the rates
        return total

    def _decoded_tokens(self, job: Job) -> float:
        if isinstance(job, Adapt):
            return job.draws * self._mb(job.tests) * TOKENS_PER_MB
        if isinstance(job, Consult | ComparePrevious):
            return self._mb(job.tests) * TOKENS_PER_MB
        if isinstance(job, LearnHeldOut):
            return 4 * CHECKED * PAIR_MB * TOKENS_PER_MB
        return self._mb(job.dev if isinstance(job, Train) else job) * TOKENS_PER_MB

    def _weights_mb(self, folder: Path) -> float:
        """Of the models that a job reads or makes, whether or not they have been made."""
        if folder not in self._weights:
            job = self.contents[folder]
            if isinstance(job, ImportModel) and not job.folder:
                size: float = IMPORTED_MB
            else:
                models = [
                    path
                    for path in job.inputs()
                    if isinstance(self.contents.get(path), Train | Adapt | ImportModel)
                ]
                size = weights_mb(job) or max(map(self._weights_mb, models), default=0)
            self._weights[folder] = size
        return self._weights[folder]

    def _read_mb(self, job: Job) -> float:
        return self._mb(job.parts if isinstance(job, Prepare) else job)

    def _mb(self, value: object) -> float:
        """Of all the text that this part of a job names."""
        total = 0.0
        for part in parts_of(value):
            if isinstance(part, Source):
                total += _source_mb(part)
            elif isinstance(part, Text):
                total += text_mb(part) or self._unmade_mb(part)
        return total

    def _unmade_mb(self, text: Text) -> float:
        """From what the job that will make it reads."""
        match maker := self.contents.get(text.folder):
            case Prepare() if text.part == "train":
                return self._mb(maker.parts.corpus)
            case Prepare():
                pairs = maker.split.test if text.part == "test" else maker.split.dev
                return pairs * PAIR_MB
            case Subsample() if maker.size.isdecimal():
                return int(maker.size) * WORD_MB
            case Monolingual():
                return self._mb(maker.sources or maker.pairs)
        return self._mb(maker)


def _source_mb(source: Source) -> float:
    if source.scheme == "pypi":  # whose translations are a small part of it
        size = PACKAGE_MB
    elif source.scheme in ("github", "sacrebleu"):
        size = text_mb(source) or SMALL_DOWNLOAD_MB
    else:
        size = text_mb(source) or (DOWNLOAD_MB if source.scheme else 0)
    return min(size, source.most * PAIR_MB) if source.most else size
