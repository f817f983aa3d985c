"""Requests to a provider and its responses, paired into traces."""

import pickle
import sqlite3
from collections.abc import Collection, Iterator
from typing import Any

from evalbot.traces.conversation.errors import error_in, error_message, failure_fields
from evalbot.traces.conversation.payloads import exchange, turns_in
from evalbot.traces.fields import lookup
from evalbot.traces.importers import rows
from evalbot.traces.importers.source import Found, SourceTrace
from evalbot.traces.trace import Fields, bookkeeping
from evalbot.traces.values import as_object, as_string, filled, first, object_in, objects, unpacked

_SIDES = {"request": "response", "modelInput": "modelOutput", "request_body": "response_body"}
KEYS = {"messages", "contents", "choices", "candidates", "type", "custom_id", *_SIDES.values()}
# What becomes `id` and `messages`, and settings that say nothing about the conversation.
_SPENT = (
    *("id", "messages", "system", "instructions", "custom_id", "method", "url", "stream"),
    *("tools", "tool_choice", "functions", "parallel_tool_calls", "response_format"),
    *("contents", "systemInstruction", "system_instruction", "toolConfig", "modelId"),
)
# Spent only where they hold an object: a row's own `result` may well be its label.
_ENVELOPES = (*_SIDES, *_SIDES.values(), "body", "params", "result", "text")
_RESPONSES_ONLY = ("instructions", "previous_response_id", "max_output_tokens")
_OF_A_BATCH = ("body", "params", "response", "result", "error")


def is_exchange(fields: Fields) -> bool:
    return bool(response_format(fields) or _request_format(fields) or _both_sides(fields))


def response_format(fields: Fields) -> str | None:
    if any("message" in choice for choice in objects(fields.get("choices"))):
        return "openai-chat"
    if fields.get("object") == "response" and isinstance(fields.get("output"), list):
        return "openai-responses"
    if any("parts" in as_object(each.get("content")) for each in objects(fields.get("candidates"))):
        return "gemini"
    if "stopReason" in fields and "message" in as_object(fields.get("output")):
        return "bedrock"
    is_anthropic = fields.get("type") == "message" and {"stop_reason", "content"} <= fields.keys()
    return "anthropic" if is_anthropic else None


def _request_format(fields: Fields) -> str | None:
    """None for chat messages that need no conversion. `input` is also a field of plain traces."""
    if isinstance(fields.get("messages"), list):
        if "modelId" in fields:
            return "bedrock"
        lists = (m["content"] for m in objects(fields["messages"]) if isinstance(m.get("content"), list))
        kinds = (as_string(block.get("type")) for blocks in lists for block in objects(blocks))
        has_tools = any(kind.endswith(("tool_use", "tool_result")) for kind in kinds)
        return "anthropic" if has_tools or {"system", "max_tokens"} <= fields.keys() else None
    if any("parts" in content for content in objects(fields.get("contents"))):
        return "gemini"
    if "input" not in fields or "output" in fields:
        return None
    items = objects(fields["input"])
    has_items = any("role" not in item and turns_in([item], "user") is not None for item in items)
    is_request = any("role" in item for item in items) or any(key in fields for key in _RESPONSES_ONLY)
    return "openai-responses" if has_items or ("model" in fields and is_request) else None


def _can_ask(fields: Fields) -> bool:
    has_prompt = "contents" in fields or ("input" in fields and "output" not in fields)
    is_request = isinstance(fields.get("messages"), list) or (has_prompt and "model" in fields)
    return is_request or bool(_request_format(fields))


def _body(value: Any) -> Fields:
    """What was sent or received, out of the envelope that a batch or a proxy puts around it."""
    fields = object_in(value)
    return object_in(first(fields, "body", "message", "inputBodyJson", "outputBodyJson")) or fields


def _both_sides(fields: Fields) -> tuple[Any, Any] | None:
    """The request and the response, where one row holds both."""
    if "outputBodyJson" in as_object(fields.get("output")):
        return _body(fields.get("input")), _body(fields["output"])
    for asked, answered in _SIDES.items():
        if answered in fields:
            sent, received = fields.get(asked, fields), fields[answered]
            sent = _body(sent) or sent
            if not error_in(received):
                received = _body(received) or received
            if (response_format(as_object(received)) or error_in(received)) and _can_ask(as_object(sent)):
                return sent, received
            is_reply = turns_in(received, "assistant") is not None
            if asked in fields and (is_reply or turns_in(as_object(sent), "user")):
                return sent, received
    return None


class Exchanges:
    """A response belongs to the request just before it, or in a batch to the one with its `custom_id`."""

    def __init__(self, database: sqlite3.Connection, kept: Collection[str]) -> None:
        self.waiting: SourceTrace | None = None
        self._kept, self._chains = kept, _Chains(database)
        self._batch_requests: dict[str, SourceTrace] = {}
        self._batch_results: dict[str, SourceTrace] = {}

    def add(self, row: SourceTrace) -> Iterator[Found]:
        fields = row.fields
        if response_format(fields) or (self.waiting and error_in(fields)):
            request, self.waiting = self.waiting, None
            yield from self._joined(request or row, request.fields if request else {}, fields)
            return
        yield from self.release()
        if "custom_id" in fields and any(isinstance(fields.get(key), dict) for key in _OF_A_BATCH):
            yield from self._add_batch_line(row)
        elif sides := _both_sides(fields):
            yield from self._joined(row, *sides)
        elif _can_ask(fields):
            self.waiting = row
        else:
            yield rows.converted(row, self._kept)

    def release(self) -> Iterator[Found]:
        """The request that no response followed."""
        row, self.waiting = self.waiting, None
        if row and _request_format(row.fields):
            yield from self._joined(row, row.fields, {})
        elif row:
            if "messages" in row.fields and "id" not in row.fields:
                row.format = "openai-chat"
            yield rows.converted(row, self._kept)

    def finish(self) -> Iterator[Found]:
        for key, row in self._batch_requests.items():
            yield row.skipped("no file holds the result of this batch request", key)
        for key, row in self._batch_results.items():
            yield from self._batch_trace(key, row, row)
        yield from self._chains

    def _add_batch_line(self, row: SourceTrace) -> Iterator[Found]:
        key = as_string(row.fields["custom_id"])
        side = self._batch_requests if first(row.fields, "body", "params") else self._batch_results
        if side.setdefault(key, row) is not row:
            yield row.skipped("an earlier batch line has the same `custom_id`", key)
        elif key in self._batch_requests and key in self._batch_results:
            yield from self._batch_trace(key, self._batch_requests.pop(key), self._batch_results.pop(key))

    def _batch_trace(self, key: str, row: SourceTrace, result: SourceTrace) -> Iterator[Found]:
        outcome = first(result.fields, "response", "result")
        response = _body(outcome)
        if not response_format(response):
            stated = result.fields.get("error") or as_object(outcome).get("error")
            response = {"error": error_message(stated) or error_in(outcome) or "The batch request failed."}
        yield from self._joined(row, _body(first(row.fields, "body", "params")), response)

    def _joined(self, row: SourceTrace, sent: Any, received: Any) -> Iterator[Found]:
        """`row` gives the place, and the fields that its owner added, such as a label."""
        asked, answered = exchange(sent, received)
        request, response = as_object(sent), as_object(received)
        own = {} if row.fields is response else row.fields
        model = first(response, "model", "modelVersion") or first(own | request, "model", "modelId")
        fields = filled({"model": model})
        spent = {*_SPENT, *fields, *(k for k in _ENVELOPES if isinstance(unpacked(own.get(k)), dict | list))}
        if "messages" not in own:
            spent |= {"input", "output"}
        if sent is not own and sent in (own.get("request"), _body(own.get("request"))):
            spent |= {"request", "response"}
        fields |= {key: value for key, value in own.items() if key not in spent}
        fields |= failure_fields(error_in(received))
        key = first(own, "custom_id", "id", "recordId", "requestId") or first(response, "id", "responseId")
        source_format = response_format(response) or _request_format(request) or "openai-chat"
        found = row.trace(source_format, as_string(key), asked + answered, fields, row.fields)
        if source_format == "openai-responses" and isinstance(found, SourceTrace):
            self._chains.add(found, request, response)
        else:
            yield found


class _Chains:
    """The Responses API keeps the history itself. Any row may continue an exchange, so they wait on disk."""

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
        told, visited = trace.fields["messages"], {response}
        query = "SELECT trace, previous FROM links WHERE response = ?"
        while previous not in visited and (found := self._execute(query, (previous,)).fetchone()):
            visited.add(previous)
            earlier, previous = pickle.loads(found[0]).fields["messages"], found[1]
            # The instructions are sent again with each request.
            told = earlier + [each for each in told if each["role"] != "system" or each not in earlier]
        trace.fields["messages"], trace.unread = told, None
        trace.fields.pop("previous_response_id", None)
        if previous:
            trace.fields["previous_response_id"] = previous
