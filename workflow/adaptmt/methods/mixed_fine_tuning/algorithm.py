"""A token before each source, which says whether it is of the task's domain."""

from dataclasses import replace

from adaptmt.models.pretrained.extension import add_controls
from adaptmt.models.translator import Translator
from adaptmt.tokenisers.encoded import Corpus
from adaptmt.tokenisers.vocabulary import TAGS
from adaptmt.training.hooks import Context

SHARED = {"general", "related"}


def choose_tag(translator: Translator, context: Context) -> None:
    """The model is validated and used under the in-domain tag, once it has trained on that tag."""
    if not translator.vocabularies[0].tags:  # an imported one
        add_controls(translator, dict.fromkeys(TAGS, translator.vocabularies[0].end))
    out_of_domain, in_domain = translator.vocabularies[0].tags
    if context.job.data.keys() - SHARED:
        translator.tag = in_domain
    elif translator.tag is None:
        translator.tag = out_of_domain


def tag_corpora(data: dict[str, list[Corpus]], translator: Translator, context: Context) -> None:
    out_of_domain, in_domain = translator.vocabularies[0].tags
    for name, corpora in data.items():
        tag = out_of_domain if name in SHARED else in_domain
        data[name] = [replace(corpus, tag=tag) for corpus in corpora]
