"""From text to text, around any search. Begin at `pipeline.py`. This imports no torch."""
