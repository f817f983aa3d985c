"""Images and other attachments in what an LLM judge is shown. None goes as text, and none is fetched."""

import re
from collections.abc import Callable, Collection
from typing import NamedTuple

from evalbot.core.digest import digest
from evalbot.core.verdicts import Failure
from evalbot.llm.question import Message
from evalbot.traces.conversation import Media, replace_media
from evalbot.traces.conversation.media import may_hold_media, media_of
from evalbot.traces.trace import Fields
from evalbot.traces.transcript import omits_text, with_omitted_text

# An attachment inside a text, as in Markdown or HTML. A shorter one is more likely spoken of than attached.
_IN_TEXT = r"data:(?:(?:image|audio|video)/[\w.+-]+|application/pdf);base64,[A-Za-z0-9+/]{64,}={0,2}"
_DIGITS = 6
_READABLE_ADDRESS = ("data:", "http://", "https://")
BLIND_TO_TEXT = Failure(
    "the trace holds a text part whose words are not under `text`, which the judge would be blind to; "
    "rename that key, or convert the trace with `evalbot import`"
)


class Presentation(NamedTuple):
    """A trace as the model is sent it."""

    message: Message
    attachments: str = ""
    """How each kind of attachment is treated."""
    blind: Failure | None = None
    """Why it must not be sent: the judge would not see one of its attachments."""


def has_attachments(shown: Fields) -> bool:
    """Whether the fields hold any. This is a quick look, and a rubric may still leave them out."""
    for value in shown.values():
        if not may_hold_media(value):
            continue
        if _has_base64(value) or replace_media(value, lambda _: "") is not value:
            return True
    return False


def present(shown: Fields, write: Callable[[Fields], str], leave_out: Collection[str]) -> Presentation:
    """The message that shows these fields, with its images in their places. `write` lays out its text."""
    if not has_attachments(shown):
        return Presentation(Message("user", write(shown)))
    marks = _Marks(shown)
    text = ""
    images: list[tuple[int, str]] = []
    treatments = set()
    blind = None
    for piece in marks.split(_marked_text(shown, write, marks)):
        media = marks.media.get(piece)
        if media is None:
            text += piece
        elif media.kind in leave_out:
            treatments.add(f"{media.kind} left out")
            text += f"[{media.kind}]"
        elif media.kind == "image" and media.url.lower().startswith(_READABLE_ADDRESS):
            treatments.add(f"{media.kind} sent")
            images.append((len(text), media.url))
        else:
            treatments.add(f"{media.kind} unreadable")
            text += f"[{media.kind}]"
            blind = blind or _blind_to(media)
    return Presentation(Message("user", text, tuple(images)), ", ".join(sorted(treatments)), blind)


def loses_text(shown: Fields, write: Callable[[Fields], str]) -> bool:
    """Whether the layout omits a part's words. A rubric may read them in its own way, or not place them."""
    if not any(map(omits_text, shown.values())):
        return False
    restored = {}
    omitted: list[str] = []
    for path, value in shown.items():
        restored[path], texts = with_omitted_text(value)
        omitted += texts
    sent = write(shown)
    whole = write(restored)
    return any(whole.count(text) > sent.count(text) for text in omitted)


class _Marks:
    """Numbers that stand in for attachments while a rubric lays out the text."""

    def __init__(self, shown: Fields) -> None:
        self.media: dict[str, Media] = {}
        # No trace can hold its own digest, and a rubric's filters leave digits alone.
        self._prefix = int(digest(shown), 16)

    def add(self, media: Media) -> str:
        mark = f"{self._prefix}{len(self.media):0{_DIGITS}}"
        self.media[mark] = media
        return mark

    def add_embedded(self, address: re.Match[str]) -> str:
        """The mark for a `data:` address in a text, or the address itself if it is no attachment."""
        media = media_of(address[0])
        if media is None:
            return address[0]
        return self.add(media)

    def split(self, text: str) -> list[str]:
        """The text in pieces, of which each mark is one."""
        return re.split(f"({self._prefix}[0-9]{{{_DIGITS}}})", text)


def _marked_text(shown: Fields, write: Callable[[Fields], str], marks: _Marks) -> str:
    """The text with one mark in place of each attachment that it would hold."""
    plain = write(shown)
    text = write({path: replace_media(value, marks.add) for path, value in shown.items()})
    # A rubric that reads inside a part, as in `part.source.data`, finds no mark there.
    lost = [mark for mark, media in marks.media.items() if mark not in text and _is_in(media, plain)]
    text = "\n".join([text, *lost])
    if not any(mark in text for mark in marks.media):
        text = plain
    text = re.sub(_IN_TEXT, marks.add_embedded, text)
    for mark, media in marks.media.items():
        # A rubric's loop must not multiply an image.
        before, first, after = text.partition(mark)
        text = before + first + after.replace(mark, f"[the same {media.kind}]")
    return text


def _is_in(media: Media, text: str) -> bool:
    """Whether the text holds the attachment's address, or the start of its data."""
    content = media.url
    if media.is_embedded:
        content = media.url.partition(",")[2][:40]
    return bool(content) and content in text


def _has_base64(value: object) -> bool:
    if isinstance(value, str):
        return ";base64," in value
    if isinstance(value, dict):
        return any(map(_has_base64, value.values()))
    return isinstance(value, list) and any(map(_has_base64, value))


def _blind_to(media: Media) -> Failure:
    what = {"image": "an image that is only a reference", "file": "a file"}.get(media.kind, media.kind)
    return Failure(
        f"the trace holds {what}, which the judge would be blind to; "
        f"set `leave_out: [{media.kind}]` to judge without it"
    )
