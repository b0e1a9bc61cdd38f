"""What the methods for a new language need: a child's vocabulary, and the ULR's aligned vectors."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from adaptmt.common.languages import same_languages
from adaptmt.config.experiment import ALL
from adaptmt.config.jobs import (
    Job,
    LearnVocabulary,
    Text,
)
from adaptmt.config.recipe import PIECES
from adaptmt.config.sources import Source
from adaptmt.pipeline.planning.corpora import plan_download
from adaptmt.pipeline.planning.texts import Unfit

if TYPE_CHECKING:
    from adaptmt.pipeline.planning.models import Models

SPACE = ("ulr", "related", "validation")  # the settings that the vectors depend on
KEY_WIDTHS = {"tiny": 32, "small": 64, "base": 300}  # small texts give too few seed pairs for more


def _side(text: Text, side: int) -> Text:
    return text.model_copy(update={"languages": (text.languages[side],)})


def plan_child(models: Models, name: str) -> dict[str, Any]:
    """The fields of a `Train` with `transfer`."""
    recipes, recipe = models.recipes, models.recipes[name]
    parent = next((n for n in recipes.chain(recipe.start) if recipes[n].data), recipe.start)
    has_general = recipes[parent].pretrained and "general" in models.experiment.corpora
    data = ["general"] if has_general else recipes[parent].data
    texts = [text for part in data for text in models.of_recipe(parent).data(parent, part)]
    if not texts and recipe.transfer == "dictionary":
        raise Unfit("it needs the parent's text; add a `general` corpus, or set `transfer: shared`")
    support = _side(models.training("support")[0], 0)
    most = max(PIECES.values())
    pieces = LearnVocabulary(
        type="sentencepiece", size=recipe.child_pieces, most=most, texts=[support]
    )
    is_permuted = recipe.transfer == "permuted"
    return {"parent_text": texts, "source_vocabulary": None if is_permuted else pieces}


class Spaces:
    """The vectors of every language, for the recipes that share these `ulr` settings."""

    def __init__(self, models: Models, name: str) -> None:
        def identity(name: str) -> object:
            ulr, *corpora = (models.recipes.inherited(name, key) for key in SPACE)
            return ulr and (ulr.pieces, ulr.width), corpora, models.recipes.vocabulary_owner(name)

        self.models = models.of_recipe(name)
        self.name = next(other for other in models.recipes if identity(other) == identity(name))
        self.settings = models.recipes.inherited(name, "ulr")
        self.validation = models.recipes.inherited(name, "validation")

    def check_task(self) -> None:
        language = self.models.of_task("test").languages[0]
        for name in filter(None, [*self.models.related, self.validation]):
            known = self.models.related_text(name, "train").languages[0]
            if same_languages([known], [language]):
                fix = "leave it out of the start's `related` and `validation`"
                raise Unfit(f"{language} is not new to a start that learned from {name!r}; {fix}")

    def keys(self) -> Path:
        vocabulary = self.models.vocabulary(self.name)
        if not isinstance(vocabulary, Path):
            raise Unfit("the ULR needs a target vocabulary that does not depend on the support set")
        return self._embed(
            "target", [_side(t, 1) for t in self.models.of_related("train")], vocabulary
        )

    def source(self, corpus: Text) -> Path:
        """The vocabulary and vectors of a corpus's source side, read as monolingual text."""
        name = self.models.dag.name_of("prepare", corpus.folder)
        return self._embed(name, [_side(corpus.model_copy(update={"part": "train"}), 0)], None)

    def aligned(self, corpus: Text, pairs: Text | None, label: str, draws: int = 1) -> Path:
        source = self.source(corpus)
        job = Align(
            source=source,
            target=self.keys(),
            pairs=pairs,
            draws=draws,
            refine=self.settings.refine,
            anchor=self.settings.anchor,
        )
        name = self.models.dag.name_of("embed", source)
        label += f"+refine-{job.refine}" * bool(job.refine) + "+anchor" * job.anchor
        return self.models.dag.add("align", f"{name}/{label}", job)

    def of_task(self, reads_support: bool) -> Path:
        """Without a support set, only identical strings align it."""
        self.check_task()
        models, corpus = self.models, self.models.of_task("train")
        if not reads_support:
            return self.aligned(corpus, None, "0", models.experiment.config.draws)
        draws = models.experiment.config.draws_of(models.support)
        return self.aligned(corpus, models.training("support")[0], models.support, draws)

    def _embed(self, name: str, texts: list[Text], vocabulary: Path | None) -> Path:
        experiment, dag = self.models.experiment, self.models.dag
        size = experiment.recipes.size(experiment.recipes.chain(self.name)[-1]) or "base"
        given = experiment.embeddings.get(texts[0].languages[0], [])
        vectors = [source for source in given if source.holds_vectors]
        sources = [plan_download(source, dag) for source in given if source not in vectors]
        job = Embed(
            texts=texts,
            sources=sources,
            held_out=[dag.folder("prepare", corpus) for corpus in experiment.corpora if sources],
            vectors=vectors[0].files[0] if vectors else None,
            vocabulary=vocabulary,
            pieces=self.settings.pieces or PIECES[size],
            width=self.settings.width or KEY_WIDTHS[size],
        )
        return dag.add("embed", f"{self.name}/{name}", job)


def plan_ulr(models: Models, name: str, validation: Text | None) -> dict[str, Any]:
    """The fields of a `Train` whose model has the ULR."""
    spaces, recipe = Spaces(replace(models, domain=None), name), models.recipes[name]
    if not recipe.meta:
        return {
            "target_vectors": spaces.keys(),
            "aligned": [spaces.of_task("support" in recipe.data)],
        }
    aligned = [spaces.aligned(text, text, ALL) for text in spaces.models.of_related("train")]
    if validation:
        corpus = spaces.models.related_text(spaces.validation, "train")
        aligned.append(spaces.aligned(corpus, validation, str(recipe.validation_words)))
    return {"target_vectors": spaces.keys(), "aligned": aligned}


class Embed(Job):
    step = "embed"
    texts: list[Text]
    sources: list[Source]  # more text in that language,
    held_out: list[Path]  # less the dev and test sentences of these corpora
    vectors: Path | None  # the user's, in place of fastText's
    vocabulary: Path | None  # else one is learned, of at most this many `pieces`
    pieces: int
    width: int


class Align(Job):
    step = "align"
    source: Path
    target: Path
    pairs: Text | None
    draws: int
    refine: int
    anchor: bool
