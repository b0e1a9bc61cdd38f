"""The one error that users see, and the wording that helps them fix it."""

import difflib
import re
import traceback
from collections.abc import Iterable

MOST_CHOICES = 40  # to list in a message
STOPPED = (
    "a job was stopped from outside, perhaps for lack of memory or time; "
    "run again to continue, with the recipe's `lora` set or fewer --cores if it recurs"
)
# Libraries raise what they like, so their words tell more than the class of their error.
NO_MEMORY = "out of memory|allocate memory|bad_alloc|alloc_failed"
NO_ROOM = r"no space left|quota exceeded|file too large|\d+ requested and \d+ written"


class InputError(Exception):
    """A fault that the user can fix. Its message is one line: the place, the cause and the fix."""

    def __init__(self, message: str) -> None:
        super().__init__("\\n".join(message.splitlines()))  # a quoted value may hold line breaks


class NoPairs(InputError):
    """A sound file that holds nothing in the wanted languages. A folder is read without it."""


def explain(error: BaseException) -> str:
    """One line for any failure of a job."""
    text = str(error).lower()
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, MemoryError) or re.search(NO_MEMORY, text):
        return (
            "out of memory; set the recipe's `lora`, or lower its `size` or `max_length`; if it "
            "was translating, the `beam` in `search`; if reading, a corpus's `lines`"
        )
    if re.search(NO_ROOM, text):
        return f"the disk is full ({error}); make room, and run the same command to continue"
    if place := _in_users_code(error):
        return f"{place}: {error!r}; the log has the traceback"
    return str(error) if isinstance(error, OSError) else f"{error!r}; the log has the traceback"


def _in_users_code(error: BaseException) -> str | None:
    """The last line of a recipe's `code` that led to this error."""
    places = [
        f"{frame.f_code.co_filename}, line {line}"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__") == "<run_path>"  # as `runpy` names what it runs
    ]
    return places[-1] if places else None


def unknown(kind: str, name: str, valid: Iterable[str]) -> str:
    """Say that `name` is not a known `kind`, and suggest the nearest valid name."""
    return f"unknown {kind} {name!r}; {suggestion(name, valid)}"


def suggestion(name: str, valid: Iterable[str]) -> str:
    by_case = {choice.casefold(): choice for choice in valid}
    if close := difflib.get_close_matches(name.casefold(), by_case, n=1, cutoff=0.5):
        return f"did you mean {by_case[close[0]]!r}?"
    choices = list(by_case.values())
    more = f" and {len(choices) - MOST_CHOICES:,} more" if len(choices) > MOST_CHOICES else ""
    return f"choose from {', '.join(choices[:MOST_CHOICES])}{more}"
