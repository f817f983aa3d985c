"""Sets values in the text of a config, and leaves every other byte. A YAML dumper would reflow the file."""

import io
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, SequenceNode

from evalbot.config.document import KeyPath, parse_yaml
from evalbot.config.loader import load_config
from evalbot.core.errors import InputError, listed
from evalbot.files.editing.saved_text import SavedText

Edits = Mapping[KeyPath, Any]

_ALIAS = re.compile(r"\s*:\s*(\*[^\s,\]}]+)")


def edited(data: Any, edits: Edits) -> Any:
    """A document's data as it will read once the edits are in its file."""
    for path, value in edits.items():
        data = _with(data, path, parse_yaml(_inline(value), "").data)
    return data


def with_edits(data: bytes, file: str, edits: Edits) -> bytes:
    """With empty `data`, this makes a new config."""
    saved = SavedText.of(data or b"\n", file)
    text, wanted = saved.text, edited(parse_yaml(saved.text, file).data, edits)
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
    if data and name in load_config(parse_yaml(SavedText.of(data, file).text, file)).judges:
        raise InputError(f"There is already a judge `{name}`.", fix="Choose another name.", file=file)
    data = with_edits(data, file, {("judges", name): dict(entry)})
    load_config(parse_yaml(SavedText.of(data, file).text, file))
    return data


def _with(data: Any, path: KeyPath, value: object) -> Any:
    if not path:
        return value
    if isinstance(data, list):
        return [_with(item, path[1:], value) if at == path[0] else item for at, item in enumerate(data)]
    # A stage may be written as its judge's name alone.
    mapping = {"judge": data} if isinstance(data, str) else data or {}
    return {**mapping, path[0]: _with(mapping.get(path[0]), path[1:], value)}


def _set(text: str, path: KeyPath, value: object, newline: str) -> str:
    holder = YAML(typ="safe", pure=True).compose(text)
    for step in path[:-1]:
        holder = holder.value[step] if isinstance(holder, SequenceNode) else _entries(holder)[step][1]
    key, (start, end) = path[-1], _span(holder)
    entry = f"{_inline(key)}: {_inline(value)}"
    if not isinstance(holder, MappingNode):
        return f"{text[:start]}{{judge: {text[start:end]}, {entry}}}{text[end:]}"
    if key in _entries(holder):
        return _replace(text, *_entries(holder)[key], value, newline)
    if holder.flow_style:
        end = len(text[: end - 1].rstrip().removesuffix(","))
        return f"{text[:end]}, {entry}{text[end:]}"
    indent = holder.value[0][0].start_mark.column
    lines = ["", *_dump({key: value}, indent).split("\n")[:-1]] if isinstance(value, dict) else [entry]
    return _append(text, holder, indent, lines, newline)


def _replace(text: str, key: Node, old: Node, value: object, newline: str) -> str:
    start, end = _span(old)
    if alias := _ALIAS.match(text, key.end_mark.index):
        start, end = alias.span(1)
    elif isinstance(old, SequenceNode) and not old.flow_style and isinstance(value, list):
        # Items are only ever added to a list, so the comments beside the others stay.
        added = [f"- {_inline(item)}" for item in value[len(old.value) :]]
        return _append(text, old, old.value[0].start_mark.column - 2, added, newline)
    elif start == end:
        start = text.index(":", key.end_mark.index) + 1
        return f"{text[:start]} {_inline(value)}{text[start:]}"
    # A folded value's span takes in the line ends after it.
    return text[:start] + _inline(value) + text[start + len(text[start:end].rstrip()) :]


def _append(text: str, block: Node, indent: int, lines: list[str], newline: str) -> str:
    """Blank lines at the end of a block, and comments that are not indented within it, stay below."""
    lines_above = re.finditer(r"[^\r\n]+", text[: block.end_mark.index])
    end = max(line.end() for line in lines_above if not re.fullmatch(rf"\s*| {{0,{indent}}}#.*", line[0]))
    return text[:end] + "".join(newline + (line and " " * indent + line) for line in lines) + text[end:]


def _inline(value: object) -> str:
    """As it is written between braces, where YAML is strictest about quoting."""
    return _dump({"key": value}, flow=True).strip()[len("{key: ") : -1]


def _dump(value: object, indent: int = 2, *, flow: bool = False) -> str:
    yaml, stream = YAML(), io.StringIO()
    yaml.indent(mapping=indent, sequence=indent + 2, offset=indent)
    yaml.default_flow_style, yaml.width = flow, 100_000
    yaml.dump(value, stream)
    return stream.getvalue()


def _entries(mapping: Node) -> dict[str | int, tuple[Node, Node]]:
    return {key.value: (key, value) for key, value in mapping.value}


def _span(node: Node) -> tuple[int, int]:
    return node.start_mark.index, node.end_mark.index
