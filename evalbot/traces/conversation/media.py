"""Images, audio, video and files, as each provider attaches them."""

import json
import mimetypes
import re
from collections.abc import Callable, Iterable
from operator import is_
from typing import Any, NamedTuple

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
_WORD_PATTERNS = [re.compile(rf"{word}[\w-]{{0,8}}\\*\"") for word in _WORDS.split()]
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


class _Content(NamedTuple):
    """What a part holds at its last level."""

    fields: Fields
    """The keys of all the levels together."""
    key: str
    text: str
    """The bytes in Base64, an address or a reference."""


def media_of(part: Any) -> Media | None:
    """The attachment that `part` is, or None. A tool's own data may have `type: file` too."""
    if isinstance(part, str):
        found = _DATA_URI.match(part)
        if not found:
            return None
        return Media(_kind_of(found[1]) or "file", part, part)
    fields = by_plain_key(part)
    label = first(fields, "type", "kind", "blocktype")
    name = plain(as_string(label)).removeprefix("input").removeprefix("output")
    if label is None:
        # Gemini and Bedrock name a part by its one key.
        name = next((key for key in fields if key in _KINDS and isinstance(fields[key], dict)), "")
    if name not in _KINDS or not fields.keys() <= _PART_KEYS:
        return None
    content = _innermost(fields)
    media_type = _media_type(content, _KINDS[name])
    is_plain_text_document = content.fields.get("type") in ("text", "content")
    is_link = content.key == "url" and "url" in fields
    is_entry_in_file_list = is_link and name in ("file", "document") and not media_type
    if is_plain_text_document or is_entry_in_file_list:
        return None
    is_embedded = content.key not in ("fileid", "url", "uri") and _is_base64(content.text, media_type)
    if _DATA_URI.match(content.text) or _ADDRESS.match(content.text):
        url = content.text
    elif is_embedded:
        media_type = media_type or _media_type_of_bytes(content.text)
        url = f"data:{media_type};base64,{content.text.translate(_URL_SAFE)}"
    elif _is_reference(content, media_type):
        url = ""
    else:
        return None
    if label is None and not media_type and name not in ("inlinedata", "filedata", "imageurl"):
        return None
    kind = _kind_of(media_type) or _kind_of(as_string(fields.get("modality"))) or _KINDS[name]
    return Media(kind, url, part)


def _is_reference(content: _Content, media_type: str) -> bool:
    """Whether a part with neither bytes nor an address names a file that is stored elsewhere."""
    if content.key == "content" and " " in content.text:
        return False  # A document's own text.
    return bool(media_type) or content.key not in ("", "content", "data", "source", "file", "document")


def may_hold_media(value: Any) -> bool:
    """A quick test, which is False only where `replace_media` would find nothing."""
    text = value if isinstance(value, str) else json.dumps(value, default=str)
    if ";" not in text and '"' not in text:
        return False
    text = text.lower()
    return ";base64," in text or ('"' in text and any(pattern.search(text) for pattern in _WORD_PATTERNS))


def replace_media(value: Any, mark: Callable[[Media], str]) -> Any:
    """`value` with the text `mark(media)` in place of each attachment, in order and at any depth.

    A value that has none is returned itself, so that `is` tells.
    """
    if isinstance(value, str):
        return _replace_in_text(value, mark)
    if isinstance(value, dict):
        return _replace_in_object(value, mark)
    if isinstance(value, list):
        items = [replace_media(item, mark) for item in value]
        if not _are_identical(items, value):
            return items
    return value


def _replace_in_text(text: str, mark: Callable[[Media], str]) -> Any:
    media = text.startswith("data:") and media_of(text)
    if media:
        return mark(media)
    if text.lstrip()[:1] not in ("[", "{") or not may_hold_media(text):
        return text
    inner = unpacked(text)
    if isinstance(inner, str):
        return text
    replaced = replace_media(inner, mark)
    return text if replaced is inner else replaced


def _replace_in_object(fields: Fields, mark: Callable[[Media], str]) -> Any:
    is_message = "role" in fields
    media = not is_message and media_of(fields)
    if media:
        return mark(media)
    replaced = {}
    for key, item in fields.items():
        attached = is_message and attachments(key, item)
        if attached:
            replaced[key] = [mark(each) for each in attached]
        else:
            replaced[key] = replace_media(item, mark)
    return fields if _are_identical(replaced.values(), fields.values()) else replaced


def _are_identical(some: Iterable[Any], others: Iterable[Any]) -> bool:
    return all(map(is_, some, others))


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
    found = []
    for part in parts:
        media = media_of(part)
        if media is None:
            return []
        found.append(media)
    return found


def _innermost(fields: Fields) -> _Content:
    key = next((key for key in _HOLDERS if key in fields), "")
    value = fields.get(key)
    if isinstance(value, dict):
        inner = _innermost(by_plain_key(value))
        return _Content(fields | inner.fields, inner.key or key, inner.text)
    if isinstance(value, str):
        return _Content(fields, key, value)
    return _Content(fields, key, "")


def _media_type(content: _Content, kind: MediaKind) -> str:
    """The type that the part states, such as `image/png`. Blank if it states none."""
    if _DATA_URI.match(content.text):
        return content.text.removeprefix("data:").partition(";")[0]
    given = first(content.fields, *_MEDIA_TYPE)
    if given:
        return as_string(given)
    suffix = content.fields.get("format")
    if not isinstance(suffix, str):
        return ""
    if kind == "file":
        return mimetypes.types_map.get(f".{suffix}", "text/plain")
    return f"{kind}/{suffix}"


def _media_type_of_bytes(encoded: str) -> str:
    for signature, media_type in _SIGNATURES.items():
        if encoded.startswith(signature):
            return media_type
    return "application/octet-stream"


def _is_base64(content: str, media_type: str) -> bool:
    has_known_type = bool(media_type) or content.startswith(tuple(_SIGNATURES))
    is_one_long_word = len(content) > 100 and " " not in content
    return (has_known_type or is_one_long_word) and bool(_BASE64.fullmatch(content))


def _kind_of(media_type: str) -> MediaKind | None:
    family = media_type.partition("/")[0]
    return _KINDS[family] if family in ("image", "audio", "video") else None
