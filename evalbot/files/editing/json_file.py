"""Edits to JSON lines and JSON documents, each in the style of the text around it."""

import json
import re
from collections import deque
from collections.abc import Iterable, Iterator
from functools import cache, partial
from itertools import chain, islice
from typing import Any, NamedTuple

from evalbot.core.errors import InputError
from evalbot.files.editing.changes import REMOVE, Edits, NewRows, Values, check_indexes
from evalbot.files.editing.saved_text import Piece, Replacement, SavedText
from evalbot.files.formats import format_of
from evalbot.files.json_rows import json_objects
from evalbot.files.json_values import JsonMember, members, scan, skip_space
from evalbot.files.table import Names

_ESCAPED_NON_ASCII = re.compile(rb"\\u(?!00[0-7])[0-9a-fA-F]{4}")


class _Style(NamedTuple):
    """What an object has between a key and its value, and between two members."""

    colon: str = ": "
    comma: str = ", "

    @classmethod
    def of(cls, text: str, start: int) -> "_Style":
        """The style of the object at `start`, or the default one for anything else."""
        if text[start] != "{":
            return cls()
        found = list(members(text, start))
        if not found:
            return cls()
        first = found[0]
        colon = text[first.key_end : first.value_start]
        if len(found) > 1:
            return cls(colon, text[found[-2].end : found[-1].start])
        # With one member, a comma gets the space that follows the brace, or else the colon.
        after_brace = text[start + 1 : first.start]
        after_colon = colon.partition(":")[2]
        return cls(colon, "," + (after_brace or after_colon))

    @property
    def is_indented(self) -> bool:
        return "\n" in self.comma

    def dump(self, value: Any) -> str:
        """The value on one line."""
        comma = ", " if self.is_indented else self.comma
        return _encoder(comma, self.colon).encode(value)

    def dump_row(self, row: Values, gap: str) -> str:
        """A new row, indented if the row before it is. `gap` is the white space in front of that row."""
        if not self.is_indented:
            return self.dump(dict(row))
        margin = gap.rpartition("\n")[2]
        indent = self.comma.rpartition("\n")[2].removeprefix(margin)
        newline = "\r\n" if "\r" in self.comma else "\n"
        text = json.dumps(dict(row), ensure_ascii=False, indent=indent, separators=(",", self.colon))
        return text.replace("\n", newline + margin)


@cache
def _encoder(comma: str, colon: str) -> json.JSONEncoder:
    return json.JSONEncoder(ensure_ascii=False, separators=(comma, colon))


def edit_json(saved: SavedText, names: Names, edits: Edits) -> bytes:
    """The file with its edits made."""
    starts = []
    lines = []
    # An edit needs no more than where the row after it starts.
    for _, line, offset in islice(json_objects(saved.blocks(), names), max(edits) + 2):
        starts.append(offset)
        lines.append(line)
    check_indexes(edits, len(starts), names.file)
    encoding = output_encoding(saved)

    def edited(index: int, text: str) -> str:
        return edited_row(text, edits[index], names.file, lines[index], encoding)

    ends = [*starts[1:], len(saved.data)]
    changes = [Replacement(starts[index], ends[index], partial(edited, index)) for index in sorted(edits)]
    return saved.changed(changes)


def json_with_rows(saved: SavedText, names: Names, rows: NewRows) -> Iterator[Piece]:
    """The file with more rows after its last, in that row's style."""
    last_starts = deque((offset for _, _, offset in json_objects(saved.blocks(), names)), maxlen=2)
    if not last_starts:
        return _as_first_rows(saved, rows)
    has_one_row = len(last_starts) == 1
    tail_start = 0 if has_one_row else last_starts[0]
    text = saved.text_from(tail_start)
    start = last_starts[-1] - tail_start
    _, end = scan(text, start)
    style = _Style.of(text, start)
    gap = text[len(text[:start].rstrip()) : start]
    encoding = output_encoding(saved)
    dumped = (_encodable(style.dump_row(row, gap), encoding) for row in rows)
    is_in_array = text.startswith(("]", ","), skip_space(text, end))
    if is_in_array:
        items = (f",{gap}{row}" for row in dumped)
        return saved.with_ending(text[end:], chain(items, [text[end:]]))
    if has_one_row and format_of(saved.name) == "json":
        # One object alone becomes an array, so that the file stays JSON for other tools.
        items = (f",{saved.newline}{row}" for row in dumped)
        return saved.with_ending(text[start:], chain(["[", text[start:end]], items, ["]", text[end:]]))
    return saved.with_lines(dumped)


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


def _as_first_rows(saved: SavedText, rows: NewRows) -> Iterator[Piece]:
    """A file that had no rows: it was empty, an empty array, or an object around one."""
    text = saved.text
    newline = saved.newline
    encoding = output_encoding(saved)
    style = _Style()
    dumped = (_encodable(style.dump(dict(row)), encoding) for row in rows)
    if not text.strip():
        if format_of(saved.name) == "json":
            return saved.with_ending(text, chain(["["], _array_items(dumped, newline), ["]", newline]))
        return saved.with_lines(dumped)
    start = skip_space(text, 0)
    if text[start] == "{":
        start = next(each.value_start for each in members(text, start) if text[each.value_start] == "[")
    closing = text[skip_space(text, start + 1) :]
    return saved.with_ending(text[start + 1 :], chain(_array_items(dumped, newline), [closing]))


def _array_items(rows: Iterable[str], newline: str) -> Iterator[str]:
    """What stands between an array's brackets, with each row on a line of its own."""
    comma = ""
    for row in rows:
        yield f"{comma}{newline}  {row}"
        comma = ","
    yield newline


def _encodable(text: str, encoding: str) -> str:
    """The text, with an escape for each character that the encoding lacks. All stand inside strings."""
    if encoding.startswith("utf") or text.isascii():
        return text
    for character in set(text):
        if not character.encode(encoding, "ignore"):
            text = text.replace(character, json.dumps(character)[1:-1])
    return text


def _path(row: str, field: str, name: str) -> list[str]:
    """The keys that lead to `field`, with the first as the row spells it."""
    by_key = {member.key: member for member in members(row, 0)}
    # As in reading, a key named `a.b` wins over `b` inside `a`.
    if field in by_key:
        return [field]
    spelling_of = dict(zip(Names([field], name).respell(by_key, 1), by_key, strict=True))
    head, *inside = field.split(".")
    if field in spelling_of or not inside:
        return [spelling_of.get(field, field)]
    if head not in spelling_of:
        return [head, *inside]
    key = spelling_of[head]
    holder, _ = scan(row, by_key[key].value_start)
    is_item = isinstance(holder, list) and inside[0].isdecimal()
    if is_item or isinstance(holder, dict) or holder in (None, ""):
        return [key, *inside]
    # `a` has no room for `b`, so a key named `a.b` is made.
    return [field]


def _set(text: str, start: int, path: list[str], value: Any) -> str:
    """`text` with `value` at `path` in the object or array at `start`."""
    found = list(members(text, start))
    is_array = text[start] == "["
    keys = [member.key for member in found]
    if ".".join(path) in keys:
        path = [".".join(path)]
    key, *inside = path
    if key not in keys:
        if value is REMOVE:
            return text
        if is_array:
            raise _no_place(path)
        return _with_member(text, start, found, key, _nested(inside, value))

    index = keys.index(key)
    member = found[index]
    old = json.loads(text[member.value_start : member.end])
    if inside and isinstance(old, dict | list):
        changed = _set(text, member.value_start, inside, value)
        holder, _ = scan(changed, member.value_start)
        # An object that existed only to hold the field goes with it.
        if changed == text or is_array or holder:
            return changed
    elif inside and value is REMOVE:
        return text
    elif inside and old not in (None, ""):
        raise _no_place(path)

    if value is REMOVE and not is_array:
        return _without_member(text, found, index)
    new = _nested(inside, value)
    if json.dumps(old) == json.dumps(new):
        return text
    return text[: member.value_start] + _Style.of(text, start).dump(new) + text[member.end :]


def _nested(keys: list[str], value: Any) -> Any:
    """The value inside one object for each key. A removed item of an array becomes null."""
    if value is REMOVE:
        return None
    for key in reversed(keys):
        value = {key: value}
    return value


def _with_member(text: str, start: int, found: list[JsonMember], key: str, value: Any) -> str:
    """`text` with one more member, after those `found` in the object at `start`."""
    style = _Style.of(text, start)
    member = style.dump(key) + style.colon + style.dump(value)
    if not found:
        return text[: start + 1] + member + text[start + 1 :]
    end = found[-1].end
    return text[:end] + style.comma + member + text[end:]


def _without_member(text: str, found: list[JsonMember], index: int) -> str:
    """`text` without one of the members `found` in an object, and without its comma."""
    member = found[index]
    if index > 0:
        return text[: found[index - 1].end] + text[member.end :]
    if len(found) > 1:
        return text[: member.start] + text[found[1].start :]
    return text[: member.start] + text[member.end :]


def _no_place(path: list[str]) -> InputError:
    cause = f"`{'.'.join(path)}` cannot be set, because the value that should hold it is not an object."
    return InputError(cause, fix="Choose another field.")
