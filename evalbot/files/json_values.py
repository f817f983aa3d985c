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
# `json.dumps` would build an encoder with these settings for each value.
as_json = json.JSONEncoder(ensure_ascii=False).encode


class JsonMember(NamedTuple):
    """A key and its value, as offsets into the text. In an array, the key takes no room."""

    key: str
    start: int
    key_end: int
    value_start: int
    end: int


def parse(text: str, name: str, line: int) -> Any:
    """The value, or an InputError that explains. `line` is where `text` starts in its file."""
    try:
        return from_json(text.encode(), catch_duplicate_keys=True)
    except ValueError as error:
        # A logger that cuts text in the middle of an emoji leaves half a surrogate pair.
        repaired = _ESCAPE.sub(_without_lone_surrogate, text)
        if repaired != text:
            return parse(repaired, name, line)
        raise _explain(str(error), text, name, line) from None


def _without_lone_surrogate(escape: re.Match[str]) -> str:
    if escape["lone"]:
        return r"\ufffd"
    return escape[0]


def _explain(message: str, text: str, name: str, line: int) -> InputError:
    position = _POSITION.search(message)
    if position:
        line += max(int(position[1]) - 1, 0)
        message = f"{message[: position.start()][:200]} at column {position[2]}"
    if message.startswith("recursion limit"):
        return too_deep(name, line)
    if message.startswith("Detected duplicate key"):
        key = message.removeprefix("Detected duplicate key ")
        fix = "Keep the value that is right."
        return InputError("An object has the duplicate key.", fix=fix, file=name, line=line, quoted=key)
    return invalid(message, text, name, line)


def invalid(reason: str, text: str, name: str, line: int) -> InputError:
    """The error for text that is not JSON. `text` starts on the line at fault."""
    refuse_stray_line(text, name, line)
    if text.startswith(("//", "/*", "#")):
        return InputError("JSON cannot hold comments.", fix="Delete this one.", file=name, line=line)
    if "\0" in text[:4]:
        return not_text(name)
    fix = "Write each trace as one complete object, with double quotes and no trailing comma."
    return InputError(f"Invalid JSON: {reason}.", fix=fix, file=name, line=line)


def skip_space(text: str, position: int) -> int:
    found = _NOT_SPACE.search(text, position)
    assert found
    return found.start()


def members(text: str, start: int) -> Iterator[JsonMember]:
    """The members of the valid object or array at `start`. An array's keys are its indexes."""
    position = skip_space(text, start + 1)
    index = 0
    while text[position] not in "]}":
        if text[start] == "{":
            key, key_end = scan(text, position)
            colon = skip_space(text, key_end)
            value_start = skip_space(text, colon + 1)
        else:
            key = str(index)
            key_end = position
            value_start = position
        _, end = scan(text, value_start)
        yield JsonMember(key, position, key_end, value_start, end)
        index += 1
        position = skip_space(text, end)
        if text[position] == ",":
            position = skip_space(text, position + 1)
