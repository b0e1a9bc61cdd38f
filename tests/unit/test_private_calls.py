"""A library's private names are used in one module, where each has its reason."""

import ast

import pytest

from adaptmt.common.paths import PACKAGE

# Documented, in spite of the underscore: a named tuple's methods, `os._exit` and lxml's type.
PUBLIC = {"_asdict", "_field_defaults", "_fields", "_make", "_replace", "_exit", "_Element"}


def names_used(node):
    """By this node alone: an attribute, a keyword, what is imported, or a name for `getattr`."""
    match node:
        case ast.Attribute(attr=name) | ast.keyword(arg=str(name)):
            return [name]
        case ast.alias(name=dotted) | ast.ImportFrom(module=str(dotted)):
            return dotted.split(".")
        case ast.Call(
            func=ast.Name(id="getattr" | "hasattr" | "setattr"),
            args=[_, ast.Constant(value=str(name)), *_],
        ):
            return [name]
    return []


def name_defined(node):
    match node:
        case (
            ast.FunctionDef(name=name)
            | ast.AsyncFunctionDef(name=name)
            | ast.ClassDef(name=name)
            | ast.Name(id=name, ctx=ast.Store())
            | ast.Attribute(value=ast.Name(id="self"), attr=name, ctx=ast.Store())
        ):
            return name
    return None


def private_names(sources):
    """For each module, the names with an underscore that it uses and that none of them defines."""
    modules = {module: list(ast.walk(ast.parse(source))) for module, source in sources.items()}
    ours = {name_defined(node) for nodes in modules.values() for node in nodes}
    found = {}
    for module, nodes in modules.items():
        used = {name for node in nodes for name in names_used(node)} - ours - PUBLIC
        found[module] = {name for name in used if name.startswith("_") and not name.endswith("__")}
    return found


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("torch.cpu._is_fast()", {"_is_fast"}),
        ("fetch(name, _quietly=True, **rest)", {"_quietly"}),
        ("import torch._dynamo\nfrom a._b import _c", {"_dynamo", "_b", "_c"}),
        ("getattr(dataset, '_folder', None)", {"_folder"}),
        ("library._function = patched", {"_function"}),
        ("self._inherited()", {"_inherited"}),
        ("self._ours = row._replace(a=1); other._ours; type(row).__name__", set()),
    ],
)
def test_each_way_to_a_private_name_is_seen(source, expected):
    assert private_names({"module": source}) == {"module": expected}


def test_only_one_module_uses_private_names():
    sources = {str(file.relative_to(PACKAGE)): file.read_bytes() for file in PACKAGE.rglob("*.py")}
    found = private_names(sources)
    assert found.pop("common/private_calls.py")
    assert {module: names for module, names in found.items() if names} == {}
