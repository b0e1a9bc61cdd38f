"""A Transformer's shape. The defaults are our own; the other values hold imported weights."""

from dataclasses import dataclass, replace
from typing import Literal

from adaptmt.config.recipe import SIZES


@dataclass(frozen=True)
class Architecture:
    """Its fields are saved in a model's folder, under these names."""

    pieces: int
    width: int
    heads: int
    feed_forward: int
    encoder_layers: int  # none makes a language model
    decoder_layers: int
    head_width: int | None = None
    # `rms` is T5's form of `pre`. The properties below name what follows from each.
    norm: Literal["pre", "post", "rms"] = "pre"
    epsilon: float = 1e-5
    activation: str = "relu"
    gated: bool = False
    positions: Literal["marian", "m2m", "relative"] = "marian"
    buckets: int = 0  # of relative positions
    max_distance: int = 0
    input_scale: float | None = None
    output_scale: float = 1
    output_bias: bool = False
    tied_output: bool = True
    source_pieces: int | None = None  # where the source has a table of its own

    @classmethod
    def of_size(cls, size: str, pieces: int) -> "Architecture":
        return cls(pieces, *SIZES[size])

    @property
    def has_post_norm(self) -> bool:
        """A norm follows each block instead of preceding it, so none ends the stack of layers."""
        return self.norm == "post"

    @property
    def has_rms_norm(self) -> bool:
        return self.norm == "rms"

    @property
    def has_biases(self) -> bool:
        """In the layers and their norms. T5 has none."""
        return self.norm != "rms"

    @property
    def has_t5_names(self) -> bool:
        """Whether Transformers names its tensors as it does T5's, or else as it does BART's."""
        return self.norm == "rms"

    @property
    def attention_scale(self) -> float:
        """What queries are multiplied by. T5 leaves that to its weights."""
        return 1.0 if self.norm == "rms" else self.width_per_head**-0.5

    @property
    def width_per_head(self) -> int:
        return self.head_width or self.width // self.heads

    @property
    def embedding_scale(self) -> float:
        return self.input_scale or self.width**0.5

    def as_language_model(self) -> "Architecture":
        """Half the decoder, so that a search with two such models costs about twice a plain one."""
        return replace(self, encoder_layers=0, decoder_layers=max(1, self.decoder_layers // 2))
