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
_FIRST_BLOCK = MEGABYTE
_BLOCK = MEGABYTE // 4
_LARGEST_BLOCK = 2 * MEGABYTE
_FIRST_LINE_END = re.compile(r"\n|\r(?=[^\r\n])")
# Ends a whole character in every supported encoding: an ASCII byte, outside a surrogate pair.
_WHOLE_CHARACTER = re.compile(rb"[^\xd8-\xdb][\x00-\x7f]")


def byte_blocks(stream: BinaryIO, name: str, *, unlimited: bool = False) -> Iterator[bytes]:
    """The content, gunzipped where it is gzip. No block ends inside a character."""
    # Standard input cannot seek, so the first bytes are only peeked at.
    buffered = io.BufferedReader(cast(io.RawIOBase, stream))
    source: io.BufferedIOBase = buffered
    if buffered.peek().startswith(GZIP_SIGNATURE):
        source = gzip.GzipFile(fileobj=buffered)
    size = 0
    try:
        block = _read_block(source, _FIRST_BLOCK)
        while block:
            size += len(block)
            if not unlimited:
                check_file_size(size, name)
            yield block
            block = _read_block(source, _BLOCK)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        cause = f"The gzip data is damaged or cut off ({error})."
        raise InputError(cause, fix="Copy or export the file again.", file=name) from None
    finally:
        with suppress(ValueError):
            buffered.detach()  # The stream is the caller's to close, who may have done so already.


def _read_block(source: io.BufferedIOBase, size: int) -> bytes:
    """`size` bytes, and as many more as it takes to end on a whole character."""
    block = source.read(size)
    ending = bytearray(block[-2:])
    while block and len(block) + len(ending) < _LARGEST_BLOCK and not _WHOLE_CHARACTER.match(ending[-2:]):
        more = source.read(2)
        if not more:
            break
        ending += more
    return block + bytes(ending[2:])


def read_text(path: Path) -> str:
    """A whole file, within the limit on its size."""
    with path.open("rb") as stream:
        return decode(b"".join(byte_blocks(stream, str(path))), str(path))


def line_end(head: str) -> str:
    """The character that ends a file's lines: LF, also for CRLF, or the CR of Excel's Macintosh format."""
    found = _FIRST_LINE_END.search(head)
    if found is None:
        return "\n"
    return found[0]


def lines(blocks: Iterable[str], end: str, name: str) -> Iterator[str]:
    """Lines without `end`. Unlike `str.splitlines`, this leaves U+2028 inside its line."""
    rest = ""
    count = 0
    for block in blocks:
        # On lines as long as traces, `find` is twice as fast as `split`.
        start = 0
        stop = block.find(end)
        first_line_length = len(block) if stop < 0 else stop
        check_trace_size(len(rest) + first_line_length, name, count + 1)
        while stop >= 0:
            yield rest + block[start:stop]
            rest = ""
            count += 1
            start = stop + 1
            stop = block.find(end, start)
        rest += block[start:]
    if rest:
        yield rest
