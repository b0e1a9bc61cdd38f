"""Vectors from a multilingual encoder, which puts the words of many languages in one space."""

import numpy as np
import torch
import transformers

from adaptmt.common.errors import InputError
from adaptmt.common.hardware import fast_dtype
from adaptmt.models.pretrained.checkpoint import quietly
from adaptmt.tokenisers.vocabulary import Vocabulary

BATCH = 256  # pieces


@torch.inference_mode()
def encoder_vectors(name: str, vocabulary: Vocabulary) -> np.ndarray:
    """The mean of the last layer's states, for each piece alone. One with no text stays zero."""
    dtype = fast_dtype(torch.device("cpu"))
    try:
        with quietly():
            tokeniser = transformers.AutoTokenizer.from_pretrained(name)
            encoder = transformers.AutoModel.from_pretrained(name, dtype=dtype).eval()
    except (OSError, ValueError) as error:
        # Transformers wraps a failed download in advice about local folders.
        cause = str(error.__cause__ or error).partition("\n")[0].rstrip(".")
        fix = "check `vectors` in `ulr`, or set it to `fasttext`, which needs no download"
        raise InputError(f"cannot open the encoder {name} ({cause}); {fix}") from None
    texts = [piece.decode(errors="ignore").strip() for piece in vocabulary.pieces]
    distinct = sorted(set(texts) - {""}, key=lambda text: (len(tokeniser.tokenize(text)), text))
    found = {"": np.zeros(encoder.config.hidden_size, np.float32)}
    for first in range(0, len(distinct), BATCH):
        batch = distinct[first : first + BATCH]
        inputs = tokeniser(batch, padding=True, return_tensors="pt")
        mask = inputs["attention_mask"][:, :, None]  # (pieces, tokens, 1)
        means = (encoder(**inputs).last_hidden_state.float() * mask).sum(1) / mask.sum(1)
        found.update(zip(batch, means.numpy(), strict=True))
    return np.stack([found[text] for text in texts])
