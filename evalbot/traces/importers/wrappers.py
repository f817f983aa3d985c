"""Tells a JSON document that is one trace from one that only wraps traces."""

from collections.abc import Collection

from evalbot.traces.importers import exchanges, formats, rows
from evalbot.traces.importers.source import SourceTrace
from evalbot.traces.importers.source_texts import texts_in
from evalbot.traces.trace import Fields
from evalbot.traces.values import objects


def traces_in_report(document: Fields, kept: Collection[str]) -> list[Fields]:
    """The traces somewhere inside a document in no known format. Empty if a judge reads its fields."""
    is_read_as_it_is = any(key in kept for key in document if key != "id")
    if is_read_as_it_is or _is_known(document) or rows.looks_like_trace(document):
        return []
    return rows.traces_inside(document)


def is_whole(document: Fields) -> bool:
    """Whether a JSON document means something as it stands, and is no mere wrapper around a list."""
    if _is_known(document):
        return True
    # If its one list became the rows, a question or a reply beside that list would be lost.
    lists = {key: objects(value) for key, value in document.items() if objects(value)}
    beside = {key: value for key, value in document.items() if key not in lists}
    lists_traces = any(rows.looks_like_trace(items[0]) for items in lists.values())
    return bool(lists) and not lists_traces and bool(texts_in(beside))


def _is_known(document: Fields) -> bool:
    return (
        not document.keys().isdisjoint(("messages", "input", "output", "resourceLogs"))
        or formats.contents(SourceTrace(document, "", 1)) is not None
        or exchanges.is_exchange(document)
        or rows.holds_conversation(document)
    )
