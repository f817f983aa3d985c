"""Bytes as text."""

import codecs
import re
from collections.abc import Iterable, Iterator

from evalbot.core.errors import InputError

_LFS_POINTER = b"version https://git-lfs.github.com/spec/"
_CONFLICT_MARKER = re.compile(r"(?:<{7}|>{7})(?: |\r?$)|={7}\r?$", re.MULTILINE)
_CODE_FENCE = re.compile(r"```\w*\r?$", re.MULTILINE)
_CONFLICT_START = re.compile(r"^<{7}(?: |$)", re.MULTILINE)
_CONFLICT_END = re.compile(r"^>{7}(?: |$)", re.MULTILINE)


def decode(data: bytes, name: str) -> str:
    """The text, with LF line ends and no byte-order mark."""
    return "".join(text_blocks([data], name)).replace("\r\n", "\n")


def encoding_of(data: bytes, name: str) -> str:
    from charset_normalizer import from_bytes

    # With no sample to score, validity alone decides and UTF-8 comes first. Scoring would
    # take messy UTF-8, which traces are full of, for Windows-1252.
    match = from_bytes(
        data, steps=1, chunk_size=0, cp_isolation=["utf_8", "utf_16", "cp1252"], preemptive_behaviour=False
    ).best()
    if match is None:
        cause = "The file is not text in UTF-8, UTF-16 or Windows-1252."
        raise InputError(cause, fix="Save it as UTF-8.", file=name)
    return match.encoding


def text_blocks(blocks: Iterable[bytes], name: str) -> Iterator[str]:
    """Line ends stay as they are. ASCII fits several encodings, so the first other block decides."""
    encoding, decoder, line = "ascii", codecs.getincrementaldecoder("ascii")(), 1
    try:
        for block in blocks:
            if line == 1:
                refuse_lfs_pointer(block, name)
            if decides := encoding == "ascii" and not block.isascii():
                encoding = encoding_of(block, name)
                decoder = codecs.getincrementaldecoder(encoding)()
            if encoding == "cp1252":
                _refuse_garbled(block, name, line)
            text = decoder.decode(block)
            line += text.count("\n") if encoding == "utf_16" else _count_lines(block)
            yield text.removeprefix("\ufeff") if decides else text
        decoder.decode(b"", final=True)
    except UnicodeDecodeError as error:
        line += error.object.count(b"\n", 0, error.start)
        cause = f"The file starts as {error.encoding}, but this line is in another encoding or cut off."
        raise InputError(cause, fix="Save all of it as UTF-8.", file=name, line=line) from None


def _count_lines(data: bytes) -> int:
    """Several times as fast as `count`, which looks at each byte in turn."""
    return len(data) - len(data.replace(b"\n", b""))


def _refuse_garbled(data: bytes, name: str, line: int) -> None:
    """For data that starts on `line`, and reads as Windows-1252, as UTF-8 with one stray byte does too."""
    from ftfy.badness import is_bad

    if not data.decode(errors="ignore").isascii() and is_bad(data.decode("cp1252", "replace")):
        # A block with no stray byte of its own is named by its first line.
        before, stray, _ = data.decode(errors="replace").partition("\ufffd")
        line += before.count("\n") if stray else 0
        cause = "The file mixes UTF-8 with another encoding, so its accents cannot be read."
        fix = "Open it as UTF-8, retype each character that shows as \ufffd, and save it as UTF-8."
        raise InputError(cause, fix=fix, file=name, line=line)


def refuse_lfs_pointer(data: bytes, name: str) -> None:
    if data.startswith(_LFS_POINTER):
        fix = "Run `git lfs pull`, or set `lfs: true` on actions/checkout."
        raise InputError("This is a Git LFS pointer, not the file itself.", fix=fix, file=name)


def refuse_conflict_markers(text: str, name: str) -> None:
    """For text with no quoting of its own. The row readers check only where a row starts."""
    if (start := _CONFLICT_START.search(text)) and _CONFLICT_END.search(text, start.end()):
        refuse_stray_line(start[0], name, text.count("\n", 0, start.start()) + 1)


def refuse_stray_line(text: str, name: str, line: int) -> None:
    """For text where a row should start: names what git, or a paste from a chat, left there."""
    if _CONFLICT_MARKER.match(text):
        fix = "Resolve the conflict and delete the markers."
        raise InputError("The file holds merge-conflict markers.", fix=fix, file=name, line=line)
    if _CODE_FENCE.match(text):
        cause = "This line is a Markdown code fence, not a row."
        raise InputError(cause, fix="Delete it and its partner.", file=name, line=line)


def not_text(name: str) -> InputError:
    cause = "The file holds NUL bytes: it is binary, or UTF-16 without a byte-order mark."
    return InputError(cause, fix="Save it as UTF-8.", file=name)
