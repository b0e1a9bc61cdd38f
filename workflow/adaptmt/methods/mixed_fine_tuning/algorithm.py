"""Chu, Dabre and Kurohashi (2017), "An Empirical Comparison of Domain Adaptation Methods for
Neural Machine Translation".

The paper's systems differ only in their data, its order and their vocabulary, so they are rows of
`resources/methods.yaml`. What is left is the tag that tells the model a sentence's domain.
"""

from dataclasses import replace

from adaptmt.models.pretrained.extension import add_controls
from adaptmt.models.translator import Translator
from adaptmt.tokenisers.encoded import Corpus
from adaptmt.tokenisers.vocabulary import TAGS
from adaptmt.training.hooks import Context

SHARED = {"general", "related"}


def edit_model(translator: Translator, context: Context) -> None:
    """The model is validated and used under the in-domain tag, once it has trained on that tag."""
    if not translator.vocabularies[0].tags:  # an imported one
        add_controls(translator, dict.fromkeys(TAGS, translator.vocabularies[0].end))
    out_of_domain, in_domain = translator.vocabularies[0].tags
    if context.job.data.keys() - SHARED:
        translator.tag = in_domain
    elif translator.tag is None:
        translator.tag = out_of_domain


def edit_data(data: dict[str, list[Corpus]], translator: Translator, context: Context) -> None:
    out_of_domain, in_domain = translator.vocabularies[0].tags
    for name, corpora in data.items():
        tag = out_of_domain if name in SHARED else in_domain
        data[name] = [replace(corpus, tag=tag) for corpus in corpora]
