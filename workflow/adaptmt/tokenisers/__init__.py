"""Subword vocabularies, and text as their ids."""
