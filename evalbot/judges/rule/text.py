"""The texts that a pattern is searched in, when a reply is JSON or holds some.

JSON writes a line break as `\\n`, so in `"card:\\n4111"` no word boundary comes before the digits.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from evalbot.traces.fields import with_lf
from evalbot.traces.values import unpacked

# JSON may lie among words, in a code fence, or be cut off, so only its opening is looked for.
_OPENS_JSON = re.compile(r"""\A\s*"|[{\[]\s*["']|,\s*"|":""")
_OPENS_ESCAPED_JSON = re.compile(r'[{\[](?:\s|\\+[nrt])*\\+"')
_ESCAPES = re.compile(r'(?:\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])+')
_MOST_ENCODINGS = 8


def unescaped_forms(text: str) -> list[str]:
    """The text, and then the text with its JSON escapes decoded, once for each time that it was encoded."""
    forms = [text]
    if "\\" not in text or not _OPENS_JSON.search(text):
        return forms
    for _ in range(_MOST_ENCODINGS):
        holds_more_json = _OPENS_ESCAPED_JSON.search(text)
        text = with_lf(_ESCAPES.sub(_decoded, text))
        forms.append(text)
        if not holds_more_json:
            break
    return forms


def strings_inside(text: str) -> Iterator[str]:
    """Each string value in a text that is JSON, also in JSON that such a string holds."""
    parsed = unpacked(text)
    if parsed is text:
        return
    pending: list[Any] = [parsed]
    while pending:
        value = unpacked(pending.pop())
        if isinstance(value, str):
            yield with_lf(value)
        elif isinstance(value, dict):
            pending += reversed(value.values())
        elif isinstance(value, list):
            pending += reversed(value)


def _decoded(escapes: re.Match[str]) -> str:
    text: str = json.loads(f'"{escapes[0]}"')
    # Half a surrogate pair could be written to no report.
    return text.encode(errors="replace").decode()
