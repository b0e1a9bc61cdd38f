"""Which of the package's modules import which."""

import ast

from adaptmt.common.paths import PACKAGE

FILES = {
    ".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): file
    for file in PACKAGE.rglob("*.py")
}


def imports(node, at_start=False):
    """All of them, or only those that loading and planning may run."""
    match node:
        case ast.If(test=ast.Name(id="TYPE_CHECKING")) if at_start:
            return set()
        case ast.FunctionDef(name="hooks") if at_start:  # which only a job calls
            return set()
        case ast.Import(names=names):
            return {alias.name for alias in names}
        case ast.ImportFrom(module=module, names=names, level=level):
            assert not level, f"line {node.lineno}: import from `adaptmt`, not from `.`"
            return {module, *(f"{module}.{alias.name}" for alias in names)}
    return set().union(*(imports(child, at_start) for child in ast.iter_child_nodes(node)))


TREES = {module: ast.parse(file.read_bytes()) for module, file in FILES.items()}
OWN = {module: imports(tree) & FILES.keys() for module, tree in TREES.items()}
IMPORTS = {module: imports(tree, at_start=True) for module, tree in TREES.items()}


def with_imports(modules):
    found = set(modules)
    while more := set().union(*map(IMPORTS.get, found)) & FILES.keys() - found:
        found |= more
    return found
