"""Requests to a provider and its responses, paired into traces."""

import sqlite3
from collections.abc import Iterator
from typing import Any, NamedTuple

from evalbot.traces.conversation.errors import error_in, error_message, failure_fields
from evalbot.traces.conversation.payloads import exchange, turns_in
from evalbot.traces.importers.format_keys import EXCHANGE_SIDES
from evalbot.traces.importers.response_chains import ResponseChains
from evalbot.traces.importers.rows import RowReader
from evalbot.traces.importers.source import Found, SourceTrace
from evalbot.traces.importers.source_texts import texts_in
from evalbot.traces.trace import Fields
from evalbot.traces.values import as_object, as_string, filled, first, object_in, objects, unpacked

# What becomes `id` and `messages`, and settings that say nothing about the conversation.
_CONVERTED = (
    *("id", "messages", "system", "instructions", "custom_id", "method", "url", "stream"),
    *("tools", "tool_choice", "functions", "parallel_tool_calls", "response_format"),
    *("contents", "systemInstruction", "system_instruction", "toolConfig", "modelId"),
)
# These are converted only where they hold an object: a row's own `result` may well be its label.
_WRAPPERS = (*EXCHANGE_SIDES, *EXCHANGE_SIDES.values(), "body", "params", "result", "text")
_RESPONSES_ONLY = ("instructions", "previous_response_id", "max_output_tokens")
_OF_A_BATCH = ("body", "params", "response", "result", "error")


class _Sides(NamedTuple):
    sent: Any
    received: Any


def is_exchange(fields: Fields) -> bool:
    """Whether it is a request to a provider, its response, or both."""
    return bool(response_format(fields) or _request_format(fields) or _both_sides(fields))


def response_format(fields: Fields) -> str | None:
    """The provider whose response this is, if it is one."""
    for choice in objects(fields.get("choices")):
        if "message" in choice:
            return "openai-chat"
    if fields.keys().isdisjoint(("output", "finishReason", "candidates", "stop_reason")):
        return None
    if fields.get("object") == "response" and isinstance(fields.get("output"), list):
        return "openai-responses"
    candidates = [fields] if "finishReason" in fields else objects(fields.get("candidates"))
    if any("parts" in as_object(each.get("content")) for each in candidates):
        return "gemini"
    if "stopReason" in fields and "message" in as_object(fields.get("output")):
        return "bedrock"
    is_anthropic = fields.get("type") == "message" and {"stop_reason", "content"} <= fields.keys()
    if is_anthropic:
        return "anthropic"
    return None


def _request_format(fields: Fields) -> str | None:
    """The provider that this request is for. None for chat messages, which need no conversion."""
    if isinstance(fields.get("messages"), list):
        if "modelId" in fields:
            return "bedrock"
        if {"system", "max_tokens"} <= fields.keys() or any(
            map(_has_tool_block, objects(fields["messages"]))
        ):
            return "anthropic"
        return None
    if any("parts" in content for content in objects(fields.get("contents"))):
        return "gemini"
    # `input` is also a field of plain traces.
    if "input" not in fields or "output" in fields:
        return None
    items = objects(fields["input"])
    has_items = any("role" not in item and turns_in([item], "user") is not None for item in items)
    is_request = any("role" in item for item in items) or any(key in fields for key in _RESPONSES_ONLY)
    if has_items or ("model" in fields and is_request):
        return "openai-responses"
    return None


def _has_tool_block(message: Fields) -> bool:
    kinds = (as_string(block.get("type")) for block in objects(message.get("content")))
    return any(kind.endswith(("tool_use", "tool_result")) for kind in kinds)


def _may_be_request(fields: Fields) -> bool:
    has_prompt = "contents" in fields or ("input" in fields and "output" not in fields)
    is_request = isinstance(fields.get("messages"), list) or (has_prompt and "model" in fields)
    return is_request or bool(_request_format(fields))


def _body(value: Any) -> Fields:
    """What was sent or received, out of the wrapper that a batch or a proxy puts around it."""
    fields = object_in(value)
    return object_in(first(fields, "body", "message", "inputBodyJson", "outputBodyJson")) or fields


def _both_sides(fields: Fields) -> _Sides | None:
    """The request and the response, where one row holds both."""
    if "outputBodyJson" in as_object(fields.get("output")):
        return _Sides(_body(fields.get("input")), _body(fields["output"]))
    for request_key, response_key in EXCHANGE_SIDES.items():
        if response_key not in fields:
            continue
        sent = fields.get(request_key, fields)
        sent = _body(sent) or sent
        received = fields[response_key]
        if not error_in(received):
            received = _body(received) or received
        is_response = response_format(as_object(received)) or error_in(received)
        if is_response and _may_be_request(as_object(sent)):
            return _Sides(sent, received)
        is_reply = turns_in(received, "assistant") is not None
        if request_key in fields and (is_reply or turns_in(as_object(sent), "user")):
            return _Sides(sent, received)
    return None


class Exchanges:
    """Pairs each response with the request just before it, or in a batch with the one of its `custom_id`."""

    def __init__(self, database: sqlite3.Connection, rows: RowReader) -> None:
        """`rows` reads those that turn out to be neither."""
        self.waiting: SourceTrace | None = None
        self._rows = rows
        self._chains = ResponseChains(database)
        self._batch_requests: dict[str, SourceTrace] = {}
        self._batch_results: dict[str, SourceTrace] = {}

    def add(self, row: SourceTrace) -> Iterator[Found]:
        fields = row.fields
        request = self.waiting
        is_response = bool(response_format(fields))
        if request and (is_response or error_in(fields)):
            self.waiting = None
            yield from self._trace(request, _Sides(request.fields, fields))
            return
        if is_response:
            yield from self._trace(row, _Sides({}, fields))
            return
        if request:
            yield from self.release()
        if "custom_id" in fields and any(isinstance(fields.get(key), dict) for key in _OF_A_BATCH):
            yield from self._add_batch_line(row)
            return
        sides = _both_sides(fields)
        if sides:
            yield from self._trace(row, sides)
        elif _may_be_request(fields):
            self.waiting = row
        else:
            yield self._rows.read(row)

    def release(self) -> Iterator[Found]:
        """The request that no response followed."""
        row = self.waiting
        self.waiting = None
        if row and _request_format(row.fields):
            yield from self._trace(row, _Sides(row.fields, {}))
        elif row:
            if "messages" in row.fields and "id" not in row.fields:
                row.format = "openai-chat"
            yield self._rows.read(row)

    def finish(self) -> Iterator[Found]:
        """What had to wait for the end of the input."""
        for key, row in self._batch_requests.items():
            yield row.skipped("no file holds the result of this batch request", key)
        for row in self._batch_results.values():
            yield from self._batch_trace(row, row)
        yield from self._chains

    def _add_batch_line(self, row: SourceTrace) -> Iterator[Found]:
        key = as_string(row.fields["custom_id"])
        side = self._batch_requests if first(row.fields, "body", "params") else self._batch_results
        if side.setdefault(key, row) is not row:
            yield row.skipped("an earlier batch line has the same `custom_id`", key)
        elif key in self._batch_requests and key in self._batch_results:
            yield from self._batch_trace(self._batch_requests.pop(key), self._batch_results.pop(key))

    def _batch_trace(self, row: SourceTrace, result: SourceTrace) -> Iterator[Found]:
        outcome = first(result.fields, "response", "result")
        response = _body(outcome)
        if not response_format(response):
            stated = result.fields.get("error") or as_object(outcome).get("error")
            response = {"error": error_message(stated) or error_in(outcome) or "The batch request failed."}
        yield from self._trace(row, _Sides(_body(first(row.fields, "body", "params")), response))

    def _trace(self, row: SourceTrace, sides: _Sides) -> Iterator[Found]:
        """`row` gives the place, and the fields that its owner added, such as a label."""
        request = as_object(sides.sent)
        response = as_object(sides.received)
        own = {} if row.fields is response else row.fields
        model = first(response, "model", "modelVersion") or first(own | request, "model", "modelId")
        fields = filled({"model": model})
        fields |= {key: value for key, value in _other_fields(own, sides.sent).items() if key not in fields}
        error = error_in(sides.received)
        fields |= failure_fields(error)
        key = first(own, "custom_id", "id", "recordId", "requestId") or first(response, "id", "responseId")
        source_format = response_format(response) or _request_format(request) or "openai-chat"
        source = texts_in(sides.sent, "question", ("request",))
        if not error:
            source += texts_in(sides.received, "reply", ("response",))
        turns = exchange(sides.sent, sides.received).turns
        found = row.trace(source_format, as_string(key), turns, fields, source, row.fields)
        if source_format == "openai-responses" and isinstance(found, SourceTrace):
            self._chains.add(found, request, response)
        else:
            yield found


def _other_fields(row: Fields, sent: Any) -> Fields:
    """The row's fields that are no part of the exchange."""
    converted = set(_CONVERTED)
    converted.update(key for key in row.keys() & _WRAPPERS if isinstance(unpacked(row[key]), dict | list))
    if "messages" not in row:
        converted |= {"input", "output"}
    request = row.get("request")
    if sent is not row and (sent is request or sent in (request, _body(request))):
        converted |= {"request", "response"}
    return {key: value for key, value in row.items() if key not in converted}
