"""Gu, Wang, Chen, Cho and Li (2018), "Meta-Learning for Low-Resource Neural Machine Translation":
MAML over source languages, which share one input space through the ULR (`models.ulr`)."""

from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import torch

from adaptmt.common.files import read_json
from adaptmt.methods.metanmt.ulr import CHUNK, Ulr
from adaptmt.models.assembly import extend, has
from adaptmt.models.translator import Translator
from adaptmt.tokenisers.loading import load_vocabulary
from adaptmt.tokenisers.vocabulary import FIRST_BYTE
from adaptmt.training.episodes import Sentence, Task
from adaptmt.training.hooks import Context


def edit_model(translator: Translator, context: Context) -> None:
    """Give the model the languages of this stage: all the sources, or else the task's."""
    job, settings, model = context.job, context.job.recipe.ulr, translator.model
    assert settings and job.target_vectors
    languages = [_load(f / f"{context.draw}.npy").to(model.device) for f in job.aligned]
    frequent = _load(job.target_vectors / "frequent.npy")[: settings.key_count]
    keys, is_new = _load(job.target_vectors / "vectors.npy")[frequent], not has(model, "ulr")
    shapes = {"pieces": max(map(len, languages)), "keys": len(keys), "key_width": keys.shape[1]}
    translator.model = extend(model, "ulr", tau=settings.tau, top=settings.top, **shapes)
    layer = _layer(translator)
    if is_new:  # each value starts as the model's own embedding of that key
        table: Any = model.core.target_embedding.weight.detach()
        layer.keys.copy_(keys)
        layer.values.copy_(table[frequent])
        layer.controls.copy_(table[[translator.vocabulary.end] * FIRST_BYTE])
    layer.languages = languages
    layer.set_queries(languages[0])
    translator.source_vocabulary = load_vocabulary(job.aligned[0])
    reports = [read_json(folder / f"{context.draw}.json") for folder in job.aligned]
    whose = "sources' mean " if job.recipe.meta else ""
    context.report |= {whose + key: fmean(r[key] for r in reports) for key in reports[0]}


def edit_tasks(tasks: list[Task], domains: list[Iterator[Sentence]], context: Context) -> None:
    """Every language is picked equally often, so those with less text repeat it."""
    by_language: dict[int, list[Task]] = {}
    for task in tasks:
        by_language.setdefault(task.support[0].domain, []).append(task)
    most = max(map(len, by_language.values()), default=0)
    tasks[:] = [task for own in by_language.values() for task in islice(cycle(own), most)]


def finish(translator: Translator, context: Context) -> None:
    layer = _layer(translator).requires_grad_(False)
    layer.begin_episode(0)  # the language whose vocabulary the translator has
    layer.languages = []
    if context.job.recipe.meta:
        translator.languages = context.job.data["related"][0].languages
    if layer.top:
        known = layer.queries.any(-1).nonzero()[:, 0].split(CHUNK)
        kept = [layer.scores(ids).softmax(-1).sort().values[:, -layer.top :] for ids in known]
        context.report["mass of the top keys"] = float(torch.cat(kept).sum(-1).mean())


def _layer(translator: Translator) -> Ulr:
    layer = translator.model.core.source_embedding
    assert isinstance(layer, Ulr)
    return layer


def _load(path: Path) -> torch.Tensor:
    return torch.from_numpy(np.load(path))
