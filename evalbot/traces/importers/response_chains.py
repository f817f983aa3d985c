"""Exchanges of OpenAI's Responses API, which keeps the history itself, put together into conversations."""

import pickle
import sqlite3
from collections.abc import Iterator

from evalbot.traces.fields import lookup
from evalbot.traces.importers.misreading import GAPS
from evalbot.traces.importers.source import SourceTrace
from evalbot.traces.trace import Fields, bookkeeping
from evalbot.traces.values import as_string, filled


class ResponseChains:
    """Any later row may continue an exchange, so they wait on disk."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._execute = database.execute
        self._execute("CREATE TABLE links (response, previous, conversation, trace)")
        for column in ("response", "previous", "conversation"):
            self._execute(f"CREATE INDEX links_by_{column} ON links ({column})")

    def add(self, trace: SourceTrace, request: Fields, response: Fields) -> None:
        both = response | filled(request)
        previous = as_string(both.get("previous_response_id"))
        conversation = as_string(lookup(both, "conversation.id") or both.get("conversation"))
        if conversation and not previous:
            query = "SELECT response FROM links WHERE conversation = ? ORDER BY rowid DESC"
            (previous,) = self._execute(query, (conversation,)).fetchone() or ("",)
        values = (as_string(response.get("id")) or None, previous or None, conversation, pickle.dumps(trace))
        self._execute("INSERT INTO links VALUES (?, ?, ?, ?)", values)

    def __iter__(self) -> Iterator[SourceTrace]:
        """One trace for each exchange that ends a chain, and for each that somebody labelled."""
        query = (
            "SELECT trace, response, previous, EXISTS (SELECT 1 FROM links AS later "
            "WHERE later.previous = links.response AND later.rowid != links.rowid) FROM links ORDER BY rowid"
        )
        for stored, response, previous, is_continued in self._execute(query):
            trace: SourceTrace = pickle.loads(stored)
            if not is_continued or bookkeeping(trace.fields).keys() - {"id"}:
                self._add_history(trace, response, previous)
                yield trace

    def _add_history(self, trace: SourceTrace, response: str | None, previous: str | None) -> None:
        messages = trace.fields.get("messages", [])
        visited = {response}
        while previous not in visited:
            query = "SELECT trace, previous FROM links WHERE response = ?"
            found = self._execute(query, (previous,)).fetchone()
            if not found:
                break
            visited.add(previous)
            stored, previous = found
            earlier: SourceTrace = pickle.loads(stored)
            history = earlier.fields.get("messages", [])
            # The instructions are sent again with each request.
            messages = history + [
                each for each in messages if each["role"] != "system" or each not in history
            ]
            still_true = [each for each in trace.warnings if each not in GAPS]
            trace.warnings = list(dict.fromkeys([*earlier.warnings, *still_true]))
        trace.fields |= filled({"messages": messages})
        trace.unread = None
        trace.fields.pop("previous_response_id", None)
        if previous:
            trace.fields["previous_response_id"] = previous
