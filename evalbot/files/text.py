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

# Nearly any bytes are valid Windows-1252, so a file is read as that only where it holds none of these.
_NOT_WINDOWS_1252 = r"""(?x)
      [ÂÃâ] {tail}                                      # UTF-8's accents and punctuation, as in `Ã©`
    | [Ä-ß] (?!{closing}) {tail}                        # its other characters, but not `ß“` or `é…”`
    | [à-ô] (?!{closing}{{2}}) {tail}{{2}}
    | (?: ([À-ÿ]) (?!\1) ){{5}}                          # a word in another script, as in `Ïðèâåò`
    | [À-ÖØ-ÞŠŒŽ³¹¿] (?<=[A-Za-z][a-z].) (?:[a-z]|(?<=Ž)) # another code page's letter, as in `itÕs`
    """.format(
    tail=f"[{bytes(range(0x80, 0xC0)).decode('cp1252', 'ignore')}]",
    closing="[…‘’“”–—™®«»\xa0]",
)


def decode(data: bytes, name: str) -> str:
    """The text, with LF line ends and no byte-order mark."""
    return "".join(text_blocks([data], name)).replace("\r\n", "\n")


def encoding_of(data: bytes, name: str) -> str:
    """The first of UTF-8, UTF-16 and Windows-1252 in which the data is valid."""
    from charset_normalizer import from_bytes

    # With no sample to score, validity alone decides. Scoring would take messy UTF-8, which traces are
    # full of, for Windows-1252.
    match = from_bytes(
        data, steps=1, chunk_size=0, cp_isolation=["utf_8", "utf_16", "cp1252"], preemptive_behaviour=False
    ).best()
    if match is None:
        cause = "The file is not text in UTF-8, UTF-16 or Windows-1252."
        raise InputError(cause, fix="Save it as UTF-8.", file=name)
    return match.encoding


def text_blocks(blocks: Iterable[bytes], name: str) -> Iterator[str]:
    """The blocks as text, with no byte-order mark. Line ends stay as they are."""
    encoding = "ascii"
    decoder = codecs.getincrementaldecoder(encoding)()
    line = 1
    try:
        for block in blocks:
            if line == 1:
                refuse_lfs_pointer(block, name)
            # ASCII fits every encoding, so the first other block decides.
            if encoding == "ascii" and not block.isascii():
                encoding = encoding_of(block, name)
                decoder = codecs.getincrementaldecoder(encoding)()
                text = decoder.decode(block).removeprefix("\ufeff")
            else:
                text = decoder.decode(block)
            if encoding == "cp1252":
                _refuse_garbled(text, name, line)
            line += text.count("\n") if encoding == "utf_16" else _count_lines(block)
            yield text
        decoder.decode(b"", final=True)
    except UnicodeDecodeError as error:
        line += error.object.count(b"\n", 0, error.start)
        cause = f"The file starts as {error.encoding}, but this line is in another encoding or cut off."
        raise InputError(cause, fix="Save all of it as UTF-8.", file=name, line=line) from None


def _count_lines(data: bytes) -> int:
    """The number of line feeds. This is several times as fast as `count`, which looks at each byte."""
    return len(data) - len(data.replace(b"\n", b""))


def _refuse_garbled(text: str, name: str, first_line: int) -> None:
    """Raises InputError where text that was read as Windows-1252 was not written in it."""
    garbled = re.search(_NOT_WINDOWS_1252, text)
    if garbled is None:
        return
    line = first_line + text.count("\n", 0, garbled.start())
    cause = "The file is neither all UTF-8 nor all Windows-1252, so this line would be misread."
    fix = "Open it in an editor, retype any character that shows as \ufffd, and save it as UTF-8."
    raise InputError(cause, fix=fix, file=name, line=line)


def refuse_lfs_pointer(data: bytes, name: str) -> None:
    if data.startswith(_LFS_POINTER):
        fix = "Run `git lfs pull`, or set `lfs: true` on actions/checkout."
        raise InputError("This is a Git LFS pointer, not the file itself.", fix=fix, file=name)


def refuse_conflict_markers(text: str, name: str) -> None:
    """Raises InputError for a merge conflict in plain text. Row readers check only where a row starts."""
    start = "<<<<<<<" in text and _CONFLICT_START.search(text)
    if start and _CONFLICT_END.search(text, start.end()):
        line = text.count("\n", 0, start.start()) + 1
        refuse_stray_line(start[0], name, line)


def refuse_stray_line(text: str, name: str, line: int) -> None:
    """Raises InputError if git, or a paste from a chat, left `text` where a row should start."""
    if _CONFLICT_MARKER.match(text):
        fix = "Resolve the conflict and delete the markers."
        raise InputError("The file holds merge-conflict markers.", fix=fix, file=name, line=line)
    if _CODE_FENCE.match(text):
        cause = "This line is a Markdown code fence, not a row."
        raise InputError(cause, fix="Delete it and its partner.", file=name, line=line)


def not_text(name: str) -> InputError:
    """The error for a file that holds NUL bytes."""
    cause = "The file holds NUL bytes: it is binary, or UTF-16 without a byte-order mark."
    return InputError(cause, fix="Save it as UTF-8.", file=name)
