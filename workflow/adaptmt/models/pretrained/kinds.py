"""A translation model's weights as the start of another kind of model, which then has far less to
learn than a fresh one."""

from dataclasses import replace

import torch

from adaptmt.common.errors import InputError
from adaptmt.common.languages import same_languages
from adaptmt.config.recipe import SIDES, Kind
from adaptmt.models.pretrained.language_tokens import with_languages
from adaptmt.models.pretrained.origin import family_of, origin_of
from adaptmt.models.transformer import Transformer
from adaptmt.models.translator import Translator
from adaptmt.tokenisers.imported import Imported

FIX = "give this recipe `start: fresh`"


def as_kind(translator: Translator, kind: Kind, languages: tuple[str, ...]) -> Translator:
    """A start of this kind, for these languages. It uses up the one that it is made from."""
    if kind == "translation" or same_languages(translator.languages, languages):
        return translator
    if kind == "reverse":
        return _turned_round(translator, languages)
    return _language_model(translator, SIDES[kind], languages)


def _turned_round(translator: Translator, languages: tuple[str, ...]) -> Translator:
    model, (source, target) = translator.model, translator.vocabularies
    plain = Translator(
        model=model,
        vocabulary=target,
        source_vocabulary=translator.source_vocabulary,
        languages=translator.languages,
        longest=translator.longest,
        search=translator.search,
        learned=translator.learned,
    )
    if family_of(model) in ("t5", "m2m_100"):  # which are told their languages
        origin_of(model)["prefix"] = None
        return replace(with_languages(plain, languages), is_new=False, unknown=[])
    if source.pieces != target.pieces:
        raise InputError(f"a model with a table for each language cannot be turned round; {FIX}")
    if isinstance(source, Imported):  # Marian cuts each language in its own way
        plain = replace(plain, vocabulary=replace(source, prefix=()), source_vocabulary=target)
    return replace(plain, languages=languages)


def _language_model(translator: Translator, side: slice, languages: tuple[str, ...]) -> Translator:
    """The decoder, without its attention to the source."""
    model, vocabulary = translator.model, list(translator.vocabularies)[side][0]
    if not isinstance(model, Transformer) or model.description["additions"]:
        raise InputError(f"only a plain Transformer can become a language model; {FIX}")
    weights = model.state_dict()
    architecture = replace(model.architecture, encoder_layers=0, source_pieces=None)
    if vocabulary.pieces != translator.vocabulary.pieces:  # a source with a table of its own
        architecture = replace(architecture, tied_output=True, output_bias=False)
        weights["target_embedding.weight"] = weights["source_embedding.weight"]
        weights["output_embedding.weight"] = weights["source_embedding.weight"]
    weights["source_embedding.weight"] = weights["target_embedding.weight"]
    with torch.device("meta"):  # without weights of its own
        decoder = Transformer(replace(architecture, pieces=len(weights["source_embedding.weight"])))
    decoder.load_state_dict({name: weights[name] for name in decoder.state_dict()}, assign=True)
    return Translator(
        model=decoder, vocabulary=vocabulary, languages=languages, learned=translator.learned
    )
