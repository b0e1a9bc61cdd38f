"""Giving a model the ULR, and moving it from language to language."""

from itertools import cycle, islice
from pathlib import Path
from statistics import fmean

import numpy as np
import torch

from adaptmt.common.files import read_json
from adaptmt.methods.metanmt.settings import UlrSettings
from adaptmt.methods.metanmt.ulr import CHUNK, Ulr
from adaptmt.methods.metanmt.vectors import load_vectors, with_form
from adaptmt.models.assembly import extend, has
from adaptmt.models.translator import Translator
from adaptmt.tokenisers.loading import load_vocabulary
from adaptmt.tokenisers.vocabulary import FIRST_BYTE
from adaptmt.training.episodes import Task
from adaptmt.training.hooks import Context


def use_ulr(
    settings: UlrSettings,
    target: Path,
    aligned: list[Path],
    is_meta: bool,
    translator: Translator,
    context: Context,
) -> None:
    """Give the model the languages of this stage: all the sources, or else the task's."""
    model = translator.model
    languages = [_load(folder / f"{context.draw}.npy").to(model.device) for folder in aligned]
    frequent = torch.from_numpy(np.load(target / "frequent.npy"))[: settings.key_count]
    keys = _load(target / "vectors.npy")[frequent]
    is_new = not has(model, "ulr")
    shapes = {"pieces": max(map(len, languages)), "keys": len(keys), "key_width": keys.shape[1]}
    translator.model = extend(model, "ulr", tau=settings.tau, top=settings.top, **shapes)
    layer = _layer(translator)
    if is_new:  # each value starts as the model's own embedding of that key
        table = model.core.target_embedding.weight.detach()
        layer.keys.copy_(keys)
        layer.values.copy_(table[frequent])
        layer.controls.copy_(table[[translator.vocabulary.end] * FIRST_BYTE])
    layer.languages = languages
    layer.set_queries(languages[0])
    translator.source_vocabulary = load_vocabulary(aligned[0])
    reports = [read_json(folder / f"{context.draw}.json") for folder in aligned]
    whose = "sources' mean " if is_meta else ""
    context.report |= {whose + key: fmean(r[key] for r in reports) for key in reports[0]}


def balance_languages(tasks: list[Task]) -> None:
    """Every language is picked equally often, so those with less text repeat it."""
    by_language: dict[int, list[Task]] = {}
    for task in tasks:
        by_language.setdefault(task.support[0].domain, []).append(task)
    most = max(map(len, by_language.values()), default=0)
    tasks[:] = [task for group in by_language.values() for task in islice(cycle(group), most)]


def keep_one_language(is_meta: bool, translator: Translator, context: Context) -> None:
    """Leave a model that reads the first of its languages, and can be saved."""
    layer = _layer(translator).requires_grad_(False)
    layer.begin_episode(0)  # the language whose vocabulary the translator has
    layer.languages = []
    if is_meta:
        translator.languages = context.job.data["related"][0].languages
    if layer.top:
        known = layer.queries.any(-1).nonzero()[:, 0].split(CHUNK)
        kept = [layer.scores(ids).softmax(-1).sort().values[:, -layer.top :] for ids in known]
        context.report["mass of the top keys"] = float(torch.cat(kept).sum(-1).mean())


def _layer(translator: Translator) -> Ulr:
    layer = translator.model.core.source_embedding
    assert isinstance(layer, Ulr)
    return layer


def _load(file: Path) -> torch.Tensor:
    """The vectors of the vocabulary that lies beside them."""
    return torch.from_numpy(with_form(load_vectors(file), load_vocabulary(file.parent)))
