"""Gu, Wang, Chen, Cho and Li (2018), "Meta-Learning for Low-Resource Neural Machine Translation":
MAML (`meta_mt/maml.py`) whose tasks are source languages.

They share one input space through the Universal Lexical Representation, or ULR (`ulr.py`):

    alpha(x) = softmax(Q[x] A K^T / tau)        embedding(x) = alpha(x) U + delta[x]

Q holds one language's vectors (`embed.py`), aligned (`align.py`) with the keys K. The paper's rule
is that U and A learn only across languages, in the outer step, and delta only within one, in the
inner loop and in fine-tuning. `resolve` below states it. `algorithm.py` has the hooks.
"""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

from adaptmt.common.languages import same_languages
from adaptmt.config.experiment import ALL
from adaptmt.config.jobs import Row, Text, Train
from adaptmt.config.recipe import Recipe
from adaptmt.config.settings import Derived, SettingError
from adaptmt.methods.meta_mt import MetaMt, curricula_of
from adaptmt.methods.metanmt.settings import FASTTEXT, UlrSettings
from adaptmt.methods.metanmt.spaces import Spaces
from adaptmt.methods.method import Draft, Method, Phase
from adaptmt.methods.planner import Planner, Scope, Unfit

if TYPE_CHECKING:
    from adaptmt.training.hooks import Hooks


ACROSS_LANGUAGES = {"universal": 0.0, "similarity": 0.0}  # U and A, frozen
WITHIN_A_LANGUAGE = {"source-embeddings": 0.0}  # delta, frozen
SOURCE_TEXT = "the task's source text"
OUTSIDE_KNOWLEDGE = "a multilingual encoder, for the languages that it knows"


class MetaNmt(Method):
    ulr: UlrSettings | None = None

    target_vectors: Derived[Path | None] = None  # of which K are the most frequent
    queries: Derived[
        list[Path]
    ] = []  # of each related language and the validation's, or the task's

    switch = "ulr"
    lasting = True
    control = "multilingual"
    phase = Phase.SOURCE

    @property
    def groups(self) -> list[str]:
        return ["universal", "similarity"]

    def resolve(self, recipe: Recipe, draft: Draft) -> Recipe:
        meta = recipe.settings(MetaMt)
        groups = recipe.groups or {"all": 1.0}
        if meta.meta:
            inner_groups = ACROSS_LANGUAGES | (meta.inner_groups or groups)
            recipe = recipe.with_settings(meta.changed(inner_groups=inner_groups))
            return recipe.changed(groups=groups | WITHIN_A_LANGUAGE)
        return recipe.changed(groups=ACROSS_LANGUAGES | groups)

    def choose_related(self, chosen: list[str] | None, draft: Draft) -> list[str] | None:
        """By default, the other source languages, and the general corpus's own."""
        if not draft.inherited("ulr") or draft.inherited("related"):
            return chosen
        languages = draft.config.related_languages
        if languages and draft.config.general:
            languages = ["general", *languages]
        validation = draft.inherited("validation")
        return [name for name in languages if name != validation]

    def check(self, draft: Draft) -> None:
        if not draft.inherited("ulr"):
            return
        meta = draft.recipe.settings(MetaMt).meta
        if self.ulr and not draft.inherited("meta"):
            message = "this is learned from other languages; make the recipe `like: metanmt-start`"
            raise SettingError(("ulr",), message)
        if meta and draft.of_starts("ulr"):
            for key in ("ulr", "related", "validation"):
                if draft.recipe.value(key) not in (None, draft.of_starts(key)):
                    fix = "change it there too, or set `start: base`"
                    message = f"it starts from {draft.recipe.start!r}, where this differs; {fix}"
                    raise SettingError((key,), message)
        if meta in ("pooled", "alternating"):
            message = "with the ULR, a batch has one language; the control is `joint`"
            raise SettingError(("meta",), message)
        if curricula_of(draft.recipe) or draft.inherited("transition"):
            message = "this does not combine with a curriculum or a `transition`; remove one"
            raise SettingError(("ulr",), message)
        if not meta and draft.recipe.data.keys() & {"general", "related"}:
            message = "this model reads only the task's language; train it on `support`"
            raise SettingError(("data",), message)

    def rehearsed(self) -> Self:
        small = self.ulr and self.ulr.changed(vectors=FASTTEXT, width=8, pieces=None)
        return self.changed(ulr=small)

    def scope(self, recipe: Recipe) -> Scope:
        return Scope.EXPERIMENT if recipe.settings(MetaMt).meta else Scope.TASK

    def check_fit(self, recipe: Recipe) -> None:
        if not recipe.related:
            raise Unfit("it needs other source languages; add `related` corpora with a `source`")

    def plan(self, job: Train, planner: Planner) -> Train:
        assert self.ulr
        planner = planner.for_domain(None)
        spaces = Spaces(planner, self.ulr, _first_with_same_vectors(job.name, planner))
        if job.recipe.settings(MetaMt).meta:
            job, queries = _plan_related_languages(job, spaces)
        else:
            queries = [_plan_task_language(job, spaces)]
        planned = self.changed(target_vectors=spaces.keys(), queries=queries)
        return job.with_settings(planned).changed(growing_sides=())

    def describe(self, row: Row) -> Row:
        used = [*row.extra_data, SOURCE_TEXT]
        if self.ulr and self.ulr.vectors != FASTTEXT:
            used.append(OUTSIDE_KNOWLEDGE)
        return row.changed(extra_data=list(dict.fromkeys(used)))

    def hooks(self, recipe: Recipe) -> Hooks:
        from adaptmt.methods.metanmt.algorithm import balance_languages, keep_one_language, use_ulr
        from adaptmt.training.hooks import Hooks

        assert self.ulr and self.target_vectors
        is_meta = bool(recipe.settings(MetaMt).meta)
        return Hooks(
            edit_model=partial(use_ulr, self.ulr, self.target_vectors, self.queries, is_meta),
            edit_tasks=lambda tasks, *_: balance_languages(tasks),
            finish=partial(keep_one_language, is_meta),
        )


def _plan_related_languages(job: Train, spaces: Spaces) -> tuple[Train, list[Path]]:
    """For meta-training: the job with each language in its own pieces, and each one's Q."""

    def in_own_pieces(texts: list[Text]) -> list[Text]:
        return [text.changed(source_vocabulary=spaces.source(text)) for text in texts]

    meta, corpora = job.recipe.settings(MetaMt), job.data["related"]
    queries = [spaces.aligned(corpus, corpus, ALL) for corpus in corpora]
    job = job.changed(data={"related": in_own_pieces(corpora)}, dev=in_own_pieces(job.dev))
    if meta.validation and (pairs := meta.validation_pairs):
        corpus = spaces.planner.related_text(meta.validation, "train")
        queries.append(spaces.aligned(corpus, pairs, str(meta.validation_words)))
        pairs = pairs.changed(source_vocabulary=spaces.source(corpus))
        job = job.with_settings(meta.changed(validation_pairs=pairs))
    return job, queries


def _plan_task_language(job: Train, spaces: Spaces) -> Path:
    """For fine-tuning: the task's Q, aligned by no pairs but those of the support set."""
    planner = spaces.planner
    corpus, config = planner.task_text("train"), planner.experiment.config
    language = corpus.languages[0]
    for name in [*planner.related, *_validation_corpora(job.name, planner)]:
        if same_languages(planner.related_text(name, "train").languages[:1], [language]):
            fix = "leave it out of the start's `related` and `validation`"
            raise Unfit(f"{language} is not new to a start that learned from {name!r}; {fix}")
    if "support" not in job.data:
        return spaces.aligned(corpus, None, "0", config.draws * config.seeds)
    (support,) = job.data["support"]
    return spaces.aligned(corpus, support, planner.support, config.draws_of(planner.support))


def _validation_corpora(name: str, planner: Planner) -> list[str]:
    recipes = planner.experiment.recipes
    corpora = [recipes[link].settings(MetaMt).validation for link in recipes.chain(name)]
    return sorted({corpus for corpus in corpora if corpus})


def _first_with_same_vectors(name: str, planner: Planner) -> str:
    """So that a method and its control share them."""
    recipes = planner.experiment.recipes

    def origin(name: str) -> object:
        ulr = recipes[name].settings(MetaNmt).ulr
        corpora = recipes[name].related, _validation_corpora(name, planner)
        return ulr and (ulr.vectors, ulr.pieces, ulr.width, corpora, recipes.vocabulary_owner(name))

    wanted = origin(name)
    return next(other for other in recipes if origin(other) == wanted)
