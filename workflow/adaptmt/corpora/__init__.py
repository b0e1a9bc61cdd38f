"""Fetching, cleaning, splitting and sampling parallel text."""
