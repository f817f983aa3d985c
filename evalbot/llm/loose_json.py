"""Reading a server's JSON. Compatible servers stray from the schema, so nothing is taken for granted."""

from typing import Any


def at(value: Any, *path: str | int) -> Any:
    """The value at that path, or None if any level is missing or of another type."""
    for key in path:
        if isinstance(value, dict):
            value = value.get(key)
        elif isinstance(value, list) and isinstance(key, int) and key < len(value):
            value = value[key]
        else:
            return None
    return value


def text_of(value: Any) -> str:
    """A string, or else an empty one. JSON can spell half a surrogate pair, which no file can hold."""
    if not isinstance(value, str):
        return ""
    return value.encode(errors="replace").decode()


def count_of(value: Any) -> int:
    """A count of tokens, or else 0."""
    if isinstance(value, int) and value > 0:
        return value
    return 0


def text_of_parts(content: Any) -> str:
    """A reply's text, without the thinking that some models send as other parts."""
    if not isinstance(content, list):
        return text_of(content)
    return "".join(text_of(at(part, "text")) for part in content if at(part, "type") == "text")
