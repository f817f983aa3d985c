"""The part of Jinja that a rubric may use: enough to lay out a trace, and nothing that can run away."""

import json
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import wraps
from typing import Any

from jinja2 import ChainableUndefined, Template, TemplateSyntaxError, meta, nodes
from jinja2.exceptions import SecurityError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from evalbot.core.errors import InputError
from evalbot.judges.placeholders import WATCHING_FILTER, Placeholder, PlaceholderWatcher
from evalbot.traces.trace import Fields
from evalbot.traces.transcript import transcript

MOST_STEPS = 200_000
MOST_SECONDS = 2
MOST_CHARACTERS = 20_000_000
# A branch that none of the first traces takes is not searched for in the rest, to keep `check` quick.
_FEWEST_TRACES_WATCHED = 200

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
        """Each field that it places, with the line that first names it."""
        self._source = source
        self._file = file
        self._steps = 0
        self._characters = 0
        self._deadline = 0.0
        try:
            template = self._bounded(self.parse(source))
            self.fixed_start = _fixed_start(template)
            """The text before its first placeholder or statement."""
            self._compiled = self.from_string(template)
            self._collect(template, meta.find_undeclared_variables(template))
        except TemplateSyntaxError as error:
            cause = f"Not a valid template: {str(error.message).rstrip('.')}."
            fix = "To keep braces as text, put them between {% raw %} and {% endraw %}."
            raise InputError(cause, fix=fix, file=file, line=error.lineno) from None
        except (RecursionError, SyntaxError, ValueError):
            raise InputError("The template is too deeply nested.", fix="Simplify it.", file=file) from None

    def fill(self, shown: Fields) -> str:
        """The template with a trace's values. They are only inserted, so their own braces stay text."""
        return self._render(self._compiled, shown)

    def blank_placeholders(self, traces: Iterable[Fields]) -> list[Placeholder]:
        """The placeholders that are blank wherever these traces reach them.

        Only rendering can tell, since a placeholder may lie in a loop or a branch.
        """
        template = self._bounded(self.parse(self._source))
        watcher = PlaceholderWatcher(template)
        if not watcher.placeholders:
            return []
        self.filters[WATCHING_FILTER] = watcher.see
        template.set_environment(self)
        watched = self.from_string(template)
        for count, shown in enumerate(traces, start=1):
            # A trace that cannot be rendered is reported when it is judged.
            with suppress(InputError):
                self._render(watched, shown)
            if watcher.all_were_filled or (count >= _FEWEST_TRACES_WATCHED and not watcher.blank):
                break
        return watcher.blank

    def _render(self, template: Template, shown: Fields) -> str:
        self._steps = 0
        self._characters = 0
        self._deadline = time.thread_time() + MOST_SECONDS
        try:
            return "".join(map(self._spend, template.generate(_nested(shown))))
        except Exception as error:
            cause = f"The rubric cannot be filled in: {error}."
            raise InputError(cause, fix="Simplify the template.", file=self._file) from None

    def _bounded(self, template: nodes.Template) -> nodes.Template:
        """Refuses what could run away, and makes each loop count its steps."""
        for node in template.find_all(nodes.Node):
            refused = _refused(node)
            if refused:
                raise TemplateSyntaxError(f"a rubric cannot use {refused}", node.lineno)
        for loop in list(template.find_all(nodes.For)):
            loop.iter = nodes.Filter(loop.iter, "_counted", [], [], None, None, lineno=loop.lineno)
        template.set_environment(self)
        return template

    def _collect(self, node: nodes.Node, variables: set[str]) -> None:
        """Adds the fields under `node` to `placed`. `variables` are those that the template does not set."""
        path = _path(node)
        if path and path.split(".")[0] in variables:
            self.placed.setdefault(path, node.lineno)
            return
        for child in node.iter_child_nodes():
            if isinstance(node, nodes.Call) and child is node.node and isinstance(child, nodes.Getattr):
                child = child.node  # A method's name is no part of the field's.
            self._collect(child, variables)

    def getattr(self, obj: Any, attribute: str) -> Any:
        """Reads `order.items` as the field of that name where there is one, and not as a dict's method."""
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
        """Counts a value towards the limits of size and time, and returns it."""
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


def _fixed_start(template: nodes.Template) -> str:
    text = ""
    for statement in template.body:
        if not isinstance(statement, nodes.Output):
            return text
        for node in statement.nodes:
            if not isinstance(node, nodes.TemplateData):
                return text
            text += node.data
    return text


def _refused(node: nodes.Node) -> str | None:
    """The construct's name for a message, if a rubric may not use it."""
    match node:
        case nodes.For(recursive=True):
            return "recursive loops"
        case nodes.Getattr(attr=name) if name.startswith("__"):
            return f"`{name}`"
        case nodes.Call(node=called):
            is_method = isinstance(called, nodes.Getattr) and called.attr in _METHODS
            if not is_method and _path(called) != "range":
                return "this call"
        case nodes.List() | nodes.Tuple() | nodes.Dict():
            if any(name.ctx == "load" for name in node.find_all(nodes.Name)):
                return "variables inside a list"
    return _REFUSED.get(type(node))


def _path(node: nodes.Node) -> str | None:
    """The dotted path of a field: `meta.topic` for both `meta.topic` and `meta["topic"]`."""
    match node:
        case nodes.Name(name=name):
            return name
        case nodes.Getattr(attr=key) | nodes.Getitem(arg=nodes.Const(value=str(key))):
            above = _path(node.node)
            return above and f"{above}.{key}"
    return None


def _nested(shown: Fields) -> dict[str, Any]:
    """The fields as a template reads them: `{"a.b": 1}` becomes `{"a": {"b": 1}}`."""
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
    if isinstance(value, Iterator):
        value = list(value)
    return transcript(value)


def _replace(value: Any, old: str, new: str) -> str:
    _check_size(str(value).count(str(old)) * len(str(new)))
    return str(value).replace(str(old), str(new))


def _tojson(value: Any, indent: int | None = None) -> str:
    """The value as JSON. Jinja's own filter is for HTML, and would rewrite `<`, `&` and `'`."""
    return json.dumps(value, ensure_ascii=False, indent=2 if indent else None, default=lambda _: None)


def _check_size(characters: int) -> None:
    if characters > MOST_CHARACTERS:
        raise SecurityError(f"its text grew past the limit of {MOST_CHARACTERS:,} characters")
