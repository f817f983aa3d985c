"""One JSON value: its content, and where its members stand in the text."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from jiter import from_json

from evalbot.core.errors import InputError
from evalbot.files.limits import too_deep
from evalbot.files.text import not_text, refuse_stray_line

_NOT_SPACE = re.compile(r"[^ \t\r\n]|\Z")
_ESCAPE = re.compile(
    r"\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(?P<lone>\\ud[89a-f][0-9a-f]{2})|\\.", re.IGNORECASE
)
_POSITION = re.compile(r" at line (\d+) column (\d+)$")

# Finds where a value ends. Integers stay text, since Python refuses to convert very long ones.
scan = json.JSONDecoder(parse_int=str).raw_decode


class JsonMember(NamedTuple):
    key: str
    start: int
    key_end: int
    value_start: int
    end: int


def parse(text: str, name: str, line: int) -> Any:
    """`line` is where `text` starts in its file."""
    try:
        return from_json(text.encode(), catch_duplicate_keys=True)
    except ValueError as error:
        # A logger that cuts text in the middle of an emoji leaves half a surrogate pair.
        mended = _ESCAPE.sub(lambda escape: r"\ufffd" if escape["lone"] else escape[0], text)
        if mended != text:
            return parse(mended, name, line)
        raise _explain(str(error), text, name, line) from None


def _explain(message: str, text: str, name: str, line: int) -> InputError:
    if position := _POSITION.search(message):
        line += max(int(position[1]) - 1, 0)
        message = f"{message[: position.start()][:200]} at column {position[2]}"
    if message.startswith("recursion limit"):
        return too_deep(name, line)
    if message.startswith("Detected duplicate key"):
        key, fix = message.removeprefix("Detected duplicate key "), "Keep the value that is right."
        return InputError("An object has the duplicate key.", fix=fix, file=name, line=line, quoted=key)
    return invalid(message, text, name, line)


def invalid(reason: str, text: str, name: str, line: int) -> InputError:
    """`text` starts on the line at fault."""
    refuse_stray_line(text, name, line)
    if text.startswith(("//", "/*", "#")):
        return InputError("JSON cannot hold comments.", fix="Delete this one.", file=name, line=line)
    if "\0" in text[:4]:
        return not_text(name)
    fix = "Mend it: each trace is one complete object, with double quotes and no trailing comma."
    return InputError(f"Invalid JSON: {reason}.", fix=fix, file=name, line=line)


def skip_space(text: str, position: int) -> int:
    found = _NOT_SPACE.search(text, position)
    assert found
    return found.start()


def members(text: str, start: int) -> Iterator[JsonMember]:
    """The members of the valid object or array at `start`. An array's keys are its indexes."""
    position, index = skip_space(text, start + 1), 0
    while text[position] not in "]}":
        key, key_end, value_start = str(index), position, position
        if text[start] == "{":
            key, key_end = scan(text, position)
            value_start = skip_space(text, skip_space(text, key_end) + 1)
        end = scan(text, value_start)[1]
        yield JsonMember(key, position, key_end, value_start, end)
        position, index = skip_space(text, end), index + 1
        if text[position] == ",":
            position = skip_space(text, position + 1)
