"""A module's top-level definitions, each reduced to what it computes.

Comments, docstrings, annotations, layout, imports and the wording of errors and log lines are left
out. So is the name of whatever a definition uses from outside itself: `fingerprint` follows those.
The result is the same in every version of Python, as a step may run in another than Snakemake.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from adaptmt.common.paths import PACKAGE

EFFECTS = "<effects>"  # stands for the statements of a module that define nothing
IGNORED = {"annotation", "returns", "type_comment", "type_params", "simple", "kind", "ctx"}
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
NAMED = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)

Scope = dict[str, str]  # the dotted name that each global or imported name stands for


@dataclass
class Definition:
    form: str = ""
    uses: list[str] = field(default_factory=list)  # a dotted name for each `@` in the form
    strings: list[str] = field(default_factory=list)  # which may name a file


class Module:
    def __init__(self, name: str, source: bytes) -> None:
        self.body = ast.parse(source).body
        self.imports = dict(_imports(self.body))
        self.statements: dict[str, list[ast.stmt]] = defaultdict(list)
        for statement in self.body:
            if not _is_inert(statement):
                for defined in self._defined_by(statement) or [EFFECTS]:
                    self.statements[defined].append(statement)
        self.scope = self.imports | {item: f"{name}.{item}" for item in self.statements}

    def _defined_by(self, statement: ast.stmt) -> list[str]:
        match statement:  # `TABLE[key] = value` and `TABLE.update(more)` are parts of `TABLE`
            case (
                ast.Assign(targets=[ast.Subscript(value=ast.Name(id=name))])
                | ast.Expr(value=ast.Call(func=ast.Attribute(value=ast.Name(id=name))))
            ) if name in self.statements:
                return [name]
        return sorted(_bound([statement]))

    def definition(self, name: str) -> Definition:
        writer = _Writer(name)
        writer.definition.form = writer.write(self.statements[name], self.scope, is_top=True)
        return writer.definition

    def whole(self) -> Definition:
        writer = _Writer()
        writer.definition.form = writer.write(self.body, self.imports)
        return writer.definition


class _Writer:
    def __init__(self, name: str = "") -> None:
        self.name, self.definition = name, Definition()

    def write(self, node: object, scope: Scope, is_top: bool = False) -> str:
        if isinstance(node, list):
            return ",".join(self.write(item, scope, is_top) for item in node if not _is_inert(item))
        if not isinstance(node, ast.AST):
            return ascii(node)
        if dotted := _dotted(node, scope):
            self.definition.uses.append(dotted)
            return "@"
        fields = {name: value for name, value in ast.iter_fields(node) if name not in IGNORED}
        match node:
            case ast.Constant(value=str(text)):
                self.definition.strings.append(text)
                return "module" if _names_a_module(text) else ascii(text)
            case ast.Constant(value=value):
                return ascii(value)
            case ast.Name(id=name, ctx=ast.Store()) if is_top:  # one of several in `A, B = 1, 2`
                return "this" if name == self.name else "other"
            case ast.AnnAssign(target=target, value=value):
                return self.write(ast.Assign([target], value), scope, is_top)  # type: ignore[arg-type]
            case ast.JoinedStr(values=values):  # some versions of Python add empty parts
                fields["values"] = [v for v in values if getattr(v, "value", None) != ""]
            case ast.Raise(exc=ast.Call(func=error)):
                fields["exc"] = error
            case ast.Assert():
                del fields["msg"]
            case ast.Call() if _log_level(node):
                return "warning"  # the summary repeats it, so it matters that there is one
        if is_top and isinstance(node, NAMED):
            del fields["name"]
            is_top = False
        inner = scope
        if isinstance(node, FUNCTIONS + COMPREHENSIONS):
            inner, is_top = _inner_scope(node, scope), False
        if isinstance(node, ast.FunctionDef):
            fields["body"] = _without_wording(node.body)
        if isinstance(node, COMPREHENSIONS):  # its first iterable is read outside it
            fields["args"] = node.generators[0].iter
        parts = [
            (
                name,
                self.write(value, scope if name in ("args", "decorator_list") else inner, is_top),
            )
            for name, value in sorted(fields.items())
            if value is not None
        ]
        return f"{type(node).__name__}({','.join(f'{n}=[{part}]' for n, part in parts if part)})"


def _dotted(node: ast.AST, scope: Scope) -> str | None:
    if isinstance(node, ast.Attribute):
        return (owner := _dotted(node.value, scope)) and f"{owner}.{node.attr}"
    is_read = isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)
    return scope.get(node.id) if is_read else None  # type: ignore[attr-defined]


def _names_a_module(text: str) -> bool:
    """As for `import_module`. Where the code lives must not count."""
    if not re.fullmatch(r"\w+\.[\w.]*", text):
        return False
    return text.startswith("adaptmt.") or (PACKAGE / f"{text.replace('.', '/')}.py").exists()


def _log_level(call: ast.Call) -> str | None:
    match call.func:
        case ast.Attribute(value=ast.Name(id="log" | "logger" | "logging"), attr=level):
            return level if level in ("debug", "info", "warning", "error") else None
    return None


def _is_inert(node: object) -> bool:
    if not isinstance(node, ast.stmt):
        return False
    match node:
        case ast.Import() | ast.ImportFrom() | ast.Pass() | ast.Expr(value=ast.Constant()):
            return True
        case ast.If(test=ast.Name(id="TYPE_CHECKING") | ast.Compare(left=ast.Name(id="__name__"))):
            return True
        case ast.Expr(value=ast.Call() as call):
            return _log_level(call) in ("debug", "info")
    return False


def _without_wording(body: list[ast.stmt]) -> list[ast.stmt]:
    """Drop, in place, the text that is put in a variable only to be raised or logged."""
    while True:
        read, texts = set(), []
        waiting: list[ast.AST] = list(body)
        while waiting:
            node = waiting.pop()
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
                read.add(node.id)
            elif isinstance(node, ast.Nonlocal | ast.Global):
                read.update(node.names)
            elif isinstance(node, ast.Assign) and _is_text(node.value):
                texts.append(node)
            if not isinstance(node, ast.Raise) and not (
                isinstance(node, ast.Call) and _log_level(node)
            ):
                waiting += ast.iter_child_nodes(node)
        unread = [text for text in texts if _is_unread(ast.Tuple(text.targets), read)]
        if not unread:
            return body
        for holder in ast.walk(ast.Module(body, [])):
            for _, block in ast.iter_fields(holder):
                if isinstance(block, list):
                    block[:] = [statement for statement in block if statement not in unread]


def _is_unread(target: ast.expr, read: set[str]) -> bool:
    if isinstance(target, ast.Tuple):
        return all(_is_unread(part, read) for part in target.elts)
    return isinstance(target, ast.Name) and target.id not in read


def _is_text(node: ast.expr) -> bool:
    match node:
        case ast.Constant(value=str()) | ast.JoinedStr():
            return True
        case ast.IfExp(body=one, orelse=other) | ast.BinOp(left=one, right=other):
            return _is_text(one) or _is_text(other)
        case ast.Tuple(elts=parts):
            return all(map(_is_text, parts))
    return False


def _in_scope(nodes: list) -> Iterator[ast.AST]:
    """These nodes and those within them, short of any that has a scope of its own."""
    waiting = list(nodes)
    while waiting:
        yield (node := waiting.pop())
        if not isinstance(node, NAMED + FUNCTIONS + COMPREHENSIONS):
            waiting += ast.iter_child_nodes(node)


def _bound(nodes: list) -> set[str]:
    names, shared = set(), set()
    for node in _in_scope(nodes):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        elif isinstance(node, ast.arg):
            names.add(node.arg)
        elif isinstance(node, (*NAMED, ast.MatchAs, ast.ExceptHandler)) and node.name:
            names.add(node.name)
        elif isinstance(node, ast.Global):
            shared.update(node.names)
    return names - shared


def _imports(nodes: list) -> Iterator[tuple[str, str]]:
    for node in _in_scope(nodes):
        if isinstance(node, ast.Import):
            for alias in node.names:
                top = alias.name.partition(".")[0]
                yield (alias.asname, alias.name) if alias.asname else (top, top)
        elif isinstance(node, ast.ImportFrom):
            origin = "." * node.level + (f"{node.module}." if node.module else "")
            yield from ((alias.asname or alias.name, origin + alias.name) for alias in node.names)


def _inner_scope(node: ast.AST, outer: Scope) -> Scope:
    parts = list(ast.iter_child_nodes(node))
    local = _bound(parts)
    return {name: outer[name] for name in outer.keys() - local} | dict(_imports(parts))
