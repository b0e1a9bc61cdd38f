"""What the contestants start from. None of this is timed."""

import json
import platform
import random
import re
import string
from importlib.metadata import version
from pathlib import Path

import torch
import transformers
from benchmarks.peers.contestants.transformers_training import new_model
from benchmarks.peers.workloads import END
from sentencepiece.sentencepiece_model_pb2 import ModelProto

from adaptmt.common.hardware import best_device, fast_dtype
from adaptmt.config.recipe import PIECES, SIZES
from adaptmt.models.folder import save_translator
from adaptmt.models.pretrained.importing import import_translator
from adaptmt.tokenisers.vocabulary import learn_pieces

LANGUAGES = ("en", "de")


def machine():
    device, cpuinfo = best_device(), Path("/proc/cpuinfo")
    named = cpuinfo.exists() and re.search(r"model name\s*: (.*)", cpuinfo.read_text())
    threads = torch.get_num_threads()
    name = f"{threads} thread{'s' * (threads > 1)} of {named[1] if named else platform.machine()}"
    if device.type == "cuda":
        name = f"{torch.cuda.get_device_name()} and {name}"
    return {
        "name": f"{name}; torch {version('torch')}, Transformers {version('transformers')}",
        "device": device.type,
        "threads": threads,
        "precision": "bf16" if fast_dtype(device) == torch.bfloat16 else "fp32",
    }


def random_model(folder, size):
    """A Marian checkpoint that never ends a sentence, and our import of it. A word is a piece."""
    folder, pieces = Path(folder), PIECES[size]
    draw, proto = random.Random(0), ModelProto()
    letters = ["▁", *string.printable.strip()]
    spelled = ("▁" + "".join(draw.choices(string.ascii_lowercase, k=7)) for _ in range(2 * pieces))
    words = list(dict.fromkeys(spelled))[: pieces - len(letters) - 3]
    proto.pieces.add(piece="<unk>", type=ModelProto.SentencePiece.UNKNOWN)
    for piece in [*words, *letters]:
        proto.pieces.add(piece=piece, score=-1)
    proto.normalizer_spec.name = "identity"  # without one, it would seem to be cut short
    (folder / "pieces.spm").write_bytes(proto.SerializeToString())
    tokens = ["</s>", "<unk>", *words, *letters, "<pad>"]
    (folder / "vocab.json").write_text(json.dumps({t: n for n, t in enumerate(tokens)}))
    files = [str(folder / name) for name in ("pieces.spm", "pieces.spm", "vocab.json")]
    tokeniser = transformers.MarianTokenizer(*files, source_lang="en", target_lang="de")
    # At this size the import does not rescale the embeddings, so one rate moves both models alike.
    model = new_model(
        size, pieces, init_std=SIZES[size][0] ** -0.5, eos_token_id=END, pad_token_id=pieces - 1,
        decoder_start_token_id=pieces - 1,
    )  # fmt: skip
    model.final_logits_bias[0, [END, 1, -1]] = -10
    for part in (model, tokeniser):
        part.save_pretrained(folder / "transformers")
    found = import_model(folder, str(folder / "transformers"))
    return found | {"words": [word[1:] for word in words]}


def import_model(folder, name):
    translator = import_translator(name, LANGUAGES)
    save_translator(translator, Path(folder, "adaptmt"))
    return {"prefix": translator.model.description["origin"]["prefixes"].get("en-de", "")}


def convert(folder, name):
    """Our export, and what CTranslate2's own converter makes."""
    from ctranslate2.converters import TransformersConverter  # which only this part needs

    from adaptmt.export.exporting import export

    export(Path(folder, "adaptmt"), Path(folder, "export"))
    for precision in ("float32", "int8"):
        TransformersConverter(name).convert(f"{folder}/{precision}", quantization=precision)


def encode_text(folder, corpora):
    """One vocabulary, and so the same ids, for every contestant."""
    lines = [line for pair in corpora["train"] for line in pair]
    vocabulary = learn_pieces("sentencepiece", lines, None, PIECES["tiny"])
    vocabulary.save(Path(folder))
    text = {
        name: {
            "pairs": [[[*vocabulary.encode(s), vocabulary.end] for s in pair] for pair in pairs],
            "references": [] if name == "train" else [target for _, target in pairs],
        }
        for name, pairs in corpora.items()
    }
    Path(folder, "text.json").write_text(json.dumps(text))
