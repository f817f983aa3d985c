"""One conversation from the lines that a log has for a session."""

from collections.abc import Iterator
from typing import NamedTuple

from evalbot.traces.conversation import ToolCall, Turn
from evalbot.traces.conversation.model import said_by
from evalbot.traces.conversation.payloads import add_turns
from evalbot.traces.importers.accounting import Haystack
from evalbot.traces.importers.event_lines import Line, layers_of, read_line
from evalbot.traces.importers.source import Found, Skipped, SourceTrace
from evalbot.traces.importers.source_texts import SourceText, prose_in, texts_in
from evalbot.traces.trace import Fields
from evalbot.traces.values import as_string, by_plain_key, filled, first

_CALL_ID_KEYS = ("callid", "toolcallid", "tooluseid", "parenttooluseid")
_ROWS_FOR_ADVICE = 50


class _Event(NamedTuple):
    row: SourceTrace
    line: Line


def is_subagents(fields: Fields) -> bool:
    """Whether the line is marked as a sub-agent's."""
    return fields.get("isSidechain") is True


def session_traces(session: str, rows: list[SourceTrace]) -> Iterator[Found]:
    """The session's conversation, and that of each sub-agent which no call of it started."""
    threads = _threads(_without_copies([_Event(row, read_line(row.fields)) for row in rows]))
    events = threads.pop("", [])
    turns = _turns(events)
    apart = {}
    for name, thread in threads.items():
        inner = _turns(thread)
        call = _call_that_started(name, inner, thread, events, turns)
        if call:
            _insert(turns, call, said_by(call.name, inner))
            events = events + thread
        else:
            apart[name] = thread
    if events:
        yield _trace(session, turns, events)
    for name, thread in apart.items():
        yield _trace(f"{session}/{name}".removeprefix("/"), _turns(thread), thread)


def _without_copies(events: list[_Event]) -> list[_Event]:
    """The events, with the last copy of a line that was written again in the place of the first."""
    kept: dict[object, _Event] = {}
    for number, event in enumerate(events):
        id = first(event.row.fields, "uuid", "id")
        said = [(turn.role, turn.text, turn.call_id) for turn in event.line.turns[:1]]
        has_only_calls = not any(text for _, text, _ in said) and "uuid" not in event.row.fields
        is_known_by_id = id is not None and said and not has_only_calls and not as_string(id).isdecimal()
        kept[(as_string(id), *said) if is_known_by_id else number] = event
    return list(kept.values())


def _threads(events: list[_Event]) -> dict[str, list[_Event]]:
    """The events of each agent. The main one has a blank name."""
    threads: dict[str, list[_Event]] = {"": []}
    thread_by_line: dict[object, str] = {}
    for event in events:
        fields = by_plain_key(event.row.fields)
        name = ""
        if event.line.turns:
            name = as_string(fields.get("parenttooluseid"))
        if not name and is_subagents(event.row.fields):
            inherited = thread_by_line.get(as_string(fields.get("parentuuid")))
            name = as_string(fields.get("agentid") or inherited or fields.get("uuid") or "subagent")
            thread_by_line[as_string(fields.get("uuid"))] = name
        threads.setdefault(name, []).append(event)
    return threads


def _turns(events: list[_Event]) -> list[Turn]:
    """The messages. A line that only its type explains counts if no message is of its kind."""
    in_messages = {kind for event in events if event.line.is_message for kind in _kinds(event.line.turns)}
    if in_messages:
        in_messages.add("system")  # Beside messages, such a line is a notice.
    turns: list[Turn] = []
    for event in events:
        if event.line.is_message or in_messages.isdisjoint(_kinds(event.line.turns)):
            add_turns(turns, event.line.turns)
    return turns


def _kinds(turns: list[Turn]) -> set[str]:
    """The roles that speak in these turns, with `call` for a tool's call."""
    kinds = {turn.role for turn in turns if turn.parts or turn.role == "tool"}
    if any(turn.calls for turn in turns):
        kinds.add("call")
    return kinds


def _call_that_started(
    name: str, inner: list[Turn], thread: list[_Event], events: list[_Event], turns: list[Turn]
) -> ToolCall | None:
    """The call that a sub-agent's lines name, or that holds its prompt, or that was open as it began."""
    calls = [call for turn in turns for call in turn.calls]
    prompt = next((turn.text for turn in inner if turn.role == "user"), "")
    unused = [call for call in calls if not _has_subagent(turns, call)]
    for call in calls:
        if call.id == name:
            return call
    for call in unused:
        if prompt and Haystack([as_string(call.arguments)]).has_whole(prompt):
            return call
    start = thread[0].row
    earlier = [
        turn
        for row, line in events
        if row.file == start.file and row.line < start.line
        for turn in line.turns
    ]
    answered = {turn.call_id for turn in earlier}
    open_calls = [call for turn in earlier for call in turn.calls if call.id not in answered]
    return next((call for call in reversed(open_calls) if call in unused), None)


def _result_position(turns: list[Turn], call: ToolCall) -> int:
    """Where the call's result stands, or else where it would."""
    start = next(number for number, turn in enumerate(turns) if call in turn.calls) + 1
    for number in range(start, len(turns)):
        if turns[number].role == "tool" and turns[number].call_id == call.id:
            return number
    return start


def _has_subagent(turns: list[Turn], call: ToolCall) -> bool:
    before = turns[_result_position(turns, call) - 1]
    return before.extras.get("agent") == call.name and call not in before.calls


def _insert(turns: list[Turn], call: ToolCall, inner: list[Turn]) -> None:
    position = _result_position(turns, call)
    known = [turn for turn in turns if "agent" in turn.extras]
    # A sub-agent's lines may stand in the main log too.
    if not _has_subagent(turns, call) or not all(turn in known for turn in inner):
        turns[position:position] = inner


def _trace(key: str, turns: list[Turn], events: list[_Event]) -> Found:
    first_row = events[0].row
    call_ids = {call.id for turn in turns for call in turn.calls} & {turn.call_id for turn in turns} - {""}
    source = [text for event in events for text in _source_texts(event, call_ids)]
    layers = (layer for event in events for _, layer in layers_of(event.row.fields))
    model = next((layer["model"] for layer in layers if isinstance(layer.get("model"), str)), None)
    has_wrappers = any(event.line.path or not event.line.is_message for event in events)
    fields = filled({"model": model}) if has_wrappers else {}
    found = first_row.trace("events" if has_wrappers else "messages", key, turns, fields, source)
    if not isinstance(found, Skipped):
        return found
    if not found.unread_rows:
        return first_row.skipped(found.reason, key, unrelated=not turns)
    reason = f"it is a log with a line for each event, and {found.reason}"
    return first_row.unreadable(reason, key, [event.row.fields for event in events[:_ROWS_FOR_ADVICE]])


def _source_texts(event: _Event, answered_calls: set[str]) -> list[SourceText]:
    """What a line holds, but for second records of a result, which are laid out for a screen."""
    fields = event.row.fields
    texts = texts_in(fields)
    if event.line.turns:
        path = event.line.path
        has_result = "tool" in _kinds(event.line.turns)
        return [text for text in texts if not has_result or text.path[: len(path)] == path]
    for _, layer in layers_of(fields):
        if as_string(first(by_plain_key(layer), *_CALL_ID_KEYS)) in answered_calls:
            return []
    return texts or list(prose_in(fields))
