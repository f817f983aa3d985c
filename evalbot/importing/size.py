"""Refuses an import whose output would pass the limit on a file's size, long before all of it is read."""

import os
from collections import deque
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from evalbot.files.formats import FORMATS, suffix_of
from evalbot.files.limits import MEGABYTE, check_new_file_size
from evalbot.importing.incoming import Incoming
from evalbot.traces.importers import SourceTrace
from evalbot.traces.importers.source import Found

_READ_FROM_START_TO_END = ("jsonl", "json", "csv", "tsv")
_ROWS_BETWEEN_CHECKS = 100
# Less of a file says too little about the rest.
_SMALLEST_SAMPLE = 4 * MEGABYTE


class _Checkpoint(NamedTuple):
    """How much of a file had been read at one of its lines."""

    line: int
    share_read: float


class SizeLimit:
    """Assumes that the rest of the file which is being read gives as much as its start did."""

    def __init__(self, incoming: Incoming, output: str) -> None:
        self._incoming = incoming
        self._output = output
        self._repeats_names = FORMATS[suffix_of(output)] in ("jsonl", "json")
        # Rows are read some way ahead of the traces that are added, so a file's own position would mislead.
        self._checkpoints: dict[str, deque[_Checkpoint]] = {}
        self._size_before: dict[str, int] = {}
        self._traces = 0

    def watch(self, name: str, stream: BinaryIO, rows: Iterator[Found]) -> Iterator[Found]:
        """The rows of a file, noting on the way how much of it has been read."""
        if FORMATS.get(suffix_of(name)) not in _READ_FROM_START_TO_END or not stream.seekable():
            yield from rows
            return
        file_size = os.fstat(stream.fileno()).st_size
        checkpoints: deque[_Checkpoint] = deque()
        self._checkpoints[name] = checkpoints
        for count, row in enumerate(rows):
            if count % _ROWS_BETWEEN_CHECKS == 0 and row.line and stream.tell() >= _SMALLEST_SAMPLE:
                checkpoints.append(_Checkpoint(row.line, stream.tell() / file_size))
            yield row
        # Traces that are put together from several rows come later, and their lines show no progress.
        checkpoints.clear()

    def check(self, added: SourceTrace) -> None:
        """Call it after each trace."""
        self._traces += 1
        if added.file not in self._size_before:
            self._size_before[added.file] = self._size()
        reached = self._latest_checkpoint(added)
        if reached:
            size_before = self._size_before[added.file]
            from_file = (self._size() - size_before) / reached.share_read
            check_new_file_size(size_before + int(from_file), self._output)
        elif self._traces % _ROWS_BETWEEN_CHECKS == 0:
            check_new_file_size(self._size(), self._output)

    def _latest_checkpoint(self, added: SourceTrace) -> _Checkpoint | None:
        """The last of those passed since the trace before. Rows that give no trace may span several."""
        checkpoints = self._checkpoints.get(added.file)
        latest = None
        while checkpoints and checkpoints[0].line <= added.line:
            latest = checkpoints.popleft()
        return latest

    def _size(self) -> int:
        if self._repeats_names:
            return self._incoming.size_of_values + self._incoming.size_of_names
        return self._incoming.size_of_values
