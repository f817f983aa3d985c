"""Traces from any supported source, recognised by their shape."""

import io
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import chain

from evalbot.traces.importers import format_keys
from evalbot.traces.importers.documents import SourceFiles, Watch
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
) -> Iterator[SourceTrace]:
    """Traces from files, folders, globs and `-`. Rows in no known format pass through unchanged.

    So does a field that `columns` names, since a judge was measured on its shape. Traces that are put
    together from several rows come last.
    """
    source = SourceFiles([*columns, *mapping.columns], _kept(columns))
    files = source.grouped_rows(expand(paths, on_skip))
    return _traces(_converted(files, source.kept, mapping), on_skip)


def stream_to_store(
    paths: Sequence[str],
    columns: Collection[str],
    mapping: FieldMapping,
    *,
    convert: bool,
    watch: Watch | None,
) -> Iterator[Found]:
    """As `stream_traces`, but with every field converted, and with what is skipped among the traces."""
    skipped_files: list[Skipped] = []
    files = expand(paths, skipped_files.append)
    source = SourceFiles([*columns, *mapping.columns], (), watch)
    if convert:
        return chain(skipped_files, _converted(source.grouped_rows(files), source.kept, mapping))
    return chain(skipped_files, chain.from_iterable(map(source.rows_of, files)))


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
