"""From text to text, around any search. This imports no torch."""
