"""Tells a log, which has a line for each message or event, from a file with a trace in each row."""

import sqlite3
from collections import Counter
from collections.abc import Collection, Iterator

from evalbot.traces.conversation.messages import is_spoken
from evalbot.traces.importers import exchanges, rows
from evalbot.traces.importers.disk import Groups
from evalbot.traces.importers.event_lines import (
    SPEAKER_KEYS,
    TYPE_KEYS,
    layers_of,
    read_line,
    session_in,
    type_of,
)
from evalbot.traces.importers.event_sessions import is_subagents, session_traces
from evalbot.traces.importers.mapping import FieldMapping
from evalbot.traces.importers.source import Found, SourceTrace
from evalbot.traces.importers.source_texts import meaning_of_type, words_in
from evalbot.traces.trace import CONTENT_FIELDS, Fields, is_bookkeeping
from evalbot.traces.values import as_string, by_plain_key, first

# Claude Code may fill a whole file with lines that say nothing.
_ONLY_IN_LOGS = ("parentUuid", "leafUuid", "isSnapshotUpdate")
_TIME_KEYS = ("timestamp", "time", "ts", "createdat", "runid", "seq", "sequence", "step")
_EVENT_WORDS = frozenset(
    {
        "message",
        "request",
        "response",
        "prompt",
        "completion",
        "llm",
        "turn",
        "step",
        "session",
        "thread",
        "run",
    }
    | {"start", "started", "end", "ended", "completed", "finished", "delta", "action", "observation", "item"}
)


def may_be_event(fields: Fields, kept: Collection[str]) -> bool:
    """False for a row that is a trace by itself, or has a field that a judge reads."""
    if "messages" in fields or "custom_id" in fields:
        return False
    not_telling = ["id"]
    if "call_id" in fields or meaning_of_type(type_of(fields)) in ("call", "result"):
        not_telling += ["input", "output"]
    own = {key: value for key, value in fields.items() if key not in not_telling}
    if rows.has_question_and_answer(own):
        return False
    if any(key in CONTENT_FIELDS or key in kept or is_bookkeeping(key, own[key]) for key in own):
        return False
    return not exchanges.is_exchange(fields)


def is_log(lines: list[Fields]) -> bool:
    """Whether these rows are the parts of conversations, rather than each a trace."""
    if any(key in line for line in lines for key in _ONLY_IN_LOGS):
        return True
    marked = [
        line for line in lines if not line.keys().isdisjoint((*TYPE_KEYS, *SPEAKER_KEYS, "lc", "message"))
    ]
    read = [read_line(line) for line in marked]
    turns = [turn for line in read for turn in line.turns if turn.has_content]
    # One speaker's texts are so many traces.
    if len({turn.role for turn in turns}) > 1 and (any(map(is_spoken, turns)) or _have_speakers(marked)):
        return True
    is_wrapped = any(line.turns and line.path for line in read)
    if len(marked) * 2 <= len(lines):
        return False
    return (
        (is_wrapped and len(set(map(type_of, marked))) > 1)
        or _have_event_types(marked)
        or _have_speakers(marked)
    )


def _have_speakers(lines: list[Fields]) -> bool:
    """Whether a few speakers take turns, whoever they are."""
    speakers = Counter(as_string(first(line, *SPEAKER_KEYS)) for line in lines)
    is_dialogue = all("speaker" in by_plain_key(line) or line.keys() >= {"role", "content"} for line in lines)
    sessions = {session_in(line) for line in lines}
    shares_sessions = "" not in sessions and len(sessions) < len(lines)
    return "" not in speakers and len(speakers) > 1 and (is_dialogue or shares_sessions)


def _have_event_types(lines: list[Fields]) -> bool:
    types = {type_of(layer) for line in lines for _, layer in layers_of(line)} - {""}
    meanings = {meaning_of_type(label) for label in types}
    if {"question", "reply"} <= meanings:
        return True
    of_events = [label for label in types if _names_event(label)]
    is_ordered = any(session_in(line) or first(by_plain_key(line), *_TIME_KEYS) is not None for line in lines)
    return len(of_events) > 1 and (is_ordered or len(of_events) == len(types))


def _names_event(label: str) -> bool:
    return meaning_of_type(label) not in ("other", "ignored") or not _EVENT_WORDS.isdisjoint(words_in(label))


class EventLogs:
    """Sorts the lines of logs by their session. They wait on disk, as a sub-agent may have its own file."""

    def __init__(self, database: sqlite3.Connection, mapping: FieldMapping) -> None:
        self._mapping = mapping
        self._sessions: Groups[tuple[str, SourceTrace]] = Groups(database, "log_lines")
        self._subagents: Groups[SourceTrace] = Groups(database, "subagent_lines")
        self._files = 0
        self._session = ""
        self._is_one_a_line = False

    def start_file(self, first_rows: list[SourceTrace]) -> None:
        self._files += 1
        self._session = next(filter(None, map(self._session_of, first_rows)), "")
        # In JSON lines, a line that lists several messages is a conversation.
        rows_by_line = list(Counter(row.line for row in first_rows).values())
        self._is_one_a_line = min(rows_by_line[:-1] or rows_by_line) > 1

    def takes(self, fields: Fields, kept: Collection[str]) -> bool:
        """Whether a row of a log is one of its events. A whole trace may stand among them."""
        is_typed = bool(type_of(fields)) and "messages" not in fields and "label" not in fields
        return (is_typed and not exchanges.response_format(fields)) or may_be_event(fields, kept)

    def add(self, row: SourceTrace) -> None:
        """A line that names no session belongs to the one before it."""
        self._session = self._session_of(row) or self._session
        if self._session and is_subagents(row.fields):
            self._subagents.add(self._session, row)
            return
        line = row.line if self._is_one_a_line and not self._session else 0
        self._sessions.add(f"{self._files} {line} {self._session}", (self._session, row))

    def __iter__(self) -> Iterator[Found]:
        for members in self._sessions:
            session = members[0][0]
            yield from session_traces(session, [row for _, row in members] + self._subagents.pop(session))
        for lines in self._subagents:
            yield from session_traces(self._session_of(lines[0]), lines)

    def _session_of(self, row: SourceTrace) -> str:
        if self._mapping.join:
            return self._mapping.session_of(row.fields)
        session = session_in(row.fields)
        if not session and {"session", "thread"}.intersection(words_in(type_of(row.fields))):
            ids = (session_in(layer) or layer.get("id") for _, layer in layers_of(row.fields))
            return as_string(next(filter(None, ids), ""))
        return session
