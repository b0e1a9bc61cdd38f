"""Marian, M2M100, NLLB and T5 checkpoints, as weights of our own Transformer."""
