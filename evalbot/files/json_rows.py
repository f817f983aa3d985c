"""The objects in JSON lines and JSON documents, each with its place in the text."""

import json
import re
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

from evalbot.core.errors import InputError
from evalbot.files.blocks import line_end, lines
from evalbot.files.formats import suffix_of
from evalbot.files.json_values import invalid, members, parse, scan, skip_space
from evalbot.files.limits import MEGABYTE, TRACE_SIZE, check_file_size, check_trace_size, too_deep
from evalbot.files.table import Located, Names

IsRow = Callable[[dict[str, Any]], bool]

_OPENS_DOCUMENT = re.compile(r"\s*(?:\[|\{[ \t]*[\r\n])")
# A value that is cut off inside `-Infinity` or an escape fails this far before the cut.
_LONGEST_TOKEN = 16


def json_objects(blocks: Iterator[str], names: Names, is_row: IsRow | None = None) -> Iterator[Located]:
    """The rows of JSON lines or of a document, whichever the text is."""
    head = next(blocks, "")
    blocks = chain([head], blocks)
    if suffix_of(names.file) == ".json" or _OPENS_DOCUMENT.match(head):
        return _document_objects(_Cursor(blocks, names.file), names, is_row)
    return _line_objects(lines(blocks, line_end(head), names.file), names)


def _line_objects(texts: Iterator[str], names: Names) -> Iterator[Located]:
    offset = 0
    for line, text in enumerate(texts, 1):
        offset += len(text) + 1
        # Files that were joined end to end carry their byte-order marks along.
        body = text.lstrip(" \t\r\ufeff")
        if body:
            yield names.row(parse(body, names.file, line), line), line, offset - len(body) - 1


class _Cursor:
    """A position in text that arrives in blocks."""

    def __init__(self, blocks: Iterator[str], name: str):
        self.name = name
        self.line = 1
        self._blocks = blocks
        self._text = ""
        self._position = 0
        self._dropped = 0

    @property
    def offset(self) -> int:
        return self._dropped + self._position

    def peek(self) -> str:
        """The next character that is not white space, or nothing at the end."""
        while True:
            self._move_to(skip_space(self._text, self._position))
            if self._position < len(self._text) or not self._read_more():
                return self._text[self._position : self._position + 1]

    def take(self, character: str) -> bool:
        found = self.peek() == character
        self._position += found
        return found

    def take_value(self, check_size: Callable[[int], None]) -> str:
        while True:
            try:
                end = scan(self._text, self._position)[1]
            except RecursionError:
                raise too_deep(self.name, self.line) from None
            except json.JSONDecodeError as error:
                if error.msg.startswith("Unterminated") or error.pos > len(self._text) - _LONGEST_TOKEN:
                    check_size(len(self._text) - self._position)
                    if self._read_more():
                        continue
                self._move_to(error.pos)
                raise self.error(error.msg.removesuffix(" at").removesuffix(" starting").lower()) from None
            check_size(end - self._position)
            value = self._text[self._position : end]
            self._move_to(end)
            return value

    def error(self, reason: str) -> InputError:
        rest = self._text[self._position : self._position + 80]
        return invalid(reason if rest else "the file ends too early", rest, self.name, self.line)

    def _move_to(self, position: int) -> None:
        self.line += self._text.count("\n", self._position, position)
        self._position = position

    def _read_more(self) -> bool:
        """Doubles what is pending, so that a long value is scanned only a few times."""
        pending = [self._text[self._position :]]
        size = 0
        for block in self._blocks:
            pending.append(block)
            size += len(block)
            if size > min(len(pending[0]), 32 * MEGABYTE):
                break
        if size:
            self._dropped = self.offset
            self._text = "".join(pending)
            self._position = 0
        return size > 0


def _document_objects(cursor: _Cursor, names: Names, is_row: IsRow | None) -> Iterator[Located]:
    """The rows of one or more documents: arrays of objects, objects, or one object around an array."""
    name = cursor.name
    is_first = True
    while cursor.peek():
        if cursor.take("["):
            is_first = False
            yield from _array_objects(cursor, names)
            continue
        line = cursor.line
        offset = cursor.offset
        text = cursor.take_value(lambda size: check_file_size(size, name))
        fields = parse(text, name, line)
        is_alone = is_first and not cursor.peek()
        key = _wrapped_list(fields, names) if is_alone and isinstance(fields, dict) else None
        may_be_no_row = key is not None or len(text) > TRACE_SIZE
        if may_be_no_row and not (is_row and isinstance(fields, dict) and is_row(fields)):
            if key is not None:
                yield from _wrapped_objects((fields, line, offset), key, text, names)
                return
            check_trace_size(len(text), name, line)
        yield names.row(fields, line), line, offset
        is_first = False


def _array_objects(cursor: _Cursor, names: Names) -> Iterator[Located]:
    name = cursor.name
    while not cursor.take("]"):
        line = cursor.line
        offset = cursor.offset
        text = cursor.take_value(lambda size: check_trace_size(size, name, cursor.line))
        yield names.row(parse(text, name, line), line), line, offset
        if not cursor.take(",") and cursor.peek() != "]":
            raise cursor.error("expecting `,` or `]`")


def _wrapped_list(fields: dict[str, Any], names: Names) -> str | None:
    """The key of the rows in an object such as {"traces": [...]}. None if the object is itself a row."""
    lists = [key for key, value in fields.items() if isinstance(value, list)]
    of_objects = [key for key in lists if fields[key] and isinstance(fields[key][0], dict)]
    if len(of_objects) > 1:
        # The others may be summaries.
        of_objects = [key for key in of_objects if names.count_known(fields[key][0]) > 1]
    known_outside = names.count_known(fields)
    may_be_row = known_outside or "id" in fields
    if len(of_objects) != 1:
        is_empty_wrapper = len(lists) == 1 and not fields[lists[0]] and not may_be_row
        return lists[0] if is_empty_wrapper else None
    item = fields[of_objects[0]][0]
    is_message = "role" in item and "content" in item
    if is_message or (may_be_row and names.count_known(item) <= known_outside):
        return None
    return of_objects[0]


def _wrapped_objects(wrapper: Located, key: str, text: str, names: Names) -> Iterator[Located]:
    fields, line, offset = wrapper
    start = next(member.value_start for member in members(text, 0) if member.key == key)
    counted = 0
    for value, member in zip(fields[key], members(text, start), strict=True):
        line += text.count("\n", counted, member.start)
        counted = member.start
        check_trace_size(member.end - member.start, names.file, line)
        yield names.row(value, line), line, offset + member.start
