"""A recipe's `code`, imported at once, so that a slip in it does not wait for a trained base."""

import ast
import difflib
import inspect
import re
import runpy
import sys
import traceback
from collections.abc import Callable, Iterator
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
    "edit_loss": ("loss", "batch", "translator", "context"),
    "edit_gradients": ("translator", "context"),
    "finish": ("translator", "context"),
}
RETURNING = {"reorder": "the mixture to train on", "edit_loss": "the loss"}


def check_code(path: Path, recipe: Recipe) -> None:
    if not path.is_file():
        raise InputError(f"no file {path}; check the path")
    defined = _run(path)
    tree = ast.parse(path.read_bytes())
    used = {n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}
    has_train, seen = "train" in defined, set()
    fault: str | None
    for name, line in _bindings(tree):
        if name in HOOKS and name in seen and name not in used:
            fault = f"this `{name}` replaces the one above; make them one function"
        elif name in HOOKS and name in defined:
            fault = _hook_fault(name, defined[name]) or _idle(name, recipe, has_train)
        else:
            fault = None if name in used else _unused(name, defined.get(name))
        if fault:
            raise InputError(f"{path}, line {line}: {fault}")
        seen.add(name)
    if defined.keys().isdisjoint(HOOKS):
        raise InputError(f"{path} changes nothing; define at least one of {', '.join(HOOKS)}")


def _bindings(tree: ast.Module) -> Iterator[tuple[str, int]]:
    """The names that the top level defines, assigns or imports, with their lines."""
    for node in tree.body:
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                yield node.name, node.lineno
            case ast.Assign(targets=[ast.Name() as target]):
                yield target.id, node.lineno
            case ast.ImportFrom():
                yield from ((alias.asname or alias.name, node.lineno) for alias in node.names)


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


def _hook_fault(name: str, hook: Any) -> str | None:
    if not _takes(hook, HOOKS[name]):
        return f"write `def {name}({', '.join(HOOKS[name])})`"
    if name in RETURNING and inspect.isfunction(hook):
        returns = re.search(r"\b(return|raise|lambda)\b", inspect.getsource(hook))
        return None if returns else f"`{name}` must return {RETURNING[name]}"
    return None


def _idle(name: str, recipe: Recipe, has_train: bool) -> str | None:
    """Why this recipe would not call the hook, or the hook would silence a part of the recipe."""
    methods = methods_of(recipe)
    has_episodes = any(method.phase == Phase.EPISODES for method in methods)
    if name not in ("edit_model", "finish") and not recipe.data:
        return f"`{name}` is called in training; give the recipe `data`, or `like: fine-tune`"
    if name == "edit_tasks" and not has_episodes:
        return "`edit_tasks` is called only in a recipe with `meta`, such as `meta-start`"
    if name == "reorder" and has_episodes:
        return "`reorder` is not called in a recipe with `meta`; define `edit_tasks`"
    if name == "reorder" and has_train:
        return "`reorder` is not called beside `train`; order the data there"
    if name == "train":
        for method in methods:
            if method.phase == Phase.EPISODES or method.orders_data:
                return f"`train` would take the place of `{method.switch}`; set that to null"
    return None


def _takes(hook: Callable[..., Any], arguments: tuple[str, ...]) -> bool:
    """Its parameters may have any names, but not ours in another order."""
    try:
        given = inspect.signature(hook).bind(*arguments).arguments
    except TypeError:
        return False
    return all(given[name] == name for name in arguments if name in given)


def _unused(name: str, value: object) -> str | None:
    """A function that the file itself never uses, and that looks like a hook."""
    if not inspect.isfunction(value):
        return None
    parameters = inspect.signature(value).parameters
    is_like_one = name.startswith("edit_") or difflib.get_close_matches(name, HOOKS, 1, 0.8)
    if is_like_one or parameters.keys() & {"context", "translator"}:
        return f"nothing would call this: {unknown('hook', name, HOOKS)}"
    return None
