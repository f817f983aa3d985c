"""Traces from any supported source, recognised by their shape."""

import io
import sqlite3
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import closing, nullcontext
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import BinaryIO

from evalbot.core.errors import InputError
from evalbot.files.formats import STANDARD_INPUT, Format, suffix_of
from evalbot.files.rows import read_rows
from evalbot.traces.importers import atif, evals, exchanges, platforms, rows, spans
from evalbot.traces.importers.paths import INSPECT_ARCHIVE, expand, pair_up
from evalbot.traces.importers.source import PLAIN_ROWS, Found, Skipped, SourceTrace
from evalbot.traces.importers.steps import Runs, Step
from evalbot.traces.importers.stitching import stitch
from evalbot.traces.trace import CONTENT_FIELDS, Fields

# Each reader gives nothing for a row that is not its own. Its module's `KEYS` holds a key of each that is.
_READERS: tuple[Callable[[SourceTrace], Iterator[Found | Step]], ...] = (
    *(evals.tau_bench, evals.inspect_log, evals.promptfoo, atif.traces),
    *(platforms.langsmith, platforms.braintrust, spans.steps_in, platforms.langfuse),
)
_READER_KEYS = evals.KEYS | atif.KEYS | platforms.KEYS | spans.KEYS
_KEYS = _READER_KEYS | exchanges.KEYS | rows.KEYS
# Where envelopes hold their text. A config that names one of these judges such rows as they are.
_TEXT_KEYS = {"inputs", "outputs", "request", "response", "vars", "gradingResult", "contents", "trajectory"}


def stream_traces(
    paths: Sequence[str],
    columns: Collection[str] = (),
    on_skip: Callable[[Skipped], None] = lambda skipped: None,
    *,
    convert: bool = True,
    to_store: bool = False,
) -> Iterator[SourceTrace]:
    """Traces from files, folders, globs and `-`. Rows in no known format pass through unchanged.

    So does a field that `columns` names, since a judge was measured on its shape, unless the traces
    are read `to_store`. Traces that are put together from several rows come last.
    """
    files = expand(paths, on_skip)
    unconverted = chain.from_iterable(_rows(file, columns) for file in files)
    kept = () if to_store else {*CONTENT_FIELDS, *(column.partition(".")[0] for column in columns)}
    groups = (_group_rows(group, columns, kept) for group in pair_up(files))
    yield from _traces(_converted(groups, kept) if convert else unconverted, on_skip)


def traces_in_json(
    data: bytes,
    name: str,
    columns: Collection[str] = (),
    on_skip: Callable[[Skipped], None] = lambda skipped: None,
) -> list[SourceTrace]:
    """The traces in a JSON document or in JSON lines that are in memory, such as a product's output.

    They are read as `stream_traces` reads a file. `name` is what messages call the data.
    Anything but JSON objects raises `InputError`.
    """
    kept = {*CONTENT_FIELDS, *(column.partition(".")[0] for column in columns)}
    found = _unwrapped(_stream_rows(io.BytesIO(data), name, columns, "json"), kept)
    return list(_traces(_converted([found], kept), on_skip))


def _traces(results: Iterable[Found], on_skip: Callable[[Skipped], None]) -> Iterator[SourceTrace]:
    for found in results:
        if isinstance(found, Skipped):
            on_skip(found)
        else:
            yield found


def _group_rows(group: tuple[str, ...], columns: Collection[str], kept: Collection[str]) -> Iterator[Found]:
    if len(group) > 1:
        return _alternating(group, columns)
    return _unwrapped(_rows(group[0], columns), kept)


def contents(row: SourceTrace) -> Iterator[Found | Step] | None:
    """The traces or the steps that a row holds, by the first reader that knows it, if one does."""
    for read in () if _READER_KEYS.isdisjoint(row.fields) else _READERS:
        if found := next(rest := read(row), None):
            return chain([found], rest)
    return None


def _converted(groups: Iterable[Iterator[Found]], kept: Collection[str]) -> Iterator[Found]:
    read_by_judges = _TEXT_KEYS.intersection(kept)
    # The empty name is a private temporary file, which SQLite itself removes.
    with closing(sqlite3.connect("", check_same_thread=False)) as database:
        runs, pairs = Runs(database), exchanges.Exchanges(database, kept)
        for group in groups:
            messages: list[SourceTrace] = []
            for row in group:
                if (
                    isinstance(row, SourceTrace)
                    and "output" in row.fields
                    and _READER_KEYS.isdisjoint(row.fields)
                ):
                    row = rows.with_stated_error(row)
                if isinstance(row, Skipped) or row.format != PLAIN_ROWS:
                    yield row
                elif _is_plain(row.fields) and not pairs.waiting:
                    yield row if "output" in kept else rows.converted(row, kept)
                elif not read_by_judges.isdisjoint(row.fields):
                    yield rows.converted(row, kept)
                elif held := contents(row):
                    yield from runs.keep_steps(held, row)
                elif rows.is_message(row.fields, kept) and not exchanges.response_format(row.fields):
                    messages.append(row)
                else:
                    yield from pairs.add(row)
            yield from pairs.release()
            yield from rows.conversations(messages, kept)
        yield from pairs.finish()
        for steps, place in runs:
            yield stitch(steps, place)


def _is_plain(fields: Fields) -> bool:
    """The one test that most rows get. An `input` with no words in `output` may still be a request."""
    is_answered = isinstance(fields["output"], str) if "output" in fields else "input" not in fields
    return is_answered and _KEYS.isdisjoint(fields)


def _unwrapped(found: Iterator[Found], kept: Collection[str]) -> Iterator[Found]:
    """A file that is one object in no known format may be a report with its traces somewhere inside."""
    head = list(islice(found, 2))
    if len(head) == 1 and isinstance(row := head[0], SourceTrace) and not _is_whole(row.fields):
        is_trace = rows.looks_like_trace(row.fields) or any(key in kept for key in row.fields if key != "id")
        if not is_trace and len(inside := rows.traces_inside(row.fields)) > 1:
            head = [SourceTrace(fields, row.file, row.line) for fields in inside]
    return chain(head, found)


def _is_whole(document: Fields) -> bool:
    """Whether a JSON document means something as it stands, and is no mere wrapper around a list."""
    return (
        not document.keys().isdisjoint(("messages", "input", "output", "resourceLogs"))
        or contents(SourceTrace(document, "", 1)) is not None
        or exchanges.is_exchange(document)
        or rows.holds_conversation(document)
    )


def _rows(file: str, columns: Collection[str]) -> Iterator[Found]:
    name = STANDARD_INPUT if file == "-" else file
    with nullcontext(sys.stdin.buffer) if file == "-" else Path(file).open("rb") as stream:
        if suffix_of(name) == INSPECT_ARCHIVE:
            yield from evals.inspect_archive(stream, name)
            return
        yield from _stream_rows(stream, name, columns)


def _stream_rows(
    stream: BinaryIO, name: str, columns: Collection[str], file_format: Format | None = None
) -> Iterator[Found]:
    row = None
    for row in read_rows(stream, name, columns, unlimited=True, is_row=_is_whole, file_format=file_format):
        yield SourceTrace(row.fields, name, row.line)
    if row is None:
        yield Skipped(name, None, "the file holds no traces")


def _alternating(pair: tuple[str, ...], columns: Collection[str]) -> Iterator[Found]:
    """Each request, and then the response at the same position in the other file."""
    by_position = False
    for both in zip_longest(*(_rows(file, columns) for file in pair)):
        by_position |= isinstance(both[1], SourceTrace) and bool(exchanges.response_format(both[1].fields))
        if by_position and None in both:
            cause = f"This file and {pair[1]} differ in length, so their rows cannot be paired."
            raise InputError(cause, fix="Give each request one response, in the same order.", file=pair[0])
        yield from filter(None, both)
