"""The part of Jinja that a rubric may use: enough to lay out a trace, and nothing that can run away."""

import json
import time
from collections.abc import Callable, Iterable, Iterator
from functools import wraps
from typing import Any

from jinja2 import ChainableUndefined, TemplateSyntaxError, meta, nodes
from jinja2.exceptions import SecurityError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from evalbot.core.errors import InputError
from evalbot.traces.trace import Fields
from evalbot.traces.transcript import transcript

MOST_STEPS = 200_000
MOST_SECONDS = 2
MOST_CHARACTERS = 20_000_000

_FILTERS = (
    *("capitalize", "count", "default", "d", "dictsort", "first", "items", "last", "length", "list"),
    *("lower", "map", "reject", "rejectattr", "reverse", "select", "selectattr", "sort", "string"),
    *("title", "trim", "truncate", "upper"),
)
_METHODS = {"get", "items", "keys", "values", "strip", "lower", "upper", "startswith", "endswith", "split"}
# Each of these can grow a value, or the work, without bound in a single step.
_REFUSED: dict[type[nodes.Node], str] = {
    nodes.Add: "`+`",
    nodes.Concat: "`~`",
    nodes.Mul: "`*`",
    nodes.Pow: "`**`",
    nodes.Mod: "`%`",
    nodes.Macro: "macros",
    nodes.CallBlock: "macros",
    nodes.Block: "blocks",
    nodes.AssignBlock: "`set` blocks",
    nodes.FilterBlock: "`filter` blocks",
    nodes.Include: "`include`",
    nodes.Import: "`import`",
    nodes.FromImport: "`import`",
    nodes.Extends: "`extends`",
}


class Sandbox(ImmutableSandboxedEnvironment):
    """One template, and the fields that it places."""

    def __init__(self, source: str, file: str) -> None:
        super().__init__(undefined=ChainableUndefined, finalize=_as_text, optimized=False)
        self.globals = {"range": self.globals["range"]}
        own: dict[str, Callable[..., Any]] = {"join": self._join, "replace": _replace, "tojson": _tojson}
        allowed = {name: self.filters[name] for name in _FILTERS} | own
        self.filters = {name: self._metered(function) for name, function in allowed.items()}
        self.filters["_counted"] = self._counted
        self.placed: dict[str, int] = {}
        self._file, self._steps, self._characters, self._deadline = file, 0, 0, 0.0
        try:
            template = self._bounded(self.parse(source))
            self._compiled = self.from_string(template)
            self._collect(template, meta.find_undeclared_variables(template))
        except TemplateSyntaxError as error:
            cause = f"Not a valid template: {str(error.message).rstrip('.')}."
            fix = "To keep braces as text, put them between {% raw %} and {% endraw %}."
            raise InputError(cause, fix=fix, file=file, line=error.lineno) from None
        except (RecursionError, SyntaxError, ValueError):
            raise InputError("The template is too deeply nested.", fix="Simplify it.", file=file) from None

    def fill(self, shown: Fields) -> str:
        """Values are only ever inserted, so a trace's own braces stay text."""
        self._steps = self._characters = 0
        self._deadline = time.thread_time() + MOST_SECONDS
        try:
            return "".join(map(self._spend, self._compiled.generate(_nested(shown))))
        except Exception as error:
            cause = f"The rubric cannot be filled in: {error}."
            raise InputError(cause, fix="Simplify the template.", file=self._file) from None

    def _bounded(self, template: nodes.Template) -> nodes.Template:
        for node in template.find_all(nodes.Node):
            if refused := _refused(node):
                raise TemplateSyntaxError(f"a rubric cannot use {refused}", node.lineno)
        for loop in list(template.find_all(nodes.For)):
            loop.iter = nodes.Filter(loop.iter, "_counted", [], [], None, None, lineno=loop.lineno)
        template.set_environment(self)
        return template

    def _collect(self, node: nodes.Node, variables: set[str]) -> None:
        path = _path(node)
        if path and path.split(".")[0] in variables:
            self.placed.setdefault(path, node.lineno)
            return
        for child in node.iter_child_nodes():
            if isinstance(node, nodes.Call) and child is node.node and isinstance(child, nodes.Getattr):
                child = child.node  # A method's name is no part of the field's.
            self._collect(child, variables)

    def getattr(self, obj: Any, attribute: str) -> Any:
        """`order.items` is the field of that name where there is one, not the method of a dict."""
        if isinstance(obj, dict) and attribute in obj:
            return obj[attribute]
        return super().getattr(obj, attribute)

    def unsafe_undefined(self, obj: Any, attribute: str) -> Any:
        raise SecurityError(f"a rubric cannot read `{attribute}`")

    def call(self, context: Any, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        return self._spend(super().call(context, function, *args, **kwargs))

    def _metered(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return wraps(function)(lambda *args, **kwargs: self._spend(function(*args, **kwargs)))

    def _spend(self, value: Any) -> Any:
        self._characters += len(value) if isinstance(value, str | list) else 1
        _check_size(self._characters)
        if time.thread_time() > self._deadline:
            raise SecurityError(f"it ran past the limit of {MOST_SECONDS} s")
        return value

    def _join(self, items: Iterable[Any], separator: str = "") -> str:
        texts = [transcript(item) for item in self._counted(items)]
        _check_size(len(texts) * len(str(separator)))
        return str(separator).join(texts)

    def _counted(self, items: Iterable[Any]) -> Iterator[Any]:
        for item in items:
            self._steps += 1
            if self._steps > MOST_STEPS:
                raise SecurityError(f"its loops ran past the limit of {MOST_STEPS:,} steps")
            self._spend(None)
            yield item


def _refused(node: nodes.Node) -> str | None:
    match node:
        case nodes.For(recursive=True):
            return "recursive loops"
        case nodes.Getattr(attr=name) if name.startswith("__"):
            return f"`{name}`"
        case nodes.Call(node=called):
            is_method = isinstance(called, nodes.Getattr) and called.attr in _METHODS
            return None if is_method or _path(called) == "range" else "this call"
        case nodes.List() | nodes.Tuple() | nodes.Dict():
            has_variable = any(name.ctx == "load" for name in node.find_all(nodes.Name))
            return "variables inside a list" if has_variable else None
    return _REFUSED.get(type(node))


def _path(node: nodes.Node) -> str | None:
    """`meta.topic` for both `meta.topic` and `meta["topic"]`."""
    match node:
        case nodes.Name(name=name):
            return name
        case nodes.Getattr(attr=key) | nodes.Getitem(arg=nodes.Const(value=str(key))):
            above = _path(node.node)
            return above and f"{above}.{key}"
    return None


def _nested(shown: Fields) -> dict[str, Any]:
    context: dict[str, Any] = {}
    for path, value in shown.items():
        if not any(path.startswith(f"{other}.") for other in shown):
            *parents, key = path.split(".")
            holder = context
            for parent in parents:
                holder = holder.setdefault(parent, {})
            holder[key] = value
    return context


def _as_text(value: Any) -> Any:
    if callable(value) and not isinstance(value, ChainableUndefined):
        return ""  # `output.title` on a trace whose output is plain text.
    return transcript(list(value) if isinstance(value, Iterator) else value)


def _replace(value: Any, old: str, new: str) -> str:
    _check_size(str(value).count(str(old)) * len(str(new)))
    return str(value).replace(str(old), str(new))


def _tojson(value: Any, indent: int | None = None) -> str:
    """Jinja's own is for HTML, and would rewrite `<`, `&` and `'`."""
    return json.dumps(value, ensure_ascii=False, indent=2 if indent else None, default=lambda _: None)


def _check_size(characters: int) -> None:
    if characters > MOST_CHARACTERS:
        raise SecurityError(f"its text grew past the limit of {MOST_CHARACTERS:,} characters")
