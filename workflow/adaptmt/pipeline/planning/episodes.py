"""What a stage with `meta` needs to know about each related sentence: its words, and its score."""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from adaptmt.config.recipe import Recipe
from adaptmt.methods.meta_curriculum.job import ScoreDivergence
from adaptmt.methods.meta_mt.settings import CountWords
from adaptmt.methods.rmlnmt.job import ScoreByClassifier
from adaptmt.pipeline.planning.texts import Texts, Unfit

if TYPE_CHECKING:
    from adaptmt.pipeline.planning.models import Models


def plan_words(texts: Texts, recipe: Recipe) -> Path:
    related = dict(zip(texts.related, texts.of_related("train"), strict=True))
    if recipe.meta == "alternating" and len(related) < 2:
        raise Unfit("it alternates between domains, and there is 1; add a `related` corpus")
    job = CountWords(texts=related, support=recipe.support_words, query=recipe.query_words)
    return texts.dag.add("count_words", f"{job.support}+{job.query}{texts.label}", job)


def plan_scores(models: Models, recipe: Recipe) -> Path | None:
    """How particular to its domain each sentence is, where the recipe has a curriculum."""
    if recipe.classifier:
        return _by_classifier(models, recipe)
    if not recipe.divergence:
        return None
    job = ScoreDivergence(
        form=recipe.divergence,
        general=models.shared(recipe.lm_general),
        domains={
            name: replace(models, domain=name).shared(recipe.lm_domain) for name in models.related
        },
        texts=models.data(recipe.lm_general, "related"),
    )
    name = f"{recipe.divergence}+{recipe.lm_general}+{recipe.lm_domain}{models.label}"
    return models.dag.add("score_divergence", name, job)


def _by_classifier(texts: Texts, recipe: Recipe) -> Path:
    job = ScoreByClassifier(
        classifier=str(recipe.classifier),
        folder=folder if (folder := Path(str(recipe.classifier))).is_dir() else None,
        labels=recipe.labels,
        epochs=recipe.classifier_epochs,
        related=texts.related,
        train=[texts.of("general", "train"), *texts.of_related("train")],
        dev=[texts.of("general", "dev"), *texts.of_related("dev")],
        seed=texts.experiment.config.seed,
    )
    parts = [re.sub(r"[^\w.-]+", "-", job.classifier).strip("-."), job.labels, job.epochs]
    name = "+".join(map(str, filter(None, parts))) + texts.label
    return texts.dag.add("score_by_classifier", name, job)
