"""Finds a rubric's placeholders that no trace fills, such as `messages[0].text` for `messages[0].content`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from jinja2 import Undefined, nodes
from jinja2.visitor import NodeTransformer

WATCHING_FILTER = "_watched"
_DEFAULT_FILTERS = ("default", "d")


@dataclass
class Placeholder:
    """A path whose value a template prints or loops over, and what rendering has shown of it."""

    path: str
    line: int
    was_reached: bool = False
    was_filled: bool = False
    keys_beside: tuple[str, ...] = ()
    """What the traces have in place of the path's last key."""


class PlaceholderWatcher(NodeTransformer):
    """Rewrites a template so that each placeholder's value passes through `see`.

    A path that the template tests, or gives a default, may be blank on purpose, and is not watched.
    """

    def __init__(self, template: nodes.Template) -> None:
        self.placeholders: list[Placeholder] = []
        self.visit(template)

    @property
    def blank(self) -> list[Placeholder]:
        return [each for each in self.placeholders if each.was_reached and not each.was_filled]

    @property
    def all_were_filled(self) -> bool:
        return all(placeholder.was_filled for placeholder in self.placeholders)

    def see(self, value: Any, index: int, holder: Any = None) -> Any:
        """The filter. It notes whether the value is there, and returns it."""
        placeholder = self.placeholders[index]
        found = [value]
        if isinstance(value, Iterator):  # What `map(attribute=...)` gives.
            value = list(value)
            found = value
        for item in found:
            placeholder.was_reached = True
            if item is not None and not isinstance(item, Undefined):
                placeholder.was_filled = True
        if isinstance(holder, dict) and not placeholder.keys_beside:
            placeholder.keys_beside = tuple(map(str, holder))
        return value

    def visit_Getattr(self, node: nodes.Getattr | nodes.Getitem) -> nodes.Node:
        path = _written_path(node)
        if path is None:
            return self.generic_visit(node)
        return self._watch(node, path, holder=node.node)

    visit_Getitem = visit_Getattr

    def visit_Filter(self, node: nodes.Filter) -> nodes.Node:
        if node.name in _DEFAULT_FILTERS:
            return node
        keywords = {str(keyword.key): keyword.value for keyword in node.kwargs}
        attribute = keywords.get("attribute")
        self.generic_visit(node)
        if node.name == "map" and isinstance(attribute, nodes.Const) and "default" not in keywords:
            return self._watch(node, f"map(attribute={attribute.value!r})", holder=nodes.Const(None))
        return node

    def visit_Call(self, node: nodes.Call) -> nodes.Node:
        """Watches what a method is called on. The method's name is no field."""
        if isinstance(node.node, nodes.Getattr):
            node.node.node = self.visit(node.node.node)
        return node

    def visit_If(self, node: nodes.If | nodes.CondExpr | nodes.For) -> nodes.Node:
        """Watches all but the condition."""
        condition = node.test
        node.test = nodes.Const(True)
        self.generic_visit(node)
        node.test = condition
        return node

    visit_CondExpr = visit_If
    visit_For = visit_If

    def visit_Or(self, node: nodes.Node) -> nodes.Node:
        """Watches nothing in a choice, a test or a `set`, whose value may be tested later."""
        return node

    visit_And = visit_Or
    visit_Not = visit_Or
    visit_Test = visit_Or
    visit_Compare = visit_Or
    visit_Assign = visit_Or

    def _watch(self, node: nodes.Expr, path: str, holder: nodes.Expr) -> nodes.Filter:
        index = nodes.Const(len(self.placeholders))
        self.placeholders.append(Placeholder(path, node.lineno))
        return nodes.Filter(node, WATCHING_FILTER, [index, holder], [], None, None, lineno=node.lineno)


def _written_path(node: nodes.Node) -> str | None:
    """A chain of keys and positions as the rubric writes it. None for any other expression."""
    match node:
        case nodes.Name(name="loop"):
            return None
        case nodes.Name(name=name):
            return name
        case nodes.Getattr(attr=key) | nodes.Getitem(arg=nodes.Const(value=str(key))):
            step = f".{key}"
        case nodes.Getitem(arg=nodes.Const(value=position)):
            step = f"[{position}]"
        case nodes.Getitem(arg=nodes.Neg(node=nodes.Const(value=position))):
            step = f"[-{position}]"
        case nodes.Getitem(arg=nodes.Slice()):
            step = "[:]"
        case nodes.Getitem():
            step = "[…]"
        case nodes.Filter(name="first" | "last" as end, node=nodes.Node() as items):
            above = _written_path(items)
            return above and f"({above} | {end})"
        case _:
            return None
    above = _written_path(node.node)
    return above and above + step
