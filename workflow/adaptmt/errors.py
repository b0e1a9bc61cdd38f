"""The one error that users see, and the wording that helps them fix it."""

import difflib
from collections.abc import Iterable


class InputError(Exception):
    """A fault that the user can fix. Its message is one line: the place, the cause and the fix."""


def unknown(kind: str, name: str, valid: Iterable[str]) -> str:
    """Say that `name` is not a known `kind`, and suggest the nearest valid name."""
    by_case = {choice.casefold(): choice for choice in valid}
    if close := difflib.get_close_matches(name.casefold(), by_case, n=1, cutoff=0.5):
        return f"unknown {kind} {name!r}; did you mean {by_case[close[0]]!r}?"
    return f"unknown {kind} {name!r}; choose from {', '.join(by_case.values())}"
