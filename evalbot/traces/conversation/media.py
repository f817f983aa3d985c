"""Images, audio, video and files, as each provider attaches them."""

import json
import mimetypes
import re
from collections.abc import Callable
from operator import is_
from typing import Any

from evalbot.core.vocabulary import MediaKind
from evalbot.traces.conversation.model import Media
from evalbot.traces.trace import Fields
from evalbot.traces.values import as_object, as_string, by_plain_key, first, plain, unpacked

_KINDS: dict[str, MediaKind] = {
    **dict.fromkeys(("image", "imageurl", "imagefile", "computerscreenshot"), "image"),
    **dict.fromkeys(("audio", "audiourl"), "audio"),
    **dict.fromkeys(("video", "videourl"), "video"),
    **dict.fromkeys(("file", "document", "documenturl", "blob", "uri", "media", "binary"), "file"),
    **dict.fromkeys(("inlinedata", "filedata", "imagedata", "fileurl"), "file"),
}
# Each of those names, and each key of `attachments`, has one of these words near its end.
_WORDS = "image audio video file document blob uri media binary screenshot inline attachments"
# One pattern for each word is several times quicker than one for them all.
_SIEVE = [re.compile(rf"{word}[\w-]{{0,8}}\\*\"") for word in _WORDS.split()]
_MEDIA_TYPE = ("mimetype", "mediatype", "contenttype")
# The keys that lead to the bytes or the address, at any depth.
_HOLDERS = (
    *("imageurl", "audiourl", "videourl", "fileurl", "inputaudio", "inlinedata", "filedata", "imagefile"),
    *("source", "image", "audio", "video", "document", "file", "s3location"),
    *("url", "uri", "fileuri", "data", "base64", "bytes", "content", "fileid"),
)
# A part with any other key is somebody's own data, such as a search result with its caption.
_PART_KEYS = frozenset(
    {"type", "kind", "blocktype", "id", "modality", "format", "detail", "filename", "name", "sourcetype"}
    | {"cachecontrol", "citations", "provideroptions", "providermetadata", "vendormetadata", "identifier"}
    | {"forcedownload", "videometadata", "mediaresolution", "thoughtsignature", "annotations", "internal"}
    | {"metadata", "extras", "title", "context", *_MEDIA_TYPE, *_HOLDERS}
)
_DATA_URI = re.compile(r"data:([\w.+-]+/[\w.+-]+)(?:;[\w=.+-]+)*;base64,[\w+/=\s-]+\Z", re.ASCII)
_ADDRESS = re.compile(r"[a-z][a-z0-9+.-]*://", re.IGNORECASE)
_BASE64 = re.compile(r"[\w+/\s-]+={0,2}\s*", re.ASCII)
_SIGNATURES = {"iVBORw0KGgo": "image/png", "/9j/": "image/jpeg", "R0lGOD": "image/gif", "UklGR": "image/webp"}
_URL_SAFE = str.maketrans("-_", "+/", " \r\n")


def media_of(part: Any) -> Media | None:
    """None unless `part` is an attachment. A tool's own data may have `type: file` too, so it takes more."""
    if isinstance(part, str):
        found = _DATA_URI.match(part)
        return Media(_kind_of(found[1]) or "file", part, part) if found else None
    fields = by_plain_key(part)
    label = first(fields, "type", "kind", "blocktype")
    name = plain(as_string(label)).removeprefix("input").removeprefix("output")
    if label is None:
        # Gemini and Bedrock name a part by its one key.
        name = next((key for key in fields if key in _KINDS and isinstance(fields[key], dict)), "")
    if name not in _KINDS or not fields.keys() <= _PART_KEYS:
        return None
    found_in, key, content = _innermost(fields)
    if found_in.get("type") in ("text", "content"):
        return None  # A document in plain text.
    media_type = _media_type(found_in, _KINDS[name])
    if _DATA_URI.match(content):
        media_type, url = content[5:].partition(";")[0], content
    elif key == "url" and "url" in fields and name in ("file", "document") and not media_type:
        return None  # An entry in a list of files.
    elif _ADDRESS.match(content):
        url = content
    elif key not in ("fileid", "url", "uri") and _is_base64(content, media_type):
        signed = next((kind for start, kind in _SIGNATURES.items() if content.startswith(start)), "")
        media_type = media_type or signed or "application/octet-stream"
        url = f"data:{media_type};base64,{content.translate(_URL_SAFE)}"
    elif key == "content" and " " in content:
        return None  # A document's own text.
    elif media_type or key not in ("", "content", "data", "source", "file", "document"):
        url = ""
    else:
        return None
    if label is None and not media_type and name not in ("inlinedata", "filedata", "imageurl"):
        return None
    kind = _kind_of(media_type) or _kind_of(as_string(fields.get("modality"))) or _KINDS[name]
    return Media(kind, url, part)


def may_hold_media(value: Any) -> bool:
    """False only where `replace_media` would find nothing. It is many times quicker."""
    text = value if isinstance(value, str) else json.dumps(value, default=str)
    if ";" not in text and '"' not in text:
        return False
    text = text.lower()
    return ";base64," in text or ('"' in text and any(pattern.search(text) for pattern in _SIEVE))


def replace_media(value: Any, mark: Callable[[Media], str]) -> Any:
    """`value` with the text `mark(media)` in place of each attachment, in order and at any depth.

    A value that has none is returned itself, so that `is` tells.
    """
    if isinstance(value, str):
        if value.startswith("data:") and (media := media_of(value)):
            return mark(media)
        inner = unpacked(value) if value.lstrip()[:1] in ("[", "{") and may_hold_media(value) else value
        replaced = inner if isinstance(inner, str) else replace_media(inner, mark)
        return value if replaced is inner else replaced
    if isinstance(value, list):
        items = [replace_media(item, mark) for item in value]
        return value if all(map(is_, items, value)) else items
    if not isinstance(value, dict):
        return value
    if "role" not in value and (media := media_of(value)):
        return mark(media)
    fields = {}
    for key, item in value.items():
        attached = attachments(key, item) if "role" in value else []
        fields[key] = [*map(mark, attached)] or replace_media(item, mark)
    return value if all(map(is_, fields.values(), value.values())) else fields


def attachments(key: str, value: Any) -> list[Media]:
    """What Ollama, Vercel and OpenAI's spoken replies attach beside a message's content."""
    if key == "images" and isinstance(value, list):
        parts = [{"type": "image", "image": item} if isinstance(item, str) else item for item in value]
    elif key in ("experimental_attachments", "attachments") and isinstance(value, list):
        parts = [{"type": "file"} | as_object(item) for item in value]
    elif key == "audio" and isinstance(value, dict):
        parts = [{"type": "audio", "audio": value}]
    else:
        return []
    found = [media for part in parts if (media := media_of(part))]
    return found if len(found) == len(parts) else []


def _innermost(fields: Fields) -> tuple[Fields, str, str]:
    """All that the levels of a part say of it, and the key and the text at the last level."""
    key = next((key for key in _HOLDERS if key in fields), "")
    if isinstance(fields.get(key), dict):
        inner, inner_key, content = _innermost(by_plain_key(fields[key]))
        return fields | inner, inner_key or key, content
    return fields, key, fields[key] if isinstance(fields.get(key), str) else ""


def _media_type(fields: Fields, kind: MediaKind) -> str:
    if given := first(fields, *_MEDIA_TYPE):
        return as_string(given)
    if not isinstance(suffix := fields.get("format"), str):
        return ""
    return f"{kind}/{suffix}" if kind != "file" else mimetypes.types_map.get(f".{suffix}", "text/plain")


def _is_base64(content: str, media_type: str) -> bool:
    is_told = bool(media_type) or content.startswith(tuple(_SIGNATURES))
    return (is_told or (len(content) > 100 and " " not in content)) and bool(_BASE64.fullmatch(content))


def _kind_of(media_type: str) -> MediaKind | None:
    family = media_type.partition("/")[0]
    return _KINDS[family] if family in ("image", "audio", "video") else None
