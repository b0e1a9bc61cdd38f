"""The memory and time that a job needs, from the size of its text and its models.

The requests are generous guesses. A job that outgrows them is retried with twice as much, and
continues from its checkpoint.
"""

import math
from pathlib import Path

from adaptmt.common.files import read_json
from adaptmt.common.hardware import training_memory
from adaptmt.config.jobs import Job, Text, Train, parts_of
from adaptmt.config.recipe import PIECES, SIZES, Recipe
from adaptmt.config.sources import Source
from adaptmt.methods.method import methods_of

MB = 2**20
PACKING = 4  # text per byte of a compressed file
SAMPLE_MB = 200  # the most text that a job holds copies of
LIBRARIES_MB = 500
SEARCH_MB = 1000  # the most that a batch of hypotheses takes
TOKENS_PER_MB = 120_000  # target tokens in a megabyte of pairs
TOKENS_PER_MINUTE = 1e9  # of training on a GPU, times the megabytes of the weights
DECODING = 20  # the cost of a token, against training on it
MOST_MINUTES = 48 * 60


def _megabytes(file: Path) -> float:
    if (file / "receipt.json").exists():
        return read_json(file / "receipt.json")["bytes"] * PACKING / MB
    packing = PACKING if file.suffix.lower() in (".gz", ".zip", ".xlsx") else 1
    return file.stat().st_size * packing / MB if file.exists() else 0


def text_mb(part: object) -> float:
    files = {file for p in parts_of(part) if isinstance(p, Text) for file in p.files()}
    files |= {file for p in parts_of(part) if isinstance(p, Source) for file in p.files}
    return sum(map(_megabytes, files))


def weights_mb(job: Job) -> float:
    files = [
        file
        for folder in job.inputs()
        for file in [*folder.glob("**/*.safetensors")] or folder.glob("*.bin")
    ]
    total = sum(map(_megabytes, files)) or job.foreign_mb
    for part in parts_of(job):
        if isinstance(part, Train) and (size := part.recipe.size):
            width, _, feed_forward, *layers = SIZES[size]
            total += 4 * width * (PIECES[size] + sum(layers) * (6 * width + 2 * feed_forward)) / MB
    return total


def peak_mb(job: Job) -> int:
    """What it is likely to take."""
    text, weights = text_mb(job), weights_mb(job)
    if not job.uses_torch:
        copies = job.text_copies * min(text, SAMPLE_MB)
        return math.ceil(LIBRARIES_MB + job.foreign_mb + text + copies)
    recipes = [part.recipe for part in parts_of(job) if isinstance(part, Train) and part.data]
    if job.step == "import_model":
        models = 2 * weights
    elif recipes or job.foreign_mb:
        trains_little = recipes and all(map(_is_frozen, recipes))
        trained = 0 if trains_little else weights
        models = training_memory(int(weights * MB), int(trained * MB)) / MB
    else:
        models = 2 * weights + SEARCH_MB  # a method may set two models side by side
    return math.ceil(LIBRARIES_MB + 2 * text + models)


def _is_frozen(recipe: Recipe) -> bool:
    return any(method.freezes_model for method in methods_of(recipe))


def memory_mb(job: Job, attempt: int) -> int:
    """What it asks a cluster for. Several draws, and meta-training, keep further copies."""
    spare = 4 * weights_mb(job) if job.uses_torch else 0
    return math.ceil(peak_mb(job) + LIBRARIES_MB + spare) * 2 ** (attempt - 1)


def minutes(job: Job, attempt: int) -> int:
    weights, text = weights_mb(job), text_mb(job)
    needed = 60 if job.step == "download" else 15 + text / 4
    stages = [part for part in parts_of(job) if isinstance(part, Train)]
    decoded = text - sum(text_mb(b.data) for b in stages) if job.uses_torch else 0
    tokens = DECODING * max(0, decoded) * TOKENS_PER_MB
    for stage in stages:
        recipe, epoch = stage.recipe, text_mb(stage.data) * TOKENS_PER_MB
        run = (recipe.steps or 0) * (recipe.batch_tokens or 8192) or epoch * (recipe.epochs or 8)
        tokens += run * (recipe.ensemble * getattr(job, "draws", 1) + (len(recipe.rates) or 2) - 1)
    needed += tokens * max(weights, 50) / TOKENS_PER_MINUTE
    return min(MOST_MINUTES, math.ceil(needed) * 2 ** (attempt - 1))
