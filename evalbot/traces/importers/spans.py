"""OpenTelemetry's spans and log records: OTLP JSON, Jaeger, Phoenix, MLflow, and the flat lists of SDKs."""

import base64
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from evalbot.core.digest import digest
from evalbot.traces.conversation.errors import error_message
from evalbot.traces.fields import lookup
from evalbot.traces.importers.format_keys import SPAN_NESTING
from evalbot.traces.importers.mapping import NO_MAPPING, FieldMapping
from evalbot.traces.importers.source import SourceTrace
from evalbot.traces.importers.source_texts import texts_in
from evalbot.traces.importers.span_attributes import Event, describe, note_unknown_attributes
from evalbot.traces.importers.steps import WHOLE_TRACE, Step, new_step
from evalbot.traces.importers.times import Time, time_of
from evalbot.traces.trace import CONTENT_FIELDS, Fields
from evalbot.traces.values import (
    as_object,
    as_string,
    filled,
    first,
    has_key_starting,
    literal,
    object_in,
    objects,
    one_or_many,
    unpacked,
)

_PARENT = (
    *("parentSpanId", "parentSpanID", "parent_span_id", "parent_id", "parentId"),
    *("parentSpanContext.spanId", "references.0.spanID"),
)
_ID_KEYS = {of: (f"{of}Id", f"{of}ID", f"{of}_id", f"context.{of}_id") for of in ("trace", "span")}
_STATUS_CODE_OF_ERROR = 2
_BASE64_TRACE_ID = re.compile(r"[A-Za-z0-9+/]{22}==")
# A table's cell holds these lists as text.
_LISTS = ("llm.input_messages", "llm.output_messages", "retrieval.documents")


@dataclass
class Span:
    """A span as it came. It waits for the rest of its run in this form, which is much quicker to store."""

    run: str
    id: str
    parent: Any
    fields: Fields
    attributes: Fields
    file: str = ""
    line: int = 0

    def as_step(self, mapping: FieldMapping = NO_MAPPING) -> Step:
        """`mapping` may say where the span has its input and output."""
        fields = self.fields
        attributes = self.attributes
        step = new_step(fields, "", self.run, self.id, self.parent)
        step.file = self.file
        step.line = self.line
        if "operationName" in fields and isinstance(fields.get("duration"), int):
            step.end = Time(step.start.nanoseconds + fields["duration"] * 1000)  # Jaeger counts microseconds.
        # Phoenix moves the kind out of the attributes. OpenTelemetry's own, such as CLIENT, name no step.
        kind = first(fields, "span_kind", "spanKind")
        if kind:
            attributes = {"phoenix.span.kind": kind} | attributes
        if mapping.locates_text:
            mapped = mapping.values_in(fields | {"attributes": attributes})
            located = filled({"input.value": mapped.get("input"), "output.value": mapped.get("output")})
            attributes = attributes | located
        events = [_event(event) for event in objects(first(fields, "events", "span_events", "logs"))]
        describe(step, attributes, events)
        step.fail(_error_of(fields, events))
        return step


def as_steps(parts: Iterable[Span | Step], mapping: FieldMapping = NO_MAPPING) -> list[Step]:
    return [part.as_step(mapping) if isinstance(part, Span) else part for part in parts]


def parts_in(row: SourceTrace) -> Iterator[Span | Step]:
    """The spans and log records in a row."""
    yield from spans_in(row.fields)
    for resource in objects(row.fields.get("resourceLogs")):
        for scope in objects(resource.get("scopeLogs")):
            for position, record in enumerate(objects(scope.get("logRecords"))):
                yield _log_record(record, digest([position, record]))


def spans_in(fields: Fields, run: str = "", parent: str = "") -> Iterator[Span | Step]:
    """The spans at any depth. One inside a trace or another span need not repeat their ids."""
    run = _run_of(fields) or run
    if isinstance(fields.get("context.span_id"), dict):  # pandas writes a table column by column.
        for index in fields["context.span_id"]:
            row = {name: as_object(column).get(index) for name, column in fields.items()}
            yield from spans_in(row)
    elif _identifier(fields, "span") and run and _is_span(fields):
        span = _span(fields, run, parent)
        yield span
        for child in objects(first(fields, "children", "child_spans")):
            yield from spans_in(child, run, span.id)
    # A row with text is a trace of its own, whatever else it carries.
    elif fields.keys().isdisjoint(CONTENT_FIELDS) or "spans" in fields:
        yield from _nested_spans(fields, run)


def _nested_spans(holder: Fields, run: str) -> Iterator[Span | Step]:
    first_step = None
    unread = []
    for key in SPAN_NESTING:
        for inner in objects(one_or_many(unpacked(holder.get(key)))):
            is_read = False
            for step in spans_in(inner, run):
                is_read = True
                first_step = first_step or step
                yield step
            if key == "spans" and not is_read:
                unread += texts_in(inner | {"attributes": _attributes(inner)}, path=(key,))
    if first_step and unread:
        yield Step(first_step.run, f"unread {digest(unread)}", unread=unread)
    assessments = objects(as_object(holder.get("info", holder)).get("assessments"))
    if first_step and assessments:
        yield Step(first_step.run, WHOLE_TRACE, details=_assessed(assessments))


def _is_span(fields: Fields) -> bool:
    """Whether a row with a span's ids is a span. A plain trace may carry those ids too."""
    has_attributes = has_key_starting(fields, "attributes", "span_attributes")
    is_span = has_attributes or "startTimeUnixNano" in fields or "operationName" in fields
    return is_span and "messages" not in fields


def _span(fields: Fields, run: str, enclosing: str) -> Span:
    attributes = _attributes(fields)
    run = as_string(unpacked(attributes.get("mlflow.traceRequestId")) or run)
    return Span(run, _identifier(fields, "span"), _parent_of(fields) or enclosing, fields, attributes)


def _parent_of(span: Fields) -> Any:
    for path in _PARENT:
        parent = lookup(span, path)
        if parent:
            return parent
    return None


def _error_of(span: Fields, events: list[Event]) -> str:
    """The message of a span whose status is an error. Blank for any other span."""
    status = as_object(span.get("status"))
    code = first(status, "code", "status_code") or first(span, "status_code", "statusCode", "status")
    if code != _STATUS_CODE_OF_ERROR and not as_string(code).upper().endswith("ERROR"):
        return ""
    message = first(status, "message", "description") or first(span, "status_message", "statusMessage")
    for event in events:
        message = message or event.body.get("exception.message")
    return error_message(message or True)


def _event(event: Fields) -> Event:
    body = _attributes(event) | object_in(event.get("body"))
    name = first(event, "name", "event_name") or first(body, "event", "event.name")
    return Event(as_string(name), body)


def _assessed(assessments: list[Fields]) -> Fields:
    """MLflow's feedback on a trace, and what was expected of it."""
    named = {as_string(first(each, "assessment_name", "name")): each for each in assessments}
    scores = {name: lookup(each, "feedback.value") for name, each in named.items()}
    expected = {name: lookup(each, "expectation.value") for name, each in named.items()}
    return {"scores": filled(scores), "expected": filled(expected)}


def _log_record(record: Fields, key: str) -> Step:
    """A log record, where some instrumentors put a span's messages. One outside any trace has no run."""
    time = as_string(record.get("timeUnixNano")).lstrip("0")
    time = time or as_string(record.get("observedTimeUnixNano")).lstrip("0")
    step = Step(_run_of(record), key, as_string(record.get("spanId")), time_of(time))
    attributes = _attributes(record)
    body = object_in(_any_value(record.get("body")))
    name = as_string(record.get("eventName") or first(attributes, "event.name", "otel.event.name"))
    is_of_a_model = name.startswith("gen_ai.") or "gen_ai.input.messages" in attributes
    if is_of_a_model or "messages" in as_object(first(body, "input", "output")):
        # Further choices are alternatives to the first, not later turns.
        is_first_choice = body.get("index") in (None, 0, "0")
        events = [Event(name, body)] if is_first_choice else []
        describe(step, {"gen_ai.operation.name": "chat", **attributes}, events)
        step.kind = "log_record"
    else:
        note_unknown_attributes(step, attributes, [Event(name, body)])
    return step


def joined_to_spans(steps: list[Step]) -> list[Step]:
    """The spans in order of time, each with its log records' messages unless it has its own."""
    spans = {}
    records_by_span = defaultdict(list)
    for step in sorted(steps, key=lambda step: step.start):
        if step.kind == "log_record":
            records_by_span[step.parent].append(step)
        else:
            spans[step.id] = step
    for span_id, records in records_by_span.items():
        span = spans.setdefault(span_id, Step(records[0].run, span_id, "", records[0].start))
        _add_records(span, records)
    return sorted(spans.values(), key=lambda step: (step.start, step.kind == "tool"))


def _add_records(span: Step, records: list[Step]) -> None:
    replies = [turn for record in records for turn in record.answered]
    span.unread += [text for record in records for text in record.unread]
    if span.kind == "tool":
        if replies and not span.result:
            span.result = replace(replies[0], role="tool")
        return
    span.kind = "model"
    span.format = span.format or records[0].format
    span.asked = span.asked or [turn for record in records for turn in record.asked]
    span.answered = span.answered or replies
    span.details = records[0].details | filled(span.details)


def _run_of(span: Fields) -> str:
    run = _identifier(span, "trace")
    if _BASE64_TRACE_ID.fullmatch(run):
        return base64.b64decode(run).hex()
    return run


def _identifier(span: Fields, of: str) -> str:
    keys = _ID_KEYS[of]
    return as_string(first(span, *keys) or first(as_object(span.get("context")), f"{of}_id", f"{of}Id"))


def _attributes(holder: Fields) -> Fields:
    """A span's or an event's attributes under dotted keys, however the export nests them."""
    given = unpacked(first(holder, "attributes", "span_attributes", "tags", "fields"))
    attributes = dict(given) if isinstance(given, dict) else _key_values(given)
    for column in holder:
        if column.startswith("attributes."):
            attributes[column.removeprefix("attributes.")] = holder[column]
    for key, value in list(attributes.items()):
        _flatten(attributes, key, literal(value) if key in _LISTS else value)
    return {key: value for key, value in attributes.items() if value is not None}


def _flatten(attributes: Fields, key: str, value: Any) -> None:
    """Puts the value under its key, and everything inside it under a dotted one."""
    attributes[key] = value
    if isinstance(value, dict):
        for name, item in value.items():
            _flatten(attributes, f"{key}.{name}", item)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            _flatten(attributes, f"{key}.{index}", item)


def _key_values(pairs: Any) -> Fields:
    return {as_string(pair.get("key")): _any_value(pair.get("value")) for pair in objects(pairs)}


def _any_value(typed: Any) -> Any:
    """The plain value of OTLP's `AnyValue`, such as `{"stringValue": "Hi"}`."""
    if not isinstance(typed, dict):
        return typed
    kind, value = next(iter(typed.items()), ("", None))
    if kind.startswith("array"):
        return [_any_value(item) for item in objects(as_object(value).get("values"))]
    if kind.startswith("kvlist"):
        return _key_values(as_object(value).get("values"))
    return value
