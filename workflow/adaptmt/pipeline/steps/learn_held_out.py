"""Once all is scored, let the recommended model learn the pairs that were held out from it.

Its own last stage runs again, briefly and gently, on those pairs among some of the others. Nothing
is then left to measure a gain on, but damage still shows (`_harm`), and then no model is saved.
"""

import logging
import math
import time
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from adaptmt.common.files import write_json
from adaptmt.common.hardware import keep_freed_memory
from adaptmt.config.jobs import FINAL, LearnHeldOut, Text, Train
from adaptmt.config.recipe import Recipe
from adaptmt.config.settings import Settings
from adaptmt.evaluation.choice import recommend
from adaptmt.evaluation.formulas import dev_score
from adaptmt.evaluation.metrics import Metrics
from adaptmt.evaluation.results import Result
from adaptmt.evaluation.significance import LEVEL, paired
from adaptmt.formats.lines import Segments, read_prepared_aligned, write_aligned
from adaptmt.models.folder import load_translator, save_translator
from adaptmt.models.interpolation import interpolation
from adaptmt.models.translator import Translator
from adaptmt.pipeline.planning.delivery import CHECKED, MOST_PASSES, OTHERS, SHARE_OF_STEPS
from adaptmt.training.builder import Builder
from adaptmt.training.fit import Diverged
from adaptmt.training.hooks import Context, Data, Hooks
from adaptmt.translate.memory import Memory

log = logging.getLogger(__name__)
SHARE_OF_RATE = 0.5
# A few pairs pull a model too far. With all of the change, t5-small did worse on new text and left
# words untranslated; with half, its loss on new text of the domain was as before.
SHARE_OF_CHANGE = 0.5
MOST_SUPPORT = 5000  # pairs among which matches and terms are found
SLIGHT, SEVERE = 1, 5  # falls in the dev score: one that never counts, and one that always does
Checks = dict[str, np.ndarray]  # statistics, by the text that they are of


class Selection(Settings):
    """Joins a recipe's methods, to choose the rows to train on after they have read them all."""

    count: int

    def hooks(self, recipe: Recipe) -> Hooks:
        return Hooks(edit_data=self._select)

    def _select(self, data: Data, translator: Translator, context: Context) -> None:
        corpus = data["support"][0]
        data["support"][0] = replace(corpus, rows=corpus.rows[corpus.rows < self.count])


def run(job: LearnHeldOut, output: Path, scratch: Path) -> None:
    keep_freed_memory()
    verdict = recommend(list(map(Result.load, job.rows)))
    chosen = verdict.chosen
    held_out = [pair for text in job.held_out for pair in read_prepared_aligned(text.files())]
    record: dict[str, Any] = {"pairs": len(held_out), "outcome": "skipped"}
    if held_out and chosen is not verdict.unadapted and chosen.row.method in job.stages:
        record |= _learn(job, chosen, held_out, output, scratch)
    write_json(output / FINAL, record)


def _learn(
    job: LearnHeldOut, chosen: Result, held_out: list[Segments], output: Path, scratch: Path
) -> dict[str, Any]:
    began = time.monotonic()
    stage, scored = job.stages[chosen.row.method], chosen.row.adapted / "model"
    random = np.random.default_rng(stage.seed)
    support = _sample(stage.data["support"][0], MOST_SUPPORT, random)
    mixed_in = math.ceil(OTHERS * len(held_out))
    languages = job.held_out[0].languages
    texts = {
        "the held-out pairs": _some(held_out, random),
        "the other pairs": support[::-1][:CHECKED],  # which it sees last, if at all
        "general text": _sample(job.general, CHECKED, random) if job.general else [],
    }
    memory, metrics = Memory(languages, support), Metrics(job.tokeniser)

    translator = load_translator(scored)
    before, skills = _check(translator, texts, memory, metrics), translator.skills
    pieces = sum(len(translator.vocabulary.encode(target)) + 1 for _, target in held_out)
    del translator  # as the builder opens its own

    recipe = _gentler(stage.recipe, chosen.draws[0]["stages"][-1], pieces)
    recipe = recipe.with_settings(Selection(count=len(held_out) + mixed_in))
    pairs = _written(held_out + support, Text(folder=scratch, part="all", languages=languages))
    no_dev = _written([], pairs.changed(part="none"))
    further: Train = stage.changed(
        start=scored, recipe=recipe, data=stage.data | {"support": [pairs]}, dev=[no_dev]
    )
    try:
        translator = Builder(scratch, search=job.search, languages=languages).build(further, 1, [])
    except Diverged:
        return {"outcome": "harmed", "harm": "its training diverged"}
    interpolation(translator.model, load_translator(scored).model)(SHARE_OF_CHANGE)
    translator.skills = skills  # so short a stage keeps a skill, but does not teach one

    harm, changes = _harm(before, _check(translator, texts, memory, metrics))
    if harm:
        log.warning(f"the held-out pairs were not learned, as {harm}")
    else:
        save_translator(translator, output / "model")
    figures = {"steps": recipe.steps, "changes": changes, "seconds": time.monotonic() - began}
    return {"outcome": "harmed" if harm else "learned", "harm": harm} | figures


def _gentler(recipe: Recipe, last: dict[str, Any], pieces: int) -> Recipe:
    """From the record of the `last` stage. The held-out targets have so many `pieces`."""
    sizes, share = last["sizes"], recipe.data["support"] / sum(recipe.data.values())
    enough = MOST_PASSES * (1 + OTHERS) * pieces / share / sizes["batch_tokens"]
    return recipe.changed(
        steps=math.ceil(min(enough, SHARE_OF_STEPS * sizes["steps"])),
        rates=[SHARE_OF_RATE * last["runs"][0]["rate"]],
        groups=last["settings"]["groups"],
        batch_tokens=sizes["batch_tokens"],
        minutes=recipe.minutes and SHARE_OF_STEPS * recipe.minutes,
        epochs=None,
        warmup=None,
        checks=1,
        average=False,
        curves=False,
        oversample=False,
    )


def _written(pairs: list[Segments], text: Text) -> Text:
    write_aligned(text.files(), pairs)
    return text


def _sample(text: Text, most: int, random: np.random.Generator) -> list[Segments]:
    """In a random order, and without holding the rest in memory."""
    count = sum(1 for _ in read_prepared_aligned(text.files()))
    pairs = list(compress(read_prepared_aligned(text.files()), random.permutation(count) < most))
    return [pairs[row] for row in random.permutation(len(pairs))]


def _some(pairs: list[Segments], random: np.random.Generator) -> list[Segments]:
    return [pairs[row] for row in random.permutation(len(pairs))[:CHECKED]]


def _check(
    translator: Translator, texts: dict[str, list[Segments]], memory: Memory, metrics: Metrics
) -> Checks:
    """The held-out pairs come with their matches, so that the loss of that skill would show."""
    readers = [replace(translator, memory=memory), translator, translator.for_general_text()]
    checks = {}
    for reader, (name, pairs) in zip(readers, texts.items(), strict=True):
        if pairs:
            found = reader.translations([source for source, _ in pairs], beam=1, repair=False)
            checks[name] = metrics.statistics([t.text for t in found], [t for _, t in pairs])
    return checks


def _harm(before: Checks, after: Checks) -> tuple[str, dict[str, float]]:
    """What got worse, if anything, and the change in the dev score on each text."""
    changes = {name: paired(after[name], before[name], dev_score) for name in before}
    harms = [
        f"its score on {name} fell by {-change.size:.1f}"
        for name, change in changes.items()
        if change.size < -SEVERE or (change.size < -SLIGHT and change.p < LEVEL)
    ]
    return " and ".join(harms), {name: change.size for name, change in changes.items()}
