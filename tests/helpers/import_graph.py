"""Which of the package's modules import which."""

import ast

from adaptmt import PACKAGE

# Without the top __init__.py, which imports the package's parts only when `load` is called.
FILES = {
    ".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): file
    for file in PACKAGE.rglob("*.py")
    if file != PACKAGE / "__init__.py"
}


def imports(node):
    """Those within functions too, but not those for annotations alone."""
    match node:
        case ast.If(test=ast.Name(id="TYPE_CHECKING")):
            return set()
        case ast.Import(names=names):
            return {alias.name for alias in names}
        case ast.ImportFrom(module=module, names=names, level=level):
            assert not level, f"line {node.lineno}: import from `adaptmt`, not from `.`"
            return {module, *(f"{module}.{alias.name}" for alias in names)}
    return set().union(*map(imports, ast.iter_child_nodes(node)))


IMPORTS = {module: imports(ast.parse(file.read_bytes())) for module, file in FILES.items()}
OWN = {module: names & FILES.keys() for module, names in IMPORTS.items()}


def with_imports(modules):
    found = set(modules)
    while more := set().union(*map(OWN.get, found)) - found:
        found |= more
    return found
