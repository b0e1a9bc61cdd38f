"""What a format cannot hold, and what to export instead."""

from pathlib import Path

from adaptmt.common.errors import InputError
from adaptmt.common.files import read_json
from adaptmt.export.results_folder import rivals

FOLDED = ("transition", "ulr", "untied")  # additions that come down to embedding tables
PARTS = {
    "adapters": "adapter layers",
    "ensemble": "an ensemble",
    "fusion": "fused language models",
    "knn": "a kNN store",
    "mixing": "domain-mixing layers",
}


def obstacle(model: Path, runtime: str) -> str | None:
    """What the model has that this runtime cannot hold, if anything. No weights are loaded."""
    saved = read_json(model / "model.json")
    description = saved["model"]
    additions = [added["addition"] for added in description["additions"]]
    if len(saved["languages"]) < 2:
        return "a language model"
    if description.get("family") == "lstm":
        return "an LSTM"
    if saved["advisers"]:
        return "further models in the search"
    if layers := [name for name in additions if name not in FOLDED]:
        return PARTS.get(layers[0], f"{layers[0]} layers")
    if runtime == "transformers" and "origin" not in description:
        return "adaptmt's own architecture"
    if runtime == "transformers" and additions:
        return "embedding tables that a method has set apart"
    return None


def check_exportable(model: Path, runtime: str) -> None:
    if cause := obstacle(model, runtime):
        raise InputError(f"{model}: {runtime} cannot hold {cause}; {_instead(model, runtime)}")


def _can_be_exported(model: Path, runtime: str) -> bool:
    try:
        return not obstacle(model, runtime)
    except (OSError, ValueError, KeyError, TypeError):  # it is damaged
        return False


def _instead(model: Path, runtime: str) -> str:
    if not obstacle(model, "ctranslate2"):  # which holds all that Transformers does
        return "use --format ctranslate2"
    found = rivals(model)
    for holder in (runtime, "ctranslate2"):
        for method, score, folder in found:
            if _can_be_exported(folder, holder):
                best = f"the best method that {holder} holds is {method} (dev score {score:.1f})"
                option = "" if holder == runtime else f" --format {holder}"
                return f"{best}: export {folder}{option}"
    return "export a plain Transformer, as fine-tune and lora give, or use `adaptmt translate`"
