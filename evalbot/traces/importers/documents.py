"""The rows of the files that are imported. A JSON document may be one row, or wrap many.

The readers of formats load on use, since a file of plain rows needs none.
"""

import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import BinaryIO

from evalbot.core.errors import InputError
from evalbot.files.formats import STANDARD_INPUT, Format, suffix_of
from evalbot.files.rows import read_rows
from evalbot.traces.importers.paths import INSPECT_ARCHIVE, response_files
from evalbot.traces.importers.source import Found, Skipped, SourceTrace
from evalbot.traces.trace import Fields

# Given a file's name, its stream and its rows, it passes the rows on.
Watch = Callable[[str, BinaryIO, Iterator[Found]], Iterator[Found]]


@dataclass(frozen=True)
class SourceFiles:
    columns: Collection[str]
    """The names that headers and keys are matched to."""
    kept: Collection[str]
    """The fields that some judge reads as they are. Empty where the rows are read to be stored."""
    watch: Watch | None = None

    def grouped_rows(self, files: list[str]) -> Iterator[Iterator[Found]]:
        """The rows of each file. Those of a file of requests alternate with its responses."""
        partners = response_files(files)
        for file in files:
            if file in partners:
                yield self._alternating(file, partners[file])
            elif file not in partners.values():
                yield self.unwrapped(self.rows_of(file))

    def rows_of(self, file: str) -> Iterator[Found]:
        name = STANDARD_INPUT if file == "-" else file
        with nullcontext(sys.stdin.buffer) if file == "-" else Path(file).open("rb") as stream:
            if suffix_of(name) == INSPECT_ARCHIVE:
                from evalbot.traces.importers.evals import inspect_archive

                yield from inspect_archive(stream, name)
            elif self.watch:
                yield from self.watch(name, stream, self.rows_in(stream, name))
            else:
                yield from self.rows_in(stream, name)

    def rows_in(self, stream: BinaryIO, name: str, file_format: Format | None = None) -> Iterator[Found]:
        row = None
        for row in read_rows(
            stream,
            name,
            self.columns,
            unlimited=True,
            is_row=_is_whole,
            file_format=file_format,
            numbers_any_repeat=not self.kept,
        ):
            yield SourceTrace(row.fields, name, row.line)
        if row is None:
            yield Skipped(name, None, "the file holds no traces")

    def unwrapped(self, found: Iterator[Found]) -> Iterator[Found]:
        """The rows, or if they are one object in no known format, the traces somewhere inside it."""
        head = list(islice(found, 2))
        only = head[0] if len(head) == 1 else None
        if isinstance(only, SourceTrace):
            from evalbot.traces.importers.wrappers import traces_in_report

            inside = traces_in_report(only.fields, self.kept)
            if len(inside) > 1:
                return (SourceTrace(fields, only.file, only.line) for fields in inside)
        return chain(head, found)

    def _alternating(self, requests: str, responses: str) -> Iterator[Found]:
        """Each request, and then the response at the same position in the other file."""
        from evalbot.traces.importers.exchanges import response_format

        pairs_by_position = False
        for request, response in zip_longest(self.rows_of(requests), self.rows_of(responses)):
            if isinstance(response, SourceTrace) and response_format(response.fields):
                pairs_by_position = True
            if pairs_by_position and (request is None or response is None):
                cause = f"This file and {responses} differ in length, so their rows cannot be paired."
                raise InputError(
                    cause, fix="Give each request one response, in the same order.", file=requests
                )
            yield from filter(None, (request, response))


def _is_whole(document: Fields) -> bool:
    from evalbot.traces.importers.wrappers import is_whole

    return is_whole(document)
