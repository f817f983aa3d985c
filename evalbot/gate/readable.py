"""A trace's fields as text that a person reads in a report."""

import sys
from typing import Any

from evalbot.traces.conversation import Media, Turn, as_turns, replace_media
from evalbot.traces.trace import Fields
from evalbot.traces.transcript import transcript
from evalbot.traces.values import json_text

_SHOWN_IMAGES = tuple(f"data:image/{kind};base64," for kind in ("png", "jpeg", "gif", "webp"))


def text_of(content: Fields) -> dict[str, str]:
    """The text of each field that has any."""
    texts = {}
    for name, value in content.items():
        text = _field_text(value)
        if text:
            # Many judges quote one trace, so equal texts are held once.
            texts[name] = sys.intern(text)
    return texts


def _field_text(value: Any) -> str:
    turns = as_turns(value)
    if turns is None:
        return transcript(replace_media(value, _media_text))
    return "\n\n".join(map(_turn_text, turns))


def _turn_text(turn: Turn) -> str:
    """One turn: its speaker, and then its words, attachments and calls, a line each."""
    lines = [f"[{turn.role} {turn.name}]" if turn.name else f"[{turn.role}]"]
    if turn.extras:
        lines.append(transcript(turn.extras))
    if turn.reasoning:
        lines.append(f"[thinks] {turn.reasoning}")
    for part in turn.parts:
        if isinstance(part, Media):
            lines.append(_media_text(part))
        elif not isinstance(part, str):
            lines.append(json_text(part.value))
        elif turn.role == "tool":
            lines.append(json_text(part))
        else:
            lines.append(part)
    for call in turn.calls:
        lines.append(f"[calls {call.name}] {json_text(call.arguments or '')}".rstrip())
    return "\n".join(filter(None, lines))


def _media_text(media: Media) -> str:
    """An embedded image's data, which a page shows. Anything else is only named, so nothing is fetched."""
    if media.url.startswith(_SHOWN_IMAGES):
        return media.url
    if media.is_embedded or not media.url:
        return f"[{media.kind}]"
    return f"[{media.kind}] {media.url}"
