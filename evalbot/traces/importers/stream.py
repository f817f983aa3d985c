"""Traces from any supported source, recognised by their shape."""

import io
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import chain

from evalbot.traces.importers import format_keys
from evalbot.traces.importers.documents import OnOpen, SourceFiles
from evalbot.traces.importers.mapping import NO_MAPPING, FieldMapping
from evalbot.traces.importers.paths import expand
from evalbot.traces.importers.source import Found, Skipped, SourceTrace
from evalbot.traces.trace import CONTENT_FIELDS


def stream_traces(
    paths: Sequence[str],
    columns: Collection[str] = (),
    on_skip: Callable[[Skipped], None] = lambda skipped: None,
    *,
    mapping: FieldMapping = NO_MAPPING,
    convert: bool = True,
    to_store: bool = False,
    on_open: OnOpen | None = None,
) -> Iterator[SourceTrace]:
    """Traces from files, folders, globs and `-`. Rows in no known format pass through unchanged.

    So does a field that `columns` names, since a judge was measured on its shape, unless the traces
    are read `to_store`. Traces that are put together from several rows come last.
    """
    files = expand(paths, on_skip)
    kept = () if to_store else _kept(columns)
    source = SourceFiles([*columns, *mapping.columns], kept, on_open)
    if convert:
        return _traces(_converted(source.grouped_rows(files), kept, mapping), on_skip)
    return _traces(chain.from_iterable(map(source.rows_of, files)), on_skip)


def traces_in_json(
    data: bytes,
    name: str,
    columns: Collection[str] = (),
    on_skip: Callable[[Skipped], None] = lambda skipped: None,
    mapping: FieldMapping = NO_MAPPING,
) -> list[SourceTrace]:
    """The traces in a JSON document or in JSON lines that are in memory, such as a product's output.

    They are read as `stream_traces` reads a file. `name` is what messages call the data.
    Anything but JSON objects raises `InputError`.
    """
    source = SourceFiles([*columns, *mapping.columns], _kept(columns))
    found = source.unwrapped(source.rows_in(io.BytesIO(data), name, "json"))
    return list(_traces(_converted([found], source.kept, mapping), on_skip))


def _kept(columns: Collection[str]) -> set[str]:
    return {*CONTENT_FIELDS, *(column.partition(".")[0] for column in columns)}


def _traces(results: Iterable[Found], on_skip: Callable[[Skipped], None]) -> Iterator[SourceTrace]:
    for found in results:
        if isinstance(found, Skipped):
            on_skip(found)
        else:
            yield found


def _converted(
    files: Iterable[Iterator[Found]], kept: Collection[str], mapping: FieldMapping
) -> Iterator[Found]:
    """Plain rows stay as they are, so the readers of formats load only with the first other row."""
    files = iter(files)
    passes_plain_rows = "output" in kept and mapping == NO_MAPPING
    for rows in files:
        for row in rows:
            if passes_plain_rows and isinstance(row, SourceTrace) and format_keys.is_plain(row.fields):
                yield row
                continue
            from evalbot.traces.importers.converter import converted

            rest_of_file = chain([row], rows)
            yield from converted(chain([rest_of_file], files), kept, mapping)
            return
