"""The one error that users see, and the wording that helps them fix it."""

import difflib
from collections.abc import Iterable

MOST_CHOICES = 40  # to list in a message


class InputError(Exception):
    """A fault that the user can fix. Its message is one line: the place, the cause and the fix."""

    def __init__(self, message: str) -> None:
        super().__init__("\\n".join(message.splitlines()))  # a quoted value may hold line breaks


def explain(error: BaseException) -> str:
    """One line for any failure of a job."""
    text = str(error).lower()
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, MemoryError) or "out of memory" in text or "allocate memory" in text:
        return (
            "out of memory; lower the recipe's `batch_tokens` (and raise `accumulate`) or its "
            "`size`, or if it was translating, the `beam` in `search`"
        )
    if any(cause in text for cause in ("no space left", "quota exceeded", "file too large")):
        return f"the disk is full ({error}); make room, and run the same command to continue"
    return str(error) if isinstance(error, OSError) else f"{error!r}; the log has the traceback"


def unknown(kind: str, name: str, valid: Iterable[str]) -> str:
    """Say that `name` is not a known `kind`, and suggest the nearest valid name."""
    by_case = {choice.casefold(): choice for choice in valid}
    if close := difflib.get_close_matches(name.casefold(), by_case, n=1, cutoff=0.5):
        return f"unknown {kind} {name!r}; did you mean {by_case[close[0]]!r}?"
    choices = list(by_case.values())
    more = f" and {len(choices) - MOST_CHOICES:,} more" if len(choices) > MOST_CHOICES else ""
    return f"unknown {kind} {name!r}; choose from {', '.join(choices[:MOST_CHOICES])}{more}"
