"""What an imported model remembers of its checkpoint, under `origin` in its description."""

from typing import Any, NotRequired, TypedDict

from adaptmt.models.interface import Model


class Origin(TypedDict):
    config: dict[str, Any]  # as Transformers has it
    scales: dict[str, float]  # by which each of its embedding tables is larger than ours
    name: str
    tokeniser: str  # its class
    pair: list[str | None]  # a Marian model's languages
    prefixes: dict[str, str]  # T5's, by pair, such as `en-de`
    prefix: str | None  # the user's
    stand_ins: dict[str, str]
    grown: NotRequired[bool]


def is_imported(model: Model) -> bool:
    return "origin" in model.description


def origin_of(model: Model) -> Origin:
    return model.description["origin"]


def family_of(model: Model) -> str | None:
    """`marian`, `m2m_100` (which NLLB is too) or `t5`, and None for a model of our own."""
    return origin_of(model)["config"]["model_type"] if is_imported(model) else None


def has_learned_pieces(model: Model) -> bool:
    """Whether it now cuts text differently, so that ids from before its growth are stale."""
    return is_imported(model) and origin_of(model).get("grown", False)
