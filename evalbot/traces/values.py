"""Loosely typed JSON, as logs hold it. A value of the wrong type reads as empty."""

import ast
import json
import re
import warnings
from functools import lru_cache
from itertools import repeat
from typing import Any

from evalbot.core.errors import InputError
from evalbot.files.json_values import as_json, parse
from evalbot.traces.trace import Fields

_OPENS_JSON = re.compile(r'\s*[\[{]|"')
_OPENS_LITERAL = re.compile(r"\[?(\{'|[A-Z]\w+\(\w+=)")
_MAY_OPEN_VALUE = re.compile(f"{_OPENS_JSON.pattern}|{_OPENS_LITERAL.pattern}")
# An enum prints its name around its value, and NumPy puts no comma between an array's items.
_PRINTED_ENUM = re.compile(r"(?<==)<\w+\.\w+: ('\w*'|\d+)>")
_EMPTY: tuple[object, ...] = (None, "", [], {})
_LONGEST_LITERAL = 5_000_000


def as_object(value: Any) -> Fields:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def one_or_many(value: Any) -> list[Any]:
    """The list itself, or any other value as a list of one."""
    return value if isinstance(value, list) else [value]


def objects(value: Any) -> list[Fields]:
    """The objects in a list."""
    if not isinstance(value, list):
        return []
    return [item for item in value if isinstance(item, dict)]


def as_string(value: Any) -> str:
    """Text as it is, null as blank, and any other value as JSON."""
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    return as_json(value)


def first(fields: Fields, *keys: str) -> Any:
    """The value of the first of these keys that is neither null nor empty text."""
    for key in keys:
        value = fields.get(key)
        if value is not None and value != "":
            return value
    return None


def has_key_starting(fields: Fields, *prefixes: str) -> bool:
    return any(map(str.startswith, fields, repeat(prefixes)))


def scalars(fields: Fields) -> Fields:
    return {key: value for key, value in fields.items() if isinstance(value, str | int | float)}


def filled(fields: Fields) -> Fields:
    """The fields that are neither null nor empty."""
    return {key: value for key, value in fields.items() if value or value not in _EMPTY}


def unpacked(value: Any) -> Any:
    """JSON that was stored as a string, perhaps twice over. Other text stays as it is."""
    if isinstance(value, str) and _OPENS_JSON.match(value):
        try:
            return unpacked(parse(value, "", 1))
        except InputError:
            return value
    return value


def json_text(value: Any) -> str:
    """JSON without its escapes, so that a search for München finds it. Other text stays as it is."""
    text = unpacked(value)
    if not isinstance(text, str):
        text = json.dumps(text, ensure_ascii=False, default=str)
    return text.encode(errors="replace").decode()


def object_in(value: Any) -> Fields:
    """An object, also where it was stored as a string."""
    return as_object(unpacked(value))


def literal(value: Any) -> Any:
    """As `unpacked`, and also for an object that Python printed, as some instrumentors store them."""
    if not isinstance(value, str) or not _MAY_OPEN_VALUE.match(value):
        return value
    value = unpacked(value)
    if isinstance(value, str) and len(value) <= _LONGEST_LITERAL and _OPENS_LITERAL.match(value):
        source = _PRINTED_ENUM.sub(r"\1", value).replace("}\n {", "}, {")
        try:
            with warnings.catch_warnings(action="ignore"):
                return json.loads(json.dumps(_evaluated(ast.parse(source, mode="eval").body)))
        except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
            return value
    return value


def _evaluated(node: ast.expr) -> Any:
    """The value of a printed object. Nothing is run: `Name(a=1)` is read as `{"a": 1}`."""
    if isinstance(node, ast.List):
        return [_evaluated(item) for item in node.elts]
    if isinstance(node, ast.Dict):
        items = zip(node.keys, node.values, strict=True)
        return {ast.literal_eval(key): _evaluated(value) for key, value in items if key}
    if isinstance(node, ast.Call):
        name = ast.unparse(node.func)
        if node.args and name == "array":
            return _evaluated(node.args[0])
        if not node.args:
            fields = {keyword.arg: _evaluated(keyword.value) for keyword in node.keywords}
            if name.endswith("Message"):
                return {"type": name} | fields  # The class of a message names its speaker.
            return fields
    return ast.literal_eval(node)


def numbered(attributes: Fields, prefix: str) -> list[Fields]:
    """The list that a span spreads over `prefix.0.x`, `prefix.0.y`, `prefix.1.x` and so on."""
    start = f"{prefix}."
    items: dict[int, Fields] = {}
    for key in attributes:
        if key.startswith(start):
            index, _, rest = key.removeprefix(start).partition(".")
            if index.isdecimal() and len(index) < 10 and rest:
                items.setdefault(int(index), {})[rest] = attributes[key]
    if not items:
        return []
    return [items[index] for index in sorted(items)]


@lru_cache(maxsize=4096)
def plain(word: str) -> str:
    """One spelling for `toolCall`, `tool_call` and `tool-call`."""
    return word.casefold().replace("_", "").replace("-", "")


def by_plain_key(value: Any) -> Fields:
    """An object with its keys in their `plain` spelling, and without nulls. SDKs differ in both."""
    if not isinstance(value, dict):
        return {}
    return {plain(str(key)): item for key, item in value.items() if item is not None}


def plain_keys(fields: Fields) -> frozenset[str]:
    """An object's keys in their `plain` spelling."""
    return _plain_keys(tuple(fields))


@lru_cache(maxsize=256)  # A log has few different sets of keys.
def _plain_keys(keys: tuple[str, ...]) -> frozenset[str]:
    return frozenset(plain(str(key)) for key in keys)
