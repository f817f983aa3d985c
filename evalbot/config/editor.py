"""Sets values in the text of a config, and leaves every other byte. A YAML dumper would reflow the file."""

import io
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, SequenceNode

from evalbot.config.document import KeyPath, parse_yaml
from evalbot.config.loader import load_config
from evalbot.config.schema import Config
from evalbot.core.errors import InputError, listed
from evalbot.files.editing.saved_text import SavedText

Edits = Mapping[KeyPath, Any]

_ALIAS = re.compile(r"\s*:\s*(\*[^\s,\]}]+)")


class _Entry(NamedTuple):
    """A key and its value in a YAML mapping."""

    key: Node
    value: Node


def edited(data: Any, edits: Edits) -> Any:
    """A document's data as it will read once the edits are in its file."""
    for path, value in edits.items():
        data = _with(data, path, parse_yaml(_inline(value), "").data)
    return data


def with_edits(data: bytes, file: str, edits: Edits) -> bytes:
    """The config file with these values set. With empty `data`, this makes a new config."""
    saved = SavedText.of(data or b"\n", file)
    text = saved.text
    wanted = edited(parse_yaml(text, file).data, edits)
    with suppress(LookupError, InputError, YAMLError):
        for path, value in edits.items():
            text = _set(text, path, value, saved.newline) if data else _dump(_with(None, path, value))
        # Reading it back catches an anchor that would carry the change into another judge.
        if parse_yaml(text, file).data == wanted:
            return saved.encode(text)
    settings = (f"{'.'.join(map(str, path))}: {_inline(value)}" for path, value in edits.items())
    raise InputError(
        "The config cannot be edited here without changing more, as through a YAML anchor.",
        fix=f"Nothing was changed. Set {listed(settings)} by hand.",
        file=file,
    )


def with_judge(data: bytes, file: str, name: str, entry: Mapping[str, object]) -> bytes:
    """The config file with one more judge. Raises InputError if the result would not load."""
    if data and name in _load(data, file).judges:
        raise InputError(f"There is already a judge `{name}`.", fix="Choose another name.", file=file)
    data = with_edits(data, file, {("judges", name): dict(entry)})
    _load(data, file)
    return data


def _load(data: bytes, file: str) -> Config:
    return load_config(parse_yaml(SavedText.of(data, file).text, file))


def _with(data: Any, path: KeyPath, value: object) -> Any:
    """A copy of plain data with `value` at `path`."""
    if not path:
        return value
    step = path[0]
    if isinstance(data, list):
        items = list(data)
        items[int(step)] = _with(data[int(step)], path[1:], value)
        return items
    # A stage may be written as its judge's name alone.
    if isinstance(data, str):
        data = {"judge": data}
    mapping = dict(data or {})
    mapping[step] = _with(mapping.get(step), path[1:], value)
    return mapping


def _set(text: str, path: KeyPath, value: object, newline: str) -> str:
    """The YAML text with `value` at `path`. All but the path's last key must be there."""
    holder = _node_at(text, path[:-1])
    key = path[-1]
    start, end = _span(holder)
    entry = f"{_inline(key)}: {_inline(value)}"
    if not isinstance(holder, MappingNode):  # A stage that is written as a name.
        return f"{text[:start]}{{judge: {text[start:end]}, {entry}}}{text[end:]}"
    if key in _entries(holder):
        return _replace(text, _entries(holder)[key], value, newline)
    if holder.flow_style:
        before_brace = text[: end - 1].rstrip().removesuffix(",")
        return f"{before_brace}, {entry}{text[len(before_brace) :]}"
    first_key, _ = holder.value[0]
    indent = first_key.start_mark.column
    lines = [entry]
    if isinstance(value, dict):
        block = _dump({key: value}, indent).removesuffix("\n")
        lines = ["", *block.split("\n")]
    return _append(text, holder, indent, lines, newline)


def _node_at(text: str, path: KeyPath) -> Any:
    node = YAML(typ="safe", pure=True).compose(text)
    for step in path:
        node = node.value[step] if isinstance(node, SequenceNode) else _entries(node)[step].value
    return node


def _replace(text: str, entry: _Entry, value: object, newline: str) -> str:
    """The YAML text with a new value for a key that it has."""
    old = entry.value
    start, end = _span(old)
    after_key = entry.key.end_mark.index
    alias = _ALIAS.match(text, after_key)
    if alias:
        start, end = alias.span(1)
    elif isinstance(old, SequenceNode) and not old.flow_style and isinstance(value, list):
        # Items are only ever added to a list, so the comments beside the others stay.
        added = [f"- {_inline(item)}" for item in value[len(old.value) :]]
        dash_column = old.value[0].start_mark.column - len("- ")
        return _append(text, old, dash_column, added, newline)
    elif start == end:  # The key has no value yet.
        after_colon = text.index(":", after_key) + 1
        return f"{text[:after_colon]} {_inline(value)}{text[after_colon:]}"
    # A folded value's span takes in the line ends after it.
    end = start + len(text[start:end].rstrip())
    return text[:start] + _inline(value) + text[end:]


def _append(text: str, block: Node, indent: int, lines: list[str], newline: str) -> str:
    """The YAML text with more lines in a block.

    Blank lines at the block's end, and comments that are not indented within it, stay below them.
    """
    stays_below = re.compile(rf"\s*| {{0,{indent}}}#.*")
    lines_so_far = re.finditer(r"[^\r\n]+", text[: block.end_mark.index])
    end = max(line.end() for line in lines_so_far if not stays_below.fullmatch(line[0]))
    added = ""
    for line in lines:
        added += newline
        if line:
            added += " " * indent + line
    return text[:end] + added + text[end:]


def _inline(value: object) -> str:
    """The value as it is written between braces, where YAML is strictest about quoting."""
    return _dump({"key": value}, flow=True).strip()[len("{key: ") : -1]


def _dump(value: object, indent: int = 2, *, flow: bool = False) -> str:
    yaml = YAML()
    yaml.indent(mapping=indent, sequence=indent + 2, offset=indent)
    yaml.default_flow_style = flow
    yaml.width = 100_000
    stream = io.StringIO()
    yaml.dump(value, stream)
    return stream.getvalue()


def _entries(mapping: Node) -> dict[str | int, _Entry]:
    return {key.value: _Entry(key, value) for key, value in mapping.value}


def _span(node: Node) -> tuple[int, int]:
    return node.start_mark.index, node.end_mark.index
