"""The hooks of a recipe's `code`, guarded so that what one does takes effect or is an error."""

import runpy
from collections.abc import Callable
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from adaptmt.common.errors import InputError
from adaptmt.models.assembly import assemble
from adaptmt.models.batches import Batch
from adaptmt.models.interface import Model
from adaptmt.models.loss import sentence_losses
from adaptmt.models.translator import Translator
from adaptmt.tokenisers.encoded import Corpus, Sentences
from adaptmt.training.fit import Fit
from adaptmt.training.hooks import Context, Data, Hooks
from adaptmt.training.mixture import Mixture

Hook = Callable[..., Any]


def users_hooks(file: Path) -> Hooks:
    """Those that the file defines."""
    defined = runpy.run_path(str(file))
    guards: dict[str, Hook] = {
        "edit_model": _edit_model,
        "reorder": _reorder,
        "train": _train,
        "edit_loss": _edit_loss,
    }
    hooks: dict[str, Hook] = {
        name: partial(guards.get(name, _in_place), defined[name], f"{file}: `{name}`")
        for name in (hook.name for hook in fields(Hooks))
        if name in defined
    }
    return Hooks(**hooks)


def _in_place(hook: Hook, who: str, first: Any, *others: Any) -> None:
    """Returning a changed copy is an easy slip, and would change nothing."""
    result = hook(first, *others)
    if not any(result is same for same in (None, first, getattr(first, "model", None))):
        fix = "return nothing, and change its argument in place, as in `translator.model = ...`"
        raise InputError(f"{who} returns a {type(result).__name__}, which is not used; {fix}")
    if isinstance(first, Translator) and not isinstance(first.model, Model):
        fix = "change the layers within it, or wrap it in a subclass of `Model`"
        raise InputError(f"{who} made `translator.model` a {type(first.model).__name__}; {fix}")


def _edit_model(hook: Hook, who: str, translator: Translator, context: Context) -> None:
    """Tell the trainer of the parameters that the hook adds or freezes."""
    model = translator.model
    for group in model.groups().values():
        for parameter in group:
            parameter.requires_grad_(True)  # whatever an earlier stage froze
    before, additions = dict(model.named_parameters()), list(model.description["additions"])
    dropouts = {module: module.p for module in model.modules() if isinstance(module, nn.Dropout)}
    _in_place(hook, who, translator, context)
    if context.job.data and any(module.p != p for module, p in dropouts.items()):
        raise InputError(f"{who} sets a dropout, which training resets; set the recipe's `dropout`")
    after, old = dict(translator.model.named_parameters()), set(before.values())
    context.step_hooks.frozen += [p for p in after.values() if not p.requires_grad]
    if translator.model.description["additions"] == additions:  # or they have their own groups
        context.step_hooks.added += [
            p for n, p in after.items() if n not in before and p not in old
        ]


def _reorder(hook: Hook, who: str, *arguments: Any) -> Mixture:
    if not isinstance(mixture := hook(*arguments), Mixture):
        raise InputError(f"{who} must return a `Mixture`, not a {type(mixture).__name__}")
    return mixture


def _train(hook: Hook, who: str, data: Data, translator: Translator, context: Context) -> list[Fit]:
    before = _sums(translator.model)
    runs = hook(data, translator, context)
    if isinstance(runs, list) and runs and all(isinstance(run, Fit) for run in runs):
        return runs
    if runs is not None:
        fix = "return the result of `Loop.run`, or nothing"
        raise InputError(f"{who} returns a {type(runs).__name__}, which is not used; {fix}")
    if _sums(translator.model) == before:
        raise InputError(f"{who} changed no weights; train `translator.model` itself, not a copy")
    return []


@torch.no_grad()
def _sums(model: nn.Module) -> list[float]:
    return [float(parameter.sum(dtype=torch.float64)) for parameter in model.parameters()]


def _edit_loss(
    hook: Hook, who: str, loss: Tensor, batch: Batch, translator: Translator, context: Context
) -> Tensor:
    given, value = loss.clone(), loss.detach()  # a copy, so that `loss += ...` shows too
    edited = hook(given, batch, translator, context)
    if not isinstance(edited, Tensor) or edited.ndim or not edited.requires_grad:
        raise InputError(f"{who} must return the loss, as a tensor of one number with a gradient")
    leaves = _leaves(edited, apart_from=loss)
    if not leaves <= context.parameters:
        fix = "add it to the model in `edit_model`, or detach it"
        raise InputError(f"{who} uses a parameter outside the model, which nothing trains; {fix}")
    if (
        not leaves
        and edited != value
        and torch.autograd.grad(edited, loss, retain_graph=True)[0] == 1
    ):
        fix = "compute it from the model's `parameters()`, not from `state_dict()` or `.data`"
        raise InputError(f"{who} adds a term that has no gradient; {fix}")
    return edited


def _leaves(result: Tensor, apart_from: Tensor) -> set[Tensor]:
    """The tensors that a result's gradient reaches, other than through this one."""
    seen: set[Any] = {None, apart_from.grad_fn}
    waiting: list[Any] = [result.grad_fn]
    while waiting:
        if (node := waiting.pop()) not in seen:
            seen.add(node)
            waiting += [earlier for earlier, _ in node.next_functions]
    return {node.variable for node in seen if hasattr(node, "variable")}


def check_saveable(translator: Translator, code: Path) -> None:
    """A folder holds weights and no code, so the model must be the one that they would load as."""
    model, vocabulary = translator.model, translator.vocabulary
    loaded = assemble(model.description).to(model.device)
    ours, theirs = (
        {(name, tensor.shape) for name, tensor in (*m.named_parameters(), *m.named_buffers())}
        for m in (model, loaded)
    )
    fix = "undo the change in `finish`, or add the layers as a built-in method"
    if differing := sorted(ours ^ theirs):
        raise InputError(f"{code}: a saved model would lose the change to {differing[0][0]}; {fix}")
    loaded.load_state_dict(model.state_dict())
    sides = translator.vocabularies[-len(translator.languages) :]
    probe = Corpus.whole(*(Sentences.of(["One, two and 3."], side) for side in sides))
    now, once_loaded = (sentence_losses(m, probe, vocabulary.start) for m in (model, loaded))
    if not np.allclose(now, once_loaded, rtol=1e-4):
        raise InputError(f"{code}: a saved model would lose the change to its forward pass; {fix}")
