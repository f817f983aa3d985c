"""Edits to JSON lines and JSON documents, each in the style of the text around it."""

import json
import re
from collections.abc import Sequence
from functools import partial, reduce
from itertools import islice
from typing import Any, NamedTuple

from evalbot.core.errors import InputError
from evalbot.files.editing.changes import REMOVE, Edits, Values, check_indexes
from evalbot.files.editing.saved_text import SavedText
from evalbot.files.formats import format_of
from evalbot.files.json_rows import json_objects
from evalbot.files.json_values import members, scan, skip_space
from evalbot.files.table import Names

_ESCAPED_NON_ASCII = re.compile(rb"\\u(?!00[0-7])[0-9a-fA-F]{4}")


class _Style(NamedTuple):
    colon: str = ": "
    comma: str = ", "

    @classmethod
    def of(cls, text: str, start: int) -> "_Style":
        if text[start] != "{" or not (found := list(members(text, start))):
            return cls()
        colon, opening = text[found[0].key_end : found[0].value_start], text[start + 1 : found[0].start]
        if len(found) > 1:
            return cls(colon, text[found[-2].end : found[-1].start])
        return cls(colon, f",{opening or colon.partition(':')[2]}")

    def dump(self, value: Any) -> str:
        """On one line."""
        comma = ", " if "\n" in self.comma else self.comma
        return json.dumps(value, ensure_ascii=False, separators=(comma, self.colon))

    def dump_row(self, row: Values, gap: str) -> str:
        """Indented if the row before it is. `gap` is the white space in front of that row."""
        if "\n" not in self.comma:
            return self.dump(dict(row))
        margin = gap.rpartition("\n")[2]
        indent = self.comma.rpartition("\n")[2].removeprefix(margin)
        text = json.dumps(dict(row), ensure_ascii=False, indent=indent, separators=(",", self.colon))
        return text.replace("\n", ("\r\n" if "\r" in self.comma else "\n") + margin)


def edit_json(saved: SavedText, names: Names, edits: Edits, added: Sequence[Values]) -> bytes:
    # An edit needs no more than where the row after it starts.
    needed = islice(json_objects(saved.blocks(), names), None if added else max(edits) + 2)
    places = [(offset, line) for _, line, offset in needed]
    starts = [start for start, _ in places]
    encoding = output_encoding(saved)
    if added:
        text = _after_last(saved, starts, added) if starts else _first(saved, added)
        return saved.encode(_encodable(text, encoding))

    def edited(index: int, text: str) -> str:
        return edited_row(text, edits[index], names.file, places[index][1], encoding)

    check_indexes(edits, len(starts), names.file)
    ends = [*starts[1:], len(saved.data)]
    return saved.changed((starts[index], ends[index], partial(edited, index)) for index in sorted(edits))


def output_encoding(saved: SavedText) -> str:
    """The encoding that new text must fit. A file that escapes every accent goes on doing so."""
    if saved.data.isascii() and _ESCAPED_NON_ASCII.search(saved.data):
        return "ascii"
    return saved.encoding


def edited_row(text: str, values: Values, name: str, line: int, encoding: str) -> str:
    """`text`, which starts with the row on that line of the file `name`, with the row's new values."""
    for field, value in values.items():
        try:
            text = _set(text, 0, _path(text, field, name), value)
        except InputError as error:
            raise InputError(error.cause, fix=error.fix, file=name, line=line) from None
    return _encodable(text, encoding)


def _after_last(saved: SavedText, starts: list[int], rows: Sequence[Values]) -> str:
    text, start = saved.text, starts[-1]
    end, style = scan(text, start)[1], _Style.of(text, start)
    gap = text[len(text[:start].rstrip()) : start]
    dumped = [style.dump_row(row, gap) for row in rows]
    if text.startswith(("]", ","), skip_space(text, end)):
        return f",{gap}".join([text[:end], *dumped]) + text[end:]
    if len(starts) == 1 and format_of(saved.name) == "json":
        # One object alone becomes an array, so that the file stays JSON for other tools.
        inside = f",{saved.newline}".join([text[start:end], *dumped])
        return f"{text[:start]}[{inside}]{text[end:]}"
    return saved.with_lines(dumped)


def _first(saved: SavedText, rows: Sequence[Values]) -> str:
    text, newline = saved.text, saved.newline
    dumped = [_Style().dump(dict(row)) for row in rows]
    inside = ",".join(f"{newline}  {row}" for row in dumped) + newline
    if not text.strip():
        return f"[{inside}]{newline}" if format_of(saved.name) == "json" else saved.with_lines(dumped)
    start = skip_space(text, 0)
    if text[start] == "{":
        start = next(each.value_start for each in members(text, start) if text[each.value_start] == "[")
    return text[: start + 1] + inside + text[skip_space(text, start + 1) :]


def _encodable(text: str, encoding: str) -> str:
    """JSON can spell what the encoding lacks, and all of it stands inside strings."""
    for character in () if encoding.startswith("utf") or text.isascii() else set(text):
        if not character.encode(encoding, "ignore"):
            text = text.replace(character, json.dumps(character)[1:-1])
    return text


def _path(row: str, field: str, name: str) -> list[str]:
    """The keys that lead to `field`, with the first as the row spells it."""
    found = {member.key: member for member in members(row, 0)}
    names = found if field in found else Names([field], name).respell(found, 1)
    spelled = dict(zip(names, found, strict=True))
    head, *inside = field.split(".")
    # As in reading, a key named `a.b` wins over `b` inside `a`. One is made where `a` has no room.
    if field in spelled or not inside:
        return [spelled.get(field, field)]
    holder = scan(row, found[spelled[head]].value_start)[0] if head in spelled else None
    is_item = isinstance(holder, list) and inside[0].isdecimal()
    has_room = is_item or isinstance(holder, dict) or holder in (None, "")
    return [spelled.get(head, head), *inside] if has_room else [field]


def _set(text: str, start: int, path: list[str], value: Any) -> str:
    """`text` with `value` at `path` in the object or array at `start`."""
    found, is_array = list(members(text, start)), text[start] == "["
    keys = [member.key for member in found]
    key, *inside = [".".join(path)] if ".".join(path) in keys else path
    new = None if value is REMOVE else reduce(lambda held, name: {name: held}, reversed(inside), value)
    if key not in keys:
        if value is REMOVE:
            return text
        if is_array:
            raise _no_place(path)
        style, end = _Style.of(text, start), found[-1].end if found else start + 1
        added = style.dump(key) + style.colon + style.dump(new)
        return text[:end] + (style.comma if found else "") + added + text[end:]

    index = keys.index(key)
    member = found[index]
    old = json.loads(text[member.value_start : member.end])
    if inside and isinstance(old, dict | list):
        changed = _set(text, member.value_start, inside, value)
        # An object that existed only to hold the field goes with it.
        if changed == text or is_array or scan(changed, member.value_start)[0]:
            return changed
    elif inside and value is REMOVE:
        return text
    elif inside and old not in (None, ""):
        raise _no_place(path)
    if value is REMOVE and not is_array:
        if index:
            return text[: found[index - 1].end] + text[member.end :]
        return text[: member.start] + text[found[1].start if len(found) > 1 else member.end :]
    if json.dumps(old) == json.dumps(new):
        return text
    return text[: member.value_start] + _Style.of(text, start).dump(new) + text[member.end :]


def _no_place(path: list[str]) -> InputError:
    cause = f"`{'.'.join(path)}` cannot be set, because the value that should hold it is not an object."
    return InputError(cause, fix="Choose another field.")
