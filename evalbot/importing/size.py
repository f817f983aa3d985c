"""Refuses an import whose output would pass the limit on a file's size, long before all of it is read."""

import os
from typing import BinaryIO

from evalbot.files.formats import FORMATS, suffix_of
from evalbot.files.limits import MEGABYTE, check_new_file_size
from evalbot.importing.incoming import Incoming

_READ_FROM_START_TO_END = ("jsonl", "json", "csv", "tsv")
_TRACES_BETWEEN_CHECKS = 100
# Less of a file says too little about the rest.
_SMALLEST_SAMPLE = 4 * MEGABYTE


class SizeLimit:
    """Assumes that the rest of the file which is being read gives as much as its start did."""

    def __init__(self, incoming: Incoming, output: str) -> None:
        self._incoming = incoming
        self._output = output
        self._repeats_names = FORMATS[suffix_of(output)] in ("jsonl", "json")
        self._stream: BinaryIO | None = None
        self._size_before_file = 0
        self._traces = 0

    def start_file(self, name: str, stream: BinaryIO) -> None:
        self._stream = None
        if FORMATS.get(suffix_of(name)) in _READ_FROM_START_TO_END and stream.seekable():
            self._stream = stream
        self._size_before_file = self._size()

    def check(self) -> None:
        """Call it after each trace."""
        self._traces += 1
        if self._traces % _TRACES_BETWEEN_CHECKS:
            return
        size = self._size()
        stream = self._stream
        if stream and not stream.closed and stream.tell() >= _SMALLEST_SAMPLE:
            share_read = stream.tell() / os.fstat(stream.fileno()).st_size
            size = self._size_before_file + int((size - self._size_before_file) / share_read)
        check_new_file_size(size, self._output)

    def _size(self) -> int:
        if self._repeats_names:
            return self._incoming.size_of_values + self._incoming.size_of_names
        return self._incoming.size_of_values
