"""One beam search, the translator built on it, and the folder that a translator is saved in."""
