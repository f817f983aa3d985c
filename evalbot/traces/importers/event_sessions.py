"""One conversation from the lines that a log has for a session."""

from collections.abc import Iterator
from typing import NamedTuple

from evalbot.traces.conversation import ToolCall, Turn
from evalbot.traces.conversation.model import said_by
from evalbot.traces.conversation.payloads import add_turns
from evalbot.traces.importers.accounting import Haystack, describe, not_among
from evalbot.traces.importers.event_lines import Line, layers_of, read_line
from evalbot.traces.importers.source import Found, SourceTrace
from evalbot.traces.importers.source_texts import SourceText, prose_in, texts_in
from evalbot.traces.trace import Fields
from evalbot.traces.values import as_string, by_plain_key, filled, first

_CALL_ID_KEYS = ("callid", "toolcallid", "tooluseid", "parenttooluseid", "id")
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
    call_ids = {call.id for turn in turns for call in turn.calls}
    # Lines that name their call only report progress, where the sub-agent has lines of its own too.
    for name in sorted(threads, key=call_ids.__contains__):
        thread = threads[name]
        inner = _turns(thread)
        call = _call_that_started(name, inner, thread, events, turns)
        if not call:
            apart[name] = thread
            continue
        events = events + thread
        if not _has_subagent(turns, call):
            position = _result_position(turns, call)
            turns[position:position] = said_by(call.name, inner)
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
    """The messages, and those lines that only their type explains and that echo no message."""
    messages = [turn for event in events if event.line.is_message for turn in event.line.turns]
    kinds = _kinds(messages)
    said = Haystack([turn.text for turn in messages])
    turns: list[Turn] = []
    for _, line in events:
        own = _kinds(line.turns)
        if line.is_message or not messages:
            is_new = True
        elif own <= {"user", "assistant"}:
            is_new = turns[-1:] != line.turns and not all(said.has(turn.text) for turn in line.turns)
        else:
            # Beside messages, a line of the type `system` is a notice.
            is_new = "system" not in own and kinds.isdisjoint(own)
        if is_new:
            add_turns(turns, line.turns)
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


def _trace(key: str, turns: list[Turn], events: list[_Event]) -> Found:
    first_row = events[0].row
    source, asides = _source_texts(events, turns)
    layers = (layer for event in events for _, layer in layers_of(event.row.fields))
    model = next((layer["model"] for layer in layers if isinstance(layer.get("model"), str)), None)
    has_wrappers = any(event.line.path or not event.line.is_message for event in events)
    fields = filled({"model": model}) if has_wrappers else {}
    found = first_row.trace("events" if has_wrappers else "messages", key, turns, fields, source)
    if isinstance(found, SourceTrace):
        left_out = (f"{describe(text)} is left out" for text in not_among(asides, turns))
        found.warnings = list(dict.fromkeys([*found.warnings, *left_out]))
        return found
    if not found.unread_rows:
        return first_row.skipped(found.reason, key, unrelated=not turns)
    reason = f"it is a log with a line for each event, and {found.reason}"
    return first_row.unreadable(reason, key, [event.row.fields for event in events[:_ROWS_FOR_ADVICE]])


def _source_texts(events: list[_Event], turns: list[Turn]) -> tuple[list[SourceText], list[SourceText]]:
    """The texts that the conversation must have, and those whose absence only needs a warning."""
    answered = {turn.call_id for turn in turns} - {""}
    unanswered = {call.id for turn in turns for call in turn.calls} - answered - {""}
    has_messages = {"user", "assistant"} <= {
        turn.role for _, line in events if line.is_message for turn in line.turns
    }
    source = []
    asides = []
    for row, line in events:
        texts = texts_in(row.fields)
        if "tool" in _kinds(line.turns):
            # Beside a result, a line may hold it again as it was laid out for the screen.
            source += [text for text in texts if text.path[: len(line.path)] == line.path]
            continue
        calls = _calls_named_in(row.fields)
        if line.turns or not has_messages or calls & unanswered:
            source += texts or prose_in(row.fields)
        elif not calls & answered:
            # Beside proper messages, a key such as `output` is a weak sign: hooks and tools have one too.
            source += [text for text in texts if text.has_role] or prose_in(row.fields)
            asides += [text for text in texts if not text.has_role]
    return source, asides


def _calls_named_in(fields: Fields) -> set[str]:
    layers = (by_plain_key(layer) for _, layer in layers_of(fields))
    return {as_string(layer.get(key)) for layer in layers for key in _CALL_ID_KEYS}
