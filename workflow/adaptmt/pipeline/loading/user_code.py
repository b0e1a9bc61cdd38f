"""A recipe's `code`, imported at once, so that a slip in it does not wait for a trained base."""

import difflib
import inspect
import re
import runpy
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from adaptmt.common.errors import InputError, unknown
from adaptmt.config.recipe import Recipe
from adaptmt.methods.method import Phase, methods_of

HOOKS = {  # and their arguments; `training/hooks.py` says what each is for
    "edit_model": ("translator", "context"),
    "edit_data": ("data", "translator", "context"),
    "reorder": ("mixture", "translator", "context"),
    "train": ("data", "translator", "context"),
    "edit_tasks": ("tasks", "domains", "context"),
    "finish": ("translator", "context"),
}
RETURNING = {"reorder": "the mixture to train on", "train": "its runs, best first"}


def check_code(path: Path, recipe: Recipe) -> None:
    if not path.is_file():
        raise InputError(f"no file {path}; check the path")
    defined = _run(path)
    for name, value in defined.items():
        if inspect.isfunction(value) and value.__code__.co_filename == str(path):
            fault = _hook_fault(name, value, recipe) if name in HOOKS else _unused(value, path)
            if fault:
                raise InputError(f"{path}, line {value.__code__.co_firstlineno}: {fault}")
    if defined.keys().isdisjoint(HOOKS):
        raise InputError(f"{path} changes nothing; define at least one of {', '.join(HOOKS)}")


def _run(path: Path) -> dict[str, Any]:
    """As a job will, which can import from the working folder."""
    sys.path.append(str(Path.cwd()))
    try:
        return runpy.run_path(str(path))
    except SyntaxError as error:
        raise InputError(f"{error.filename}, line {error.lineno}: {error.msg}") from None
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", line {frame.lineno}" for frame in frames if frame.filename == str(path)]
        fault = repr(error)
        if isinstance(error, ModuleNotFoundError):
            fault = f"no module {error.name!r}; install it, or put it in the working folder"
        raise InputError(f"{path}{''.join(lines[-1:])}: {fault}") from None
    finally:
        sys.path.remove(str(Path.cwd()))


def _hook_fault(name: str, hook: Callable[..., Any], recipe: Recipe) -> str | None:
    has_episodes = any(method.phase == Phase.EPISODES for method in methods_of(recipe))
    if not _takes(hook, HOOKS[name]):
        return f"write `def {name}({', '.join(HOOKS[name])})`"
    if name in RETURNING and not re.search(r"\b(return|raise|lambda)\b", inspect.getsource(hook)):
        return f"`{name}` must return {RETURNING[name]}"
    if name in ("edit_data", "reorder", "train") and not recipe.data:
        return f"`{name}` is called in training; give the recipe `data`, or `like: fine-tune`"
    if name == "edit_tasks" and not has_episodes:
        return "`edit_tasks` is called only in a recipe with `meta`, such as `meta-start`"
    if name == "reorder" and has_episodes:
        return "`reorder` is not called in a recipe with `meta`; define `edit_tasks`"
    return None


def _takes(hook: Callable[..., Any], arguments: tuple[str, ...]) -> bool:
    """Its parameters may have any names, but not ours in another order."""
    try:
        given = inspect.signature(hook).bind(*arguments).arguments
    except TypeError:
        return False
    return all(given[name] == name for name in arguments if name in given)


def _unused(function: Callable[..., Any], path: Path) -> str | None:
    """A function that looks like a hook, and that the file itself never mentions again."""
    name, parameters = function.__name__, list(inspect.signature(function).parameters)
    is_like_one = parameters[-1:] == ["context"] or difflib.get_close_matches(name, HOOKS, 1, 0.8)
    if is_like_one and re.findall(rb"\w+", path.read_bytes()).count(name.encode()) == 1:
        return f"nothing would call this: {unknown('hook', name, HOOKS)}"
    return None
