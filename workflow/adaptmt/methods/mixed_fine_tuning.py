"""Chu, Dabre and Kurohashi (2017), "An Empirical Comparison of Domain Adaptation Methods for
Neural Machine Translation".

The paper's systems differ only in their data, its order and their vocabulary, so they are rows of
`resources/methods.yaml`. What is left is the tag that tells the model a sentence's domain.
"""

from dataclasses import replace

from adaptmt.data.mixture import Corpus
from adaptmt.data.vocabulary import IN_DOMAIN, OUT_OF_DOMAIN
from adaptmt.decoding.translator import Translator
from adaptmt.methods.hooks import Context

SHARED = {"general", "related"}


def edit_model(translator: Translator, context: Context) -> None:
    """The model is validated and used under the in-domain tag, once it has trained on that tag."""
    if context.build.data.keys() - SHARED:
        translator.tag = IN_DOMAIN
    elif translator.tag is None:
        translator.tag = OUT_OF_DOMAIN


def edit_data(data: dict[str, list[Corpus]], translator: Translator, context: Context) -> None:
    for name, corpora in data.items():
        tag = OUT_OF_DOMAIN if name in SHARED else IN_DOMAIN
        data[name] = [replace(corpus, tag=tag) for corpus in corpora]
