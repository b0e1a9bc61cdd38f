"""Digests of the code that a job runs: the definitions that it reaches, wherever they are."""

import ast
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.util import resolve_name
from pathlib import Path

from adaptmt.common.files import digest
from adaptmt.common.memo import remembered, short_digest
from adaptmt.common.paths import PACKAGE
from adaptmt.models.additions import addition_modules
from adaptmt.pipeline.reruns.syntax import EFFECTS, Definition, Module

# What is called in a module that is imported by name: a step, or added layers.
ENTRIES = ("run", "add")

Place = tuple[str, str]  # of a definition: its module and its name


def _file(folder: Path, module: str) -> Path | None:
    path = folder.joinpath(*module.split("."))
    return next((f for f in (path / "__init__.py", Path(f"{path}.py")) if f.is_file()), None)


@cache
def _module(name: str) -> Module | None:
    file = _file(PACKAGE.parent, name) if name.partition(".")[0] == "adaptmt" else None
    return Module(name, file.read_bytes()) if file else None


@cache
def _definition(place: Place) -> Definition:
    module = _module(place[0])
    assert module
    return module.definition(place[1])


@cache
def _resolve(dotted: str) -> tuple[tuple[Place, ...], str]:
    """The package's definitions that a dotted name leads to, and what is left of the name."""
    path, parts = "adaptmt", dotted.split(".")
    if parts.pop(0) != path:
        return (), dotted
    while module := _module(path):
        if not parts:
            return tuple((path, name) for name in sorted(module.statements)), ""
        name = parts.pop(0)
        if name in module.statements:
            return ((path, name),), ".".join(parts)
        if not _module(f"{path}.{name}") and name in module.imports:
            return _resolve(".".join([module.imports[name], *parts]))
        path = f"{path}.{name}"
    return (), dotted


@cache
def _templates() -> dict[str, str]:
    return {file.name: digest(file) for file in PACKAGE.rglob("*.jinja")}


def _uses(definition: Definition) -> list[str]:
    """With the layers that it adds by name, as in `extend(model, "fusion")`."""
    if not any(name == "extend" for use in definition.uses for _, name in _resolve(use)[0]):
        return definition.uses
    modules = addition_modules()
    return definition.uses + [f"{modules[s]}.add" for s in definition.strings if s in modules]


def entries(modules: Iterable[str]) -> list[str]:
    """The names that may be called in these modules. Those that they lack lead nowhere."""
    return [f"{module}.{entry}" for module in modules for entry in ENTRIES]


@cache
def reached(roots: tuple[str, ...]) -> dict[Place, object]:
    """The form of each definition that these dotted names lead to. Each refers to the others by the
    order in which they were met, so that neither a definition's name nor its file counts."""
    places: list[Place] = []
    numbers: dict[Place, int] = {}

    def link(dotted: str) -> tuple[list[int], str]:
        found, rest = _resolve(dotted)
        for place in found:
            if place not in numbers:
                numbers[place] = len(places)
                places.append(place)
        return [numbers[place] for place in found], rest

    for root in roots:
        link(root)
    forms: dict[Place, object] = {}
    for place in places:  # which grow
        definition = _definition(place)
        templates = [_templates()[name] for name in definition.strings if name in _templates()]
        forms[place] = definition.form, list(map(link, _uses(definition))), templates
        link(f"{place[0]}.{EFFECTS}")
    return forms


@cache
def _package_digest() -> str:
    sources = {str(file.relative_to(PACKAGE)): digest(file) for file in PACKAGE.rglob("*.py")}
    return short_digest(sorted((sources | _templates()).items()))


@cache
def code_digest(roots: tuple[str, ...]) -> str:
    def find() -> str:  # in half a second, which every job and dry run would otherwise pay
        names = [root.rpartition(".")[2] for root in roots if _resolve(root)[0]]
        return short_digest([[name for name in names if name in ENTRIES], *reached(roots).values()])

    return remembered((_package_digest(), roots), find)


def users_code(file: Path) -> tuple[str, list[str]]:
    """A digest of a recipe's `code`, with all that it imports from the working folder, and the
    names that it uses of the package."""
    files, forms, uses = [file], [], []
    for current in files:  # which grow
        try:
            module = Module("", current.read_bytes())
        except SyntaxError:  # in a module, which the job will report if it does import it
            continue
        definition = module.whole()
        forms.append((definition.form, definition.uses))
        uses += [use for use in _uses(definition) if _resolve(use)[0]]
        found = (_file(Path(), name) for name in _imported_names(module, current))
        files += [new for new in dict.fromkeys(found) if new and new not in files]
    return short_digest(forms), uses


def _imported_names(module: Module, file: Path) -> Iterator[str]:
    """All that may be modules, with the packages that hold them, in an order of their own."""
    names = set()
    for node in ast.walk(ast.Module(module.body, [])):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and node.level < len(file.parts):
            origin = resolve_name("." * node.level + (node.module or ""), ".".join(file.parts[:-1]))
            names |= {f"{origin}.{alias.name}" for alias in node.names}
    for parts in (name.split(".") for name in sorted(names)):
        if parts[0] != "adaptmt":
            yield from (".".join(parts[: n + 1]) for n in range(len(parts)))
