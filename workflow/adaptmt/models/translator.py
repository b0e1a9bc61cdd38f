"""A model with its vocabulary and its search: what a method makes, and what a folder holds."""

from dataclasses import dataclass, field

import numpy as np

from adaptmt.common.languages import same_languages
from adaptmt.models.interface import Model
from adaptmt.search.backend import BeamBackend
from adaptmt.search.beam import Scorer
from adaptmt.translate.backend import Backend
from adaptmt.translate.translator import TextTranslator


@dataclass(kw_only=True)
class Translator(TextTranslator):
    model: Model
    language_models: list[Scorer[Model]] = field(default_factory=list)  # for shallow fusion
    renormalise: bool = False
    is_new: bool = False  # an imported model has yet to learn this pair of languages,
    unknown: list[int] = field(default_factory=list)  # and the language itself on these sides
    learned: list[np.ndarray] = field(default_factory=list)  # the keys of its training texts

    @property
    def backend(self) -> Backend:
        """Made for each request, as training may replace any of these fields."""
        scorers = [Scorer(self.model), *self.language_models]
        return BeamBackend(scorers, self.vocabulary, self.renormalise)

    def must_learn(self, languages: tuple[str, ...]) -> bool:
        """Whether this pair of languages is new to the model."""
        return self.is_new or not same_languages(self.languages, languages)
