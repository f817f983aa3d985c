"""Makes one conversation of the rows or turns that share a session, as `--join` asks."""

import sqlite3
from collections.abc import Iterator

from evalbot.traces.conversation import Turn, as_turns
from evalbot.traces.conversation.payloads import exchange, is_same_turn, logged_turns, without_repeated_start
from evalbot.traces.fields import as_text, is_blank, without
from evalbot.traces.importers.disk import Groups
from evalbot.traces.importers.event_lines import read_line, role_named_by
from evalbot.traces.importers.mapping import TEXT_FIELDS, FieldMapping
from evalbot.traces.importers.misreading import GAPS
from evalbot.traces.importers.pairs import paired_turns
from evalbot.traces.importers.source import MAPPED_ROWS, PLAIN_ROWS, Found, SourceTrace
from evalbot.traces.importers.source_texts import texts_in
from evalbot.traces.importers.times import NO_TIME, Time, time_of
from evalbot.traces.trace import Fields, is_bookkeeping
from evalbot.traces.values import by_plain_key, first, one_or_many

_ORDER_KEYS = ("timestamp", "createdat", "starttime", "time", "ts", "turn", "turnindex", "turnnumber")
# What only the last turn says about the whole conversation.
_OUTCOME_FIELDS = ("error", "unfinished")


class Sessions:
    """A session's rows can lie anywhere in the input, so they wait on disk."""

    def __init__(self, database: sqlite3.Connection, mapping: FieldMapping) -> None:
        self._mapping = mapping
        self._members: Groups[SourceTrace] = Groups(database, "sessions")

    def add(self, trace: SourceTrace) -> Iterator[SourceTrace]:
        """Gives the trace back if it is in no session."""
        session = self._session_of(trace)
        is_one_message = "content" in self._mapping.paths and trace.format == MAPPED_ROWS
        if session or is_one_message:
            self._members.add(f"session {session}" if session else f"file {trace.file}", trace)
            return
        if self._mapping.join:
            trace.warnings = [
                *trace.warnings,
                f"it has nothing in `{self._mapping.join}`, so it stands alone",
            ]
        yield trace

    def __iter__(self) -> Iterator[Found]:
        for members in self._members:
            yield _conversation(self._session_of(members[0]), _in_order(members))

    def _session_of(self, trace: SourceTrace) -> str:
        return self._mapping.session_of(trace.fields) or self._mapping.session_of(trace.row or {})


def _in_order(members: list[SourceTrace]) -> list[SourceTrace]:
    """By time or number where each has one, since an export may start with the newest."""
    if any(_time(member) is None for member in members):
        return members
    return sorted(members, key=lambda member: _time(member) or NO_TIME)


def _time(trace: SourceTrace) -> Time | None:
    if trace.start != NO_TIME:
        return trace.start
    written = first(by_plain_key(trace.fields), *_ORDER_KEYS)
    time = time_of(written)
    if written is None or time.text:
        return None
    return time


def _conversation(session: str, members: list[SourceTrace]) -> Found:
    turns: list[Turn] = []
    source = []
    for member in members:
        own = _turns(member.fields)
        if not own:
            return member.unreadable("a row of this session has no question and no reply", session)
        turns += _new_turns(turns, own)
        if member.format == PLAIN_ROWS and member.fields.keys().isdisjoint(TEXT_FIELDS):
            source += texts_in(member.fields)
    fields, disputed = _shared_fields(members)
    format = members[0].format.replace(PLAIN_ROWS, "messages")
    found = members[0].trace(format, session, turns, fields, source)
    if isinstance(found, SourceTrace):
        inherited = [warning for member in members for warning in member.warnings if warning not in GAPS]
        left_out = [f"its rows differ in `{name}`, so it has none" for name in disputed]
        found.warnings = list(dict.fromkeys([*inherited, *found.warnings, *left_out]))
    return found


def _turns(fields: Fields) -> list[Turn]:
    messages = as_turns(fields.get("messages"))
    if messages:
        return messages + logged_turns(fields.get("output"), "assistant")
    if "role" in fields and "content" in fields:
        message = {name: fields.get(name) for name in ("content", "name", "tool_calls", "tool_call_id")}
        return logged_turns([message | {"role": role_named_by(as_text(fields["role"]))}], "user")
    turns = exchange(fields.get("input"), fields.get("output")).turns
    return turns or read_line(fields).turns or paired_turns(fields)


def _new_turns(earlier: list[Turn], turns: list[Turn]) -> list[Turn]:
    """What a row adds. It may start with the instructions, and all or the end of the history."""
    instructions = [turn for turn in earlier if turn.role == "system"]
    turns = [turn for turn in turns if not any(is_same_turn(turn, each) for each in instructions)]
    history = [turn for turn in earlier if turn.role != "system"]
    for start in range(len(history) - 1):
        new = without_repeated_start(history[start:], turns)
        # A row that only says the same again is a turn of its own.
        if 0 < len(new) < len(turns):
            return new
    return turns


def _shared_fields(members: list[SourceTrace]) -> tuple[Fields, list[str]]:
    """The fields on which the rows agree, and the names of the labels on which they do not."""
    values: dict[str, list[object]] = {}
    for member in members:
        own = without(member.fields, ("id", "role", *TEXT_FIELDS, *_OUTCOME_FIELDS))
        for name, value in own.items():
            if not is_blank(value) and value not in values.setdefault(name, []):
                values[name].append(value)
    fields: Fields = {name: found[0] for name, found in values.items() if len(found) == 1}
    if len(values.get("context", ())) > 1:
        fields["context"] = [document for each in values["context"] for document in one_or_many(each)]
    last = members[-1].fields
    fields |= {name: last[name] for name in _OUTCOME_FIELDS if name in last}
    differing = [name for name, found in values.items() if len(found) > 1]
    labels = [name for name in differing if name == "scores" or is_bookkeeping(name, values[name][0])]
    return fields, labels
