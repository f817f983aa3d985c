"""OpenTelemetry's spans and log records: OTLP JSON, Jaeger, Phoenix, MLflow, and the flat lists of SDKs."""

import base64
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from evalbot.core.digest import digest
from evalbot.traces.conversation.errors import error_message
from evalbot.traces.fields import lookup
from evalbot.traces.importers.source import SourceTrace
from evalbot.traces.importers.span_attributes import Event, describe
from evalbot.traces.importers.steps import WHOLE_TRACE, Step, new_step, time_of
from evalbot.traces.trace import CONTENT_FIELDS, Fields
from evalbot.traces.values import as_object, as_string, filled, first, literal, object_in, objects, unpacked

# The older names are those of Tempo's exports.
_NESTING = (
    *("resourceSpans", "resource_spans", "batches", "data", "result", "trace", "traces"),
    *("scopeSpans", "scope_spans", "instrumentationLibrarySpans", "spans"),
)
KEYS = {*_NESTING, "attributes", "traceId", "traceID", "trace_id", "context.trace_id", "resourceLogs"}
_PARENT = ("parentSpanId", "parentSpanID", "parent_span_id", "parent_id", "parentId")
_BASE64_TRACE_ID = re.compile(r"[A-Za-z0-9+/]{22}==")
# A table's cell holds these lists as text.
_LISTS = ("llm.input_messages", "llm.output_messages", "retrieval.documents")


def steps_in(row: SourceTrace) -> Iterator[Step]:
    yield from spans_in(row.fields)
    for resource in objects(row.fields.get("resourceLogs")):
        for scope in objects(resource.get("scopeLogs")):
            for position, record in enumerate(objects(scope.get("logRecords"))):
                yield _log_record(record, digest([position, record]))


def spans_in(fields: Fields, run: str = "", parent: str = "") -> Iterator[Step]:
    """A span inside a trace or another span need not repeat their ids."""
    run = _run_of(fields) or run
    if isinstance(fields.get("context.span_id"), dict):  # pandas writes a table column by column.
        for row in fields["context.span_id"]:
            yield from spans_in({name: as_object(column).get(row) for name, column in fields.items()})
    elif _identifier(fields, "span") and run and _is_span(fields):
        yield (step := _span(fields, run, parent))
        for child in objects(first(fields, "children", "child_spans")):
            yield from spans_in(child, run, step.id)
    # A row with text is a trace of its own, whatever else it carries.
    elif fields.keys().isdisjoint(CONTENT_FIELDS) or "spans" in fields:
        values = (unpacked(fields[key]) for key in _NESTING if key in fields)
        nested = (inner for value in values for inner in objects(value) or objects([value]))
        steps = (step for inner in nested for step in spans_in(inner, run))
        if head := next(steps, None):
            yield head
            yield from steps
            if assessments := objects(as_object(fields.get("info", fields)).get("assessments")):
                yield Step(head.run, WHOLE_TRACE, details=_assessed(assessments))


def _is_span(fields: Fields) -> bool:
    """A plain trace may carry the ids of its span too."""
    has_attributes = any(key.startswith(("attributes", "span_attributes")) for key in fields)
    is_span = has_attributes or "startTimeUnixNano" in fields or "operationName" in fields
    return is_span and "messages" not in fields


def _span(span: Fields, run: str, inside: str) -> Step:
    attributes = _attributes(span)
    parents = (lookup(span, path) for path in (*_PARENT, "parentSpanContext.spanId", "references.0.spanID"))
    run = unpacked(attributes.get("mlflow.traceRequestId")) or run
    step = new_step(span, "", run, _identifier(span, "span"), next(filter(None, parents), inside))
    if "operationName" in span and isinstance(span.get("duration"), int):
        step.end = step.start[0] + span["duration"] * 1000, ""
    # Phoenix moves the kind out of the attributes. OpenTelemetry's own kinds, such as CLIENT, name no step.
    if kind := first(span, "span_kind", "spanKind"):
        attributes = {"phoenix.span.kind": kind} | attributes
    events = [*map(_event, objects(first(span, "events", "span_events", "logs")))]
    describe(step, attributes, events)
    step.fail(_error_of(span, events))
    return step


def _error_of(span: Fields, events: list[Event]) -> str:
    """The message of a span whose status is an error. Blank for any other span."""
    status = as_object(span.get("status"))
    code = first(status, "code", "status_code") or first(span, "status_code", "statusCode", "status")
    if code != 2 and not as_string(code).upper().endswith("ERROR"):
        return ""
    message = first(status, "message", "description") or first(span, "status_message", "statusMessage")
    for _, details in events:
        message = message or details.get("exception.message")
    return error_message(message or True)


def _event(event: Fields) -> Event:
    details = _attributes(event) | object_in(event.get("body"))
    return as_string(first(event, "name", "event_name") or first(details, "event", "event.name")), details


def _assessed(assessments: list[Fields]) -> Fields:
    """MLflow's feedback on a trace, and what was expected of it."""
    named = {as_string(first(each, "assessment_name", "name")): each for each in assessments}
    return {
        field: filled({name: lookup(each, path) for name, each in named.items()})
        for field, path in (("scores", "feedback.value"), ("expected", "expectation.value"))
    }


def _log_record(record: Fields, key: str) -> Step:
    """Some GenAI instrumentations put a span's messages there. One outside any trace has no run."""
    times = (as_string(record.get(name)).lstrip("0") for name in ("timeUnixNano", "observedTimeUnixNano"))
    step = Step(_run_of(record), key, as_string(record.get("spanId")), time_of(next(filter(None, times), "")))
    attributes, body = _attributes(record), object_in(_any_value(record.get("body")))
    name = as_string(record.get("eventName") or attributes.get("event.name"))
    if name.startswith("gen_ai.") or "messages" in as_object(first(body, "input", "output")):
        # Further choices are alternatives to the first, not later turns.
        events = [] if body.get("index") not in (None, 0, "0") else [(name, body)]
        describe(step, {"gen_ai.operation.name": "chat", **attributes}, events)
        step.kind = "logged"
    return step


def joined_to_spans(steps: list[Step]) -> list[Step]:
    """Each log record's messages move to its span, unless that has its own. Gives spans in order of time."""
    joined, logged = {}, defaultdict(list)
    for step in sorted(steps, key=lambda step: step.start):
        if step.kind == "logged":
            logged[step.parent].append(step)
        else:
            joined[step.id] = step
    for span_id, records in logged.items():
        span = joined.setdefault(span_id, Step(records[0].run, span_id, "", records[0].start))
        replies = [turn for record in records for turn in record.answered]
        if span.kind == "tool":
            span.result = span.result or (replace(replies[0], role="tool") if replies else None)
            continue
        span.kind, span.format = "model", span.format or records[0].format
        span.asked = span.asked or [turn for record in records for turn in record.asked]
        span.answered = span.answered or replies
        span.details = records[0].details | filled(span.details)
    return sorted(joined.values(), key=lambda step: (step.start, step.kind == "tool"))


def _run_of(span: Fields) -> str:
    run = _identifier(span, "trace")
    return base64.b64decode(run).hex() if _BASE64_TRACE_ID.fullmatch(run) else run


def _identifier(span: Fields, of: str) -> str:
    own = first(span, f"{of}Id", f"{of}ID", f"{of}_id", f"context.{of}_id")
    return as_string(own or first(as_object(span.get("context")), f"{of}_id", f"{of}Id"))


def _attributes(holder: Fields) -> Fields:
    """Under dotted keys, however the export nests them."""
    given = unpacked(first(holder, "attributes", "span_attributes", "tags", "fields"))
    attributes = _key_values(given) if isinstance(given, list) else dict(as_object(given))
    attributes |= {k.removeprefix("attributes."): v for k, v in holder.items() if k.startswith("attributes.")}
    for key, value in list(attributes.items()):
        attributes.update(_flattened(key, literal(value) if key in _LISTS else value))
    return {key: value for key, value in attributes.items() if value is not None}


def _flattened(key: str, value: Any) -> Iterator[tuple[str, Any]]:
    yield key, value
    if isinstance(value, dict | list):
        for inner, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _flattened(f"{key}.{inner}", item)


def _key_values(pairs: Any) -> Fields:
    return {as_string(pair.get("key")): _any_value(pair.get("value")) for pair in objects(pairs)}


def _any_value(typed: Any) -> Any:
    if not isinstance(typed, dict):
        return typed
    kind, value = next(iter(typed.items()), ("", None))
    if kind.startswith("array"):
        return [_any_value(item) for item in objects(as_object(value).get("values"))]
    return _key_values(as_object(value).get("values")) if kind.startswith("kvlist") else value
