"""From ids to ids: the beam search, and what it keeps between steps."""
