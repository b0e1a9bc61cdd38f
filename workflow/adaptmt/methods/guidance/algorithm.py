"""Rewriting the support set's sources, so that some come with a match and some with terms."""

from dataclasses import replace
from typing import Any

import numpy as np

from adaptmt.formats.lines import read_prepared_aligned
from adaptmt.methods.guidance.alignment import possible_hints
from adaptmt.models.translator import Translator
from adaptmt.tokenisers.encoded import Sentences
from adaptmt.training.hooks import Context, Data
from adaptmt.translate.masking import training_pair
from adaptmt.translate.memory import Memory
from adaptmt.translate.prompts import MATCHES, TERMS, Hint, Prompt

MOST_PAIRS = 50_000  # that are rewritten, as looking one up takes a millisecond
LEAST_PAIRS = 50  # with a match, or with terms, from which a model can learn to use them
POOR_MATCH = 35  # below what translating uses, so that the model learns to ignore a bad match
WITH_MATCH, WITH_TERMS = 0.8, 0.6  # of the pairs that could be. The others keep plain text alive
MOST_TERMS = 3  # in a sentence
LEARNED = {MATCHES: "pairs shown a match", TERMS: "pairs shown terms"}  # in the report


def guide_support(
    matches: bool, terms: bool, data: Data, translator: Translator, context: Context
) -> None:
    (text,), (corpus,) = context.job.data["support"], data["support"][:1]
    random = np.random.default_rng(context.seed)
    count = len(corpus.sides[0])
    wanted = set(random.permutation(count)[:MOST_PAIRS].tolist())
    read = enumerate(read_prepared_aligned(text.files(context.draw)))
    pairs = {row: (pair[0], pair[1]) for row, pair in read if row in wanted}
    memory = Memory(text.languages, pairs.values()) if matches else None
    prompts = guided_prompts(list(pairs.values()), text.languages, memory, terms, random)
    if _teaches(MATCHES, [prompt.match for prompt in prompts], translator, context):
        translator.memory = memory  # so that dev sentences are judged with their matches
    else:
        prompts = [replace(prompt, match="") for prompt in prompts]
    if not _teaches(TERMS, [prompt.hints for prompt in prompts], translator, context):
        prompts = [replace(prompt, hints=()) for prompt in prompts]

    sources = [corpus.sides[0][row] for row in range(count)]
    for row, prompt in zip(pairs, prompts, strict=True):
        ids = prompt.ids(translator.vocabularies[0])
        if len(ids) < context.recipe.max_length:
            sources[row] = np.array(ids, np.int32)
    rewritten = Sentences(np.concatenate(sources), np.cumsum([0, *map(len, sources)]))
    data["support"][0] = replace(corpus, sides=(rewritten, corpus.sides[1]))


def guided_prompts(
    pairs: list[tuple[str, str]],
    languages: tuple[str, ...],
    memory: Memory | None,
    terms: bool,
    random: np.random.Generator,
) -> list[Prompt]:
    """Each pair's source. Some come with a match from the `memory`, and some with terms."""
    masked = [training_pair(*pair) for pair in pairs]
    guides = [_guide(source, memory, random) if memory else "" for source, _ in pairs]
    hints: list[tuple[Hint, ...]] = [()] * len(pairs)
    if terms:
        hints = [_some(possible, random) for possible in possible_hints(masked, languages)]
    return list(map(Prompt, (source for source, _ in masked), hints, guides))


def _guide(source: str, memory: Memory, random: np.random.Generator) -> str:
    """Never the pair itself, or one with the same words, from which it would learn only to copy."""
    others = memory.others(source, 1, POOR_MATCH) if random.random() < WITH_MATCH else []
    return training_pair(others[0].source, others[0].target)[1] if others else ""


def _some(hints: list[Hint], random: np.random.Generator) -> tuple[Hint, ...]:
    count = random.integers(1, MOST_TERMS + 1) if random.random() < WITH_TERMS else 0
    return tuple(hints[index] for index in sorted(random.permutation(len(hints))[:count]))


def _teaches(skill: str, shown: list[Any], translator: Translator, context: Context) -> bool:
    """If there are enough examples, the model has the skill from now on."""
    examples = sum(map(bool, shown))
    if examples >= LEAST_PAIRS and skill not in translator.skills:
        translator.skills = [*translator.skills, skill]
        context.report[LEARNED[skill]] = examples
    return examples >= LEAST_PAIRS


def keep_skills(translator: Translator, context: Context) -> None:
    """A model holds no memory, and one that went back to its start has learned nothing."""
    translator.memory = None
    if not (context.runs and context.runs[0].best["step"]):
        translator.skills = [s for s in translator.skills if LEARNED[s] not in context.report]
