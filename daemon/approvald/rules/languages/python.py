"""Walks an inline Python program in order, keeping track of its imports and simple variables."""

import ast
import posixpath
import re
from collections import ChainMap
from collections.abc import Iterable

from approvald.model.values import UNKNOWN, derived_from
from approvald.rules.languages import dialects
from approvald.rules.languages.calls import judge_calls
from approvald.rules.languages.program import FORK_BOMB, InlineProgram
from approvald.rules.languages.python_clients import PythonClient, client_from, judge_method
from approvald.rules.languages.python_effects import SOCKET, library_effect, method_effect
from approvald.rules.languages.python_source import statements
from approvald.rules.languages.python_values import (
    Dotted,
    Function,
    PathText,
    Value,
    items,
    library_value,
    method_value,
    text,
)

_WORTH_PARSING = (
    r"rmtree|remove|unlink|truncate|open|write_|read_[tb]|system|subprocess|spawn|pexpect|exec|eval|chmod|kill|fork"
    r"|rename|shutil|os\.replace|getattr|approvalctl|chown|delete|flush(all|db)|boto3"
    r"|requests|httpx|DELETE|extractall|keyring|docker|Repo|Git"
)
_SPARE_STEPS = 50_000  # for loops and calls, beyond one for each character
_MAX_APPENDED = 1000
_MAX_TEXT = 100_000
_STAR_MODULES = ("os", "os.path", "shutil", "subprocess")


class _TooLong(Exception):
    pass


def judge_python(program: InlineProgram, source: str) -> None:
    if not re.search(_WORTH_PARSING, source):
        return
    try:
        _PythonReader(program).read(source)
    except (SyntaxError, ValueError, RecursionError, _TooLong):
        # It may be for another version of Python, or have unknown text in its syntax.
        judge_calls(program, dialects.PYTHON, source)


class _PythonReader:
    def __init__(self, program: InlineProgram) -> None:
        self.program = program
        self.names: ChainMap[str, Value] = ChainMap()
        self.star_modules: list[str] = []
        self.uncalled: dict[Function, None] = {}
        self.active: list[Function] = []
        self.returned: list[Value] = []
        self.steps_left = _SPARE_STEPS

    def read(self, source: str) -> None:
        self.steps_left += len(source)
        self.block(statements(source))
        # Methods and callbacks are called from where we cannot see.
        while self.uncalled:
            for function in list(self.uncalled):
                if function in self.uncalled:
                    self.enter(function, [], {})

    def block(self, nodes: Iterable[ast.AST]) -> None:
        for node in nodes:
            self.statement(node)

    def statement(self, node: ast.AST) -> None:
        match node:
            case ast.expr():
                self.value(node)
            case ast.Import(names=aliases):
                self.names |= {alias.asname: Dotted(alias.name) for alias in aliases if alias.asname}
            case ast.ImportFrom(module=module, names=aliases):
                self.names |= {alias.asname or alias.name: Dotted(f"{module}.{alias.name}") for alias in aliases}
                if aliases[0].name == "*" and module in _STAR_MODULES:
                    self.star_modules.append(module)
            case ast.Assign(targets=targets, value=source):
                value = self.value(source)
                for target in targets:
                    self.bind(target, value)
            case ast.AnnAssign(target=target, value=ast.expr() as source):
                self.bind(target, self.value(source))
            case ast.AugAssign(target=target, op=operator, value=source):
                self.bind(target, self.value(ast.BinOp(target, operator, source)))
            case ast.withitem(context_expr=source, optional_vars=ast.expr() as target):
                self.bind(target, self.value(source))
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                self.names[node.name] = node
                self.uncalled[node] = None
            case ast.Return(value=ast.expr() as source):
                self.returned.append(self.value(source))
            case ast.For(target=target, iter=source):
                for item in items(self.value(source)) or [UNKNOWN]:
                    self.bind(target, item)
                    self.block(node.body)
                self.block(node.orelse)
            case ast.While(test=ast.Constant(), body=[ast.Expr(value=ast.Call(func=ast.Attribute(attr="fork")))]):
                self.program.command.flag(FORK_BOMB)
            case ast.If():
                self.branch(node)
            case _:
                self.block(ast.iter_child_nodes(node))

    def branch(self, node: ast.If) -> None:
        self.value(node.test)
        outer = self.names
        self.names = taken = outer.new_child()
        self.narrow(node.test)
        self.block(node.body)
        self.names = otherwise = outer.new_child()
        self.block(node.orelse)
        self.names = outer
        for name in {*taken.maps[0], *otherwise.maps[0]}:
            values = [names[name] for names in (taken, otherwise) if name in names]
            outer[name] = values[0] if values[0] == values[-1] else derived_from(*map(text, values))

    def narrow(self, test: ast.expr) -> None:
        """Under `if name.endswith(".pyc")`, a name from a listing stands for fewer files."""
        match test:
            case ast.Call(func=ast.Attribute(ast.Name(name), "endswith"), args=[ast.Constant(str(ending))]):
                if (pattern := text(self.names.get(name, ""))).endswith("*"):
                    self.names[name] = pattern + ending

    def bind(self, target: ast.expr, value: Value) -> None:
        if isinstance(target, ast.Name):
            self.names[target.id] = value
        elif isinstance(target, ast.Tuple | ast.List):
            parts = items(value)
            for index, element in enumerate(target.elts):
                self.bind(element, parts[index] if len(parts) == len(target.elts) else text(parts))

    def value(self, node: ast.expr) -> Value:
        self.steps_left -= 1
        if self.steps_left < 0:
            raise _TooLong
        value = self.evaluate(node)
        return UNKNOWN if isinstance(value, str | list) and len(value) > _MAX_TEXT else value

    def evaluate(self, node: ast.expr) -> Value:
        match node:
            case ast.Constant(value=constant):
                return constant.decode("latin-1") if isinstance(constant, bytes) else str(constant)
            case ast.UnaryOp(ast.USub(), ast.Constant(int(number))):
                return str(-number)
            case ast.Name(id=name):
                return self.names.get(name, Dotted(name))
            case ast.JoinedStr(values=parts):
                return "".join(text(self.value(part)) for part in parts)
            case ast.FormattedValue(value=inner) | ast.Await(value=inner):
                return self.value(inner)
            case ast.NamedExpr(target=target, value=inner):
                self.bind(target, value := self.value(inner))
                return value
            case ast.List(elts=elements) | ast.Tuple(elts=elements) | ast.Set(elts=elements):
                return self.values(elements)
            case ast.BinOp(left=left, op=operator, right=right):
                return _combined(self.value(left), operator, self.value(right))
            case ast.Attribute(value=owner, attr=attribute):
                return self.attribute(self.value(owner), attribute)
            case ast.Subscript(value=owner, slice=key):
                return self.item(self.value(owner), text(self.value(key)))
            case ast.ListComp(elt=ast.Call(func=ast.Attribute(attr="fork"))) if "iter(int, 1)" in ast.unparse(node):
                self.program.command.flag(FORK_BOMB)
            case ast.ListComp() | ast.GeneratorExp() | ast.SetComp():
                return self.comprehension(node.elt, node.generators)
            case ast.Lambda():
                self.uncalled[node] = None
                return node
            case ast.Call():
                return self.call(node)
        return text(self.values(child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)))

    def values(self, nodes: Iterable[ast.expr]) -> list[Value]:
        found: list[Value] = []
        for node in nodes:
            found += items(self.value(node.value)) if isinstance(node, ast.Starred) else [self.value(node)]
        return found

    def comprehension(self, element: ast.expr, loops: list[ast.comprehension]) -> list[Value]:
        if not loops:
            return [self.value(element)]
        found = []
        for item in items(self.value(loops[0].iter)):
            self.bind(loops[0].target, item)
            for test in loops[0].ifs:
                self.value(test)
                self.narrow(test)
            found += self.comprehension(element, loops[1:])
        return found

    def attribute(self, owner: Value, name: str) -> Value:
        if owner == Dotted("sys") and name == "argv":
            return ["-c", *self.program.argv]
        if owner == Dotted("sys") and name == "executable":
            return "python"
        if isinstance(owner, Dotted):
            return Dotted(f"{owner.name}.{name}")
        if isinstance(owner, PythonClient) and owner.has_parts:
            return owner
        if isinstance(owner, PathText) and name == "parent":
            return PathText(posixpath.dirname(self.program.path(owner)) or UNKNOWN)
        if name == "name" and text(owner).startswith(self.program.temp + "/tmp"):
            return owner
        return derived_from(text(owner))

    def item(self, owner: Value, key: str) -> Value:
        if owner == Dotted("os.environ"):
            return self.program.variable(key, UNKNOWN)
        if isinstance(owner, list) and key.isdecimal() and int(key) < len(owner):
            return owner[int(key)]
        return derived_from(text(owner))

    def call(self, node: ast.Call) -> Value:
        function = node.func
        owner = self.value(function.value if isinstance(function, ast.Attribute) else function)
        args = self.values(node.args)
        keywords = {keyword.arg or "": self.value(keyword.value) for keyword in node.keywords}
        if not isinstance(function, ast.Attribute):
            return self.apply(owner, args, keywords)
        if isinstance(owner, Dotted):
            return self.apply(Dotted(f"{owner.name}.{function.attr}"), args, keywords)
        if isinstance(owner, list) and function.attr in ("append", "extend") and args:
            kept: list[Value] = owner if len(owner) < _MAX_APPENDED else [text(owner)]
            self.bind(function.value, kept + (args if function.attr == "append" else items(args[0])))
        if isinstance(owner, PythonClient):
            named = {name: text(value) for name, value in keywords.items()}
            judge_method(self.program, owner, function.attr, [text(arg) for arg in args], named)
            return client_from(owner, function.attr, text(args[0]) if args else "") or UNKNOWN
        if owner == SOCKET:
            return SOCKET
        method_effect(self.program, text(owner), function.attr, args, keywords)
        return method_value(self.program, text(owner), function.attr, args, keywords)

    def apply(self, function: Value, args: list[Value], keywords: dict[str, Value]) -> Value:
        if isinstance(function, Function):
            return self.enter(function, args, keywords)
        if not isinstance(function, Dotted):
            return text(args)
        name = re.sub(r"^(builtins|__builtins__)\.", "", function.name)
        if name in ("exec", "eval") and args:
            if self.program.may_evaluate(source := text(args[0])):
                self.block(statements(source.strip()))
            return UNKNOWN
        if name == "map" and args[1:]:
            return [self.apply(args[0], [item], {}) for item in items(args[1])]
        for candidate in (name, *(f"{module}.{name}" for module in self.star_modules)):
            if result := library_effect(self.program, candidate, args, keywords):
                return result
        return library_value(self.program, name, args, keywords)

    def enter(self, function: Function, args: list[Value], keywords: dict[str, Value]) -> Value:
        self.uncalled.pop(function, None)
        if function in self.active:
            return UNKNOWN
        outer = self.names, self.returned
        parameters = [parameter.arg for parameter in function.args.posonlyargs + function.args.args]
        defaults = zip(reversed(parameters), reversed(self.values(function.args.defaults)), strict=False)
        self.names = self.names.new_child()
        self.names |= dict.fromkeys(parameters + [each.arg for each in function.args.kwonlyargs], UNKNOWN)
        self.names |= dict(defaults) | dict(zip(parameters, args, strict=False)) | keywords
        if function.args.vararg:
            self.names[function.args.vararg.arg] = args[len(parameters) :]
        self.returned = []
        self.active.append(function)
        self.block([ast.Return(function.body)] if isinstance(function, ast.Lambda) else function.body)
        self.active.pop()
        returned = self.returned
        self.names, self.returned = outer
        return returned[0] if len(returned) == 1 else text(returned)


def _combined(left: Value, operator: ast.operator, right: Value) -> Value:
    match operator:
        case ast.Add() if isinstance(left, list) or isinstance(right, list):
            return items(left) + items(right)
        case ast.Add():
            return text(left) + text(right)
        case ast.Div():
            return PathText(posixpath.join(text(left), text(right)))
        case ast.Mod():
            fields = iter(right if isinstance(right, list) else [right])
            return re.sub("%[sdr]", lambda _: text(next(fields, UNKNOWN)), text(left))
    return derived_from(text(left), text(right))
