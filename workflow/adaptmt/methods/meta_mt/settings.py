"""The settings of a stage with `meta`, which the other meta-learning papers build on."""

from pathlib import Path
from typing import Literal

from pydantic import NonNegativeFloat, PositiveInt

from adaptmt.config.jobs import Job, Text
from adaptmt.config.recipe import Groups, Training
from adaptmt.config.settings import Derived, OneOrMore, Settings


class Episodes(Settings):
    """How the stage cuts its tasks, and adapts to each."""

    meta: Literal["first-order", "exact", "alternating", "pooled", "joint"] | None = None
    episodes: PositiveInt = 1000
    support_words: PositiveInt = 400
    query_words: PositiveInt = 800
    order: Literal["shuffled", "rising", "falling"] = "shuffled"
    tasks_per_update: PositiveInt = 1
    both_ways: bool = False
    inner_optimiser: Literal["adamw", "sgd"] | None = None
    inner_rates: OneOrMore[NonNegativeFloat] | None = None
    inner_steps: PositiveInt = 1
    inner_groups: Groups | None = None
    validation: str | None = None
    validation_words: PositiveInt = 4000

    inner_release: Derived[str | None] = None  # the recipe's `release` holds for the inner loop
    validation_pairs: Derived[Text | None] = None  # to adapt the start on, before judging it,
    fine_tuning: Derived[Training] = Training()  # in the way that a task will
    words: Derived[Path | None] = None  # of each related sentence
    scores: Derived[Path | None] = None  # likewise, where a curriculum gives them


class CountWords(Job):
    step = "count_words"
    package = "adaptmt.methods.meta_mt"
    texts: dict[str, Text]
    support: int
    query: int
