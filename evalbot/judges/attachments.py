"""Images and other attachments in what an LLM judge is shown. None goes as text, and none is fetched."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass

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


@dataclass(frozen=True)
class Presentation:
    message: Message
    attachments: str = ""
    """How each kind of attachment is treated."""
    blind: Failure | None = None


def has_attachments(shown: Fields) -> bool:
    """A quick look. A rubric may still leave them out."""
    return any(
        may_hold_media(value) and (_has_base64(value) or replace_media(value, lambda _: "") is not value)
        for value in shown.values()
    )


def present(shown: Fields, write: Callable[[Fields], str], leave_out: Collection[str]) -> Presentation:
    """`write` lays fields out as text."""
    if not has_attachments(shown):
        return Presentation(Message("user", write(shown)))
    text, marks = _marked(shown, write)
    pieces: list[str] = []
    images: list[tuple[int, str]] = []
    treated, blind, length = set(), None, 0
    for piece in re.split(f"({next(iter(marks))[:-_DIGITS]}[0-9]{{{_DIGITS}}})", text) if marks else [text]:
        if media := marks.get(piece):
            is_sent = media.kind == "image" and media.url.lower().startswith(_READABLE_ADDRESS)
            is_left_out = media.kind in leave_out
            treated.add(f"{media.kind} {'left out' if is_left_out else 'sent' if is_sent else 'unreadable'}")
            piece = f"[{media.kind}]"
            if is_sent and not is_left_out:
                images.append((length, media.url))
                piece = ""
            elif not is_left_out:
                blind = blind or _blind_to(media)
        pieces.append(piece)
        length += len(piece)
    return Presentation(Message("user", "".join(pieces), tuple(images)), ", ".join(sorted(treated)), blind)


def loses_text(shown: Fields, write: Callable[[Fields], str]) -> bool:
    """Whether the layout omits a part's words. A rubric may read them in its own way, or not place them."""
    if not any(map(omits_text, shown.values())):
        return False
    mended = {path: with_omitted_text(value) for path, value in shown.items()}
    omitted = [text for _, texts in mended.values() for text in texts]
    sent, whole = write(shown), write({path: value for path, (value, _) in mended.items()})
    return any(whole.count(text) > sent.count(text) for text in omitted)


def _marked(shown: Fields, write: Callable[[Fields], str]) -> tuple[str, dict[str, Media]]:
    """The text with one mark in place of each attachment that it would hold."""
    marks: dict[str, Media] = {}
    # No trace can hold its own digest, and a rubric's filters leave digits alone.
    prefix = int(digest(shown), 16)

    def mark(media: Media) -> str:
        name = f"{prefix}{len(marks):0{_DIGITS}}"
        marks[name] = media
        return name

    plain = write(shown)
    text = write({path: replace_media(value, mark) for path, value in shown.items()})
    # A rubric that reads inside a part, as in `part.source.data`, finds no mark there.
    lost = [name for name, media in marks.items() if name not in text and _is_in(media, plain)]
    text = "\n".join([text, *lost]) if lost or any(name in text for name in marks) else plain
    text = re.sub(_IN_TEXT, lambda found: mark(media) if (media := media_of(found[0])) else found[0], text)
    for name, media in marks.items():
        # A rubric's loop must not multiply an image.
        before, first, after = text.partition(name)
        text = before + first + after.replace(name, f"[the same {media.kind}]")
    return text, marks


def _is_in(media: Media, text: str) -> bool:
    content = media.url.partition(",")[2][:40] if media.is_embedded else media.url
    return bool(content) and content in text


def _has_base64(value: object) -> bool:
    if isinstance(value, str):
        return ";base64," in value
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return any(map(_has_base64, inner))


def _blind_to(media: Media) -> Failure:
    what = {"image": "an image that is only a reference", "file": "a file"}.get(media.kind, media.kind)
    return Failure(
        f"the trace holds {what}, which the judge would be blind to; "
        f"set `leave_out: [{media.kind}]` to judge without it"
    )
