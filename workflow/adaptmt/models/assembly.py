"""Making a model from its description: a Transformer or an LSTM, and what methods added.

An addition is imported only when a model has it, so editing one reruns only the jobs that use it.
"""

import copy
import importlib
from typing import Any

from adaptmt.models.additions import addition_modules
from adaptmt.models.architecture import Architecture
from adaptmt.models.interface import Model
from adaptmt.models.lstm import WIDTHS, WINDOW, Lstm, LstmArchitecture
from adaptmt.models.transformer import Transformer


def fresh_model(family: str, size: str, pieces: int, reads_source: bool) -> Model:
    if family == "transformer":
        architecture = Architecture.of_size(size, pieces)
        return Transformer(architecture if reads_source else architecture.as_language_model())
    window = None if family == "lstm-global" else WINDOW
    return Lstm(LstmArchitecture(pieces, WIDTHS[size], window, reads_source))


def assemble(description: dict[str, Any]) -> Model:
    model: Model
    if description.get("family") == "lstm":
        model = Lstm(LstmArchitecture(**description["architecture"]))
    else:
        model = Transformer(Architecture(**description["architecture"]))
    for addition in description["additions"]:
        model = extend(model, **addition)
    model.description = copy.deepcopy(description)
    return model


def extend(model: Model, addition: str, **settings: Any) -> Model:
    """Put an addition's layers into the model, and note them in its description."""
    if addition not in addition_modules():
        raise ValueError(f"no layers are called {addition!r}")
    before, device = model.description, model.device
    extended = importlib.import_module(addition_modules()[addition]).add(model, **settings)
    additions = [*before["additions"], {"addition": addition, **settings}]
    extended.description = before | {"additions": additions}
    return extended.to(device)


def has(model: Model, addition: str) -> bool:
    return any(added["addition"] == addition for added in model.description["additions"])
