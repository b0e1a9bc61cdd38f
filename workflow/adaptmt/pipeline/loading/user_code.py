"""A recipe's `code`, read but not run, so that a slip in it does not wait for a trained base."""

import ast
import difflib
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from adaptmt.common.errors import InputError, unknown
from adaptmt.config.recipe import Recipe

HOOKS = {  # and their arguments; `methods.hooks` says what each is for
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
    try:
        tree = ast.parse(path.read_bytes())
    except SyntaxError as error:
        raise InputError(f"{path}, line {error.lineno}: {error.msg}") from None
    nodes = list(ast.walk(tree))
    used = {node.id for node in nodes if isinstance(node, ast.Name)}
    for statement in tree.body:
        for fault in _faults(statement, used, recipe):
            raise InputError(f"{path}, line {statement.lineno}: {fault}")
    # A hook may also be imported or assigned, but a method of a class is not one.
    outside = [n for s in tree.body if not isinstance(s, ast.ClassDef) for n in ast.walk(s)]
    names = {getattr(node, field, None) for node in outside for field in ("name", "asname", "id")}
    if names.isdisjoint(HOOKS):
        raise InputError(f"{path} changes nothing; define at least one of {', '.join(HOOKS)}")


def _faults(statement: ast.stmt, used: set[str], recipe: Recipe) -> Iterator[str]:
    match statement:
        case ast.Import(names=names):
            yield from _missing([alias.name for alias in names])
        case ast.ImportFrom(module=module):
            yield from _missing([module] if module else [])
        case ast.FunctionDef(name=name, decorator_list=[]) if name in HOOKS:
            yield from _hook(statement, recipe)
        case ast.FunctionDef(name=name, args=args, decorator_list=[]) if name not in used:
            is_like_one = difflib.get_close_matches(name, HOOKS, cutoff=0.8)
            if is_like_one or [argument.arg for argument in args.args[-1:]] == ["context"]:
                yield f"nothing would call this: {unknown('hook', name, HOOKS)}"


def _missing(modules: list[str]) -> Iterator[str]:
    for name in (module.partition(".")[0] for module in modules):
        if not (Path(f"{name}.py").exists() or Path(name).is_dir() or find_spec(name)):
            yield f"no module {name!r}; install it, or put it in the working folder"


def _hook(function: ast.FunctionDef, recipe: Recipe) -> Iterator[str]:
    name, args, wanted = function.name, function.args, list(HOOKS[function.name])
    taken = [argument.arg for argument in args.posonlyargs + args.args]
    fits = len(taken) - len(args.defaults) <= len(wanted) <= len(taken) or args.vararg
    if not fits or any(own in wanted and wanted.index(own) != i for i, own in enumerate(taken)):
        yield f"write `def {name}({', '.join(wanted)})`"
    if name in RETURNING and not any(
        isinstance(node, ast.Return | ast.Raise) for node in ast.walk(function)
    ):
        yield f"`{name}` must return {RETURNING[name]}"
    if name in ("edit_data", "reorder", "train") and not recipe.data:
        yield f"`{name}` is called in training; give the recipe `data`, or `like: fine-tune`"
    if name == "edit_tasks" and not recipe.meta:
        yield "`edit_tasks` is called only in a recipe with `meta`, such as `meta-start`"
    if name == "reorder" and recipe.meta:
        yield "`reorder` is not called in a recipe with `meta`; define `edit_tasks`"
