"""A stream in pieces, so that memory does not grow with the file."""

import gzip
import io
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, cast

from evalbot.core.errors import InputError
from evalbot.files.limits import MEGABYTE, check_file_size, check_trace_size
from evalbot.files.text import decode

GZIP_SIGNATURE = b"\x1f\x8b"
# The first block is larger, since a table's layout and the encoding are told from it.
_FIRST_BLOCK, _BLOCK = MEGABYTE, MEGABYTE // 4
_FIRST_LINE_END = re.compile(r"\n|\r(?=[^\r\n])")
# Ends a whole character in every supported encoding: an ASCII byte, outside a surrogate pair.
_WHOLE_CHARACTER = re.compile(rb"[^\xd8-\xdb][\x00-\x7f]")


def byte_blocks(stream: BinaryIO, name: str, *, unlimited: bool = False) -> Iterator[bytes]:
    """The content, gunzipped where it is gzip. No block ends inside a character."""
    # Standard input cannot seek, so the first bytes are only peeked at.
    buffered = io.BufferedReader(cast(io.RawIOBase, stream))
    source = gzip.GzipFile(fileobj=buffered) if buffered.peek().startswith(GZIP_SIGNATURE) else buffered
    size = 0
    try:
        while block := bytearray(source.read(_BLOCK if size else _FIRST_BLOCK)):
            while len(block) < 2 * MEGABYTE and not _WHOLE_CHARACTER.match(block[-2:]):
                if not (more := source.read(2)):
                    break
                block += more
            size += len(block)
            if not unlimited:
                check_file_size(size, name)
            yield bytes(block)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        cause = f"The gzip data is damaged or cut off ({error})."
        raise InputError(cause, fix="Copy or export the file again.", file=name) from None
    finally:
        with suppress(ValueError):
            buffered.detach()  # The stream is the caller's to close, who may have done so already.


def read_text(path: Path) -> str:
    """A whole file, within the limit on its size."""
    with path.open("rb") as stream:
        return decode(b"".join(byte_blocks(stream, str(path))), str(path))


def line_end(head: str) -> str:
    """LF, which CRLF also ends in, or the lone CR of Excel's Macintosh format."""
    found = _FIRST_LINE_END.search(head)
    return found[0] if found else "\n"


def lines(blocks: Iterable[str], end: str, name: str) -> Iterator[str]:
    """Lines without `end`. Unlike `str.splitlines`, this leaves U+2028 inside its line."""
    rest, count = "", 0
    for block in blocks:
        # On lines as long as traces, `find` is twice as fast as `split`.
        start, stop = 0, block.find(end)
        check_trace_size(len(rest) + (len(block) if stop < 0 else stop), name, count + 1)
        while stop >= 0:
            yield rest + block[start:stop]
            rest, start, count = "", stop + 1, count + 1
            stop = block.find(end, start)
        rest += block[start:]
    if rest:
        yield rest
