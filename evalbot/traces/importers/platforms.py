"""The exports of tracing platforms, as steps: LangSmith, Braintrust, Langfuse, and others such as Opik."""

from collections.abc import Iterator
from typing import Any

from evalbot.traces.conversation.errors import error_message
from evalbot.traces.importers.format_keys import OPIK_TRACE
from evalbot.traces.importers.source import SourceTrace
from evalbot.traces.importers.source_texts import texts_in
from evalbot.traces.importers.span_attributes import NO_TOOL, describe, name_tool
from evalbot.traces.importers.steps import WHOLE_TRACE, Step, kind_of, new_step
from evalbot.traces.trace import Fields, bookkeeping
from evalbot.traces.values import (
    as_list,
    as_object,
    as_string,
    by_plain_key,
    filled,
    first,
    object_in,
    objects,
    plain,
    scalars,
    unpacked,
)

_UUID_LENGTH = 36
_OBSERVATIONS = (
    *("GENERATION", "SPAN", "EVENT", "AGENT", "TOOL", "CHAIN"),
    *("RETRIEVER", "EVALUATOR", "EMBEDDING", "GUARDRAIL"),
)
# Langfuse's columns that may hold a list and are no score.
_NO_SCORES = (
    *("tags", "tracetags", "input", "output", "metadata"),
    *("observations", "scores", "toolcalls", "toolcallnames"),
)
_PARENT_KEYS = ("parent_span_id", "parentSpanId", "parent_id", "parentId")


def langsmith(row: SourceTrace) -> Iterator[Step]:
    """LangSmith's runs, as a flat list or nested in `child_runs`."""
    return _langsmith_run(row.fields, None)


def _langsmith_run(run: Fields, above: Step | None) -> Iterator[Step]:
    key = first(run, "id", "run_id")
    is_run = "run_type" in run or "dotted_order" in run
    if not key or not is_run or run.keys().isdisjoint(("inputs", "outputs", "trace_id")):
        return
    if above:
        step = new_step(run, "langsmith", above.run, key, above.id)
    else:
        ancestors = as_list(run.get("parent_run_ids")) or [run.get("parent_run_id")]
        root = as_string(run.get("dotted_order")).partition(".")[0][-_UUID_LENGTH:]
        trace = run.get("trace_id") or root or ancestors[0] or key
        step = new_step(run, "langsmith", trace, key, ancestors[-1])
    if run.get("run_type"):
        step.record(run["run_type"], run.get("inputs"), run.get("outputs") or None)
    else:
        # The SDK sends a run as it starts, and then a patch that has its output but not its type.
        step.record(None, run.get("inputs"), None)
        step.late_output = run.get("outputs") or None
    step.fail(error_message(run.get("error")))
    metadata = object_in(run.get("metadata")) | as_object(object_in(run.get("extra")).get("metadata"))
    feedback = object_in(run.get("feedback_stats"))
    step.details = {
        "model": metadata.get("ls_model_name"),
        "session": first(metadata, "session_id", "thread_id", "conversation_id") or run.get("thread_id"),
        "scores": filled({name: _feedback_value(stats) for name, stats in feedback.items()}),
    }
    if not step.parent:
        step.details |= {"name": step.name, "tags": unpacked(run.get("tags")), "error": run.get("error")}
        step.details |= bookkeeping(run)
    yield step
    for child in objects(run.get("child_runs")):
        yield from _langsmith_run(child, step)


def _feedback_value(stats: Any) -> Any:
    """The category that was given, or each one's count if they differ, or else the mean score."""
    if not isinstance(stats, dict):
        return stats
    counts = as_object(stats.get("values"))
    if len(counts) == 1:
        return next(iter(counts))
    return counts or stats.get("avg")


def braintrust(row: SourceTrace) -> Iterator[Step]:
    """Braintrust's logs and experiments, with one row for each span."""
    span = row.fields
    if not (span.get("span_id") and span.get("root_span_id")) or "messages" in span:
        return
    attributes = object_in(span.get("span_attributes"))
    metrics = object_in(span.get("metrics"))
    metadata = object_in(span.get("metadata"))
    times = {"start_time": metrics.get("start") or span.get("created"), "end_time": metrics.get("end")}
    parent = next(iter(as_list(unpacked(span.get("span_parents")))), "")
    step = new_step(attributes | times, "braintrust", span["root_span_id"], span["span_id"], parent)
    label = "score" if attributes.get("purpose") == "scorer" else attributes.get("type")
    step.record(label, span.get("input"), span.get("output"))
    step.fail(error_message(span.get("error")))
    step.details = {"model": metadata.get("model"), "scores": filled(object_in(span.get("scores")))}
    if not step.parent:
        step.details |= {key: span.get(key) for key in ("expected", "tags", "error")}
        step.details |= {"name": step.name, "metadata": scalars(metadata)} | bookkeeping(span)
    yield step


def flat_span(row: SourceTrace) -> Iterator[Step]:
    """A span that has its input and output as fields, as Opik's do, or the trace above such spans."""
    fields = row.fields
    if "messages" in fields or "label" in fields:
        return
    if _is_flat_span(fields):
        run = first(fields, "trace_id", "traceId")
        key = first(fields, "span_id", "spanId", "id")
        step = new_step(fields, "spans", run, key, first(fields, *_PARENT_KEYS))
    elif fields.keys() >= {"id", "start_time"} and not OPIK_TRACE.isdisjoint(fields):
        step = new_step(fields, "spans", fields["id"], WHOLE_TRACE, "")
        step.details = {"name": step.name, "session": fields.get("thread_id"), "tags": fields.get("tags")}
    else:
        return
    step.record(_type_of(fields), first(fields, "input", "inputs"), first(fields, "output", "outputs"))
    error = first(fields, "error_info", "error", "exception")
    step.fail(error_message(unpacked(error)))
    scores = objects(unpacked(fields.get("feedback_scores")))
    step.details["scores"] = {as_string(s.get("name")): first(s, "category_name", "value") for s in scores}
    step.details["model"] = fields.get("model")
    yield step
    for inner in objects(fields.get("spans")):
        above = {"trace_id": step.run, "parent_span_id": None if step.id == WHOLE_TRACE else step.id}
        yield from flat_span(SourceTrace(above | inner, row.file, row.line))


def _is_flat_span(fields: Fields) -> bool:
    """A plain trace may carry the ids of its span too, so it takes two more signs."""
    if not first(fields, "trace_id", "traceId") or not first(fields, "span_id", "spanId", "id"):
        return False
    label = _type_of(fields)
    has_span_type = label == "general" or kind_of(label) != "other"
    has_start = first(fields, "start_time", "startTime", "started_at") is not None
    has_parent_key = not fields.keys().isdisjoint(_PARENT_KEYS)
    return has_span_type + has_start + has_parent_key >= 2


def _type_of(span: Fields) -> Any:
    return first(span, "type", "span_type", "kind")


def langfuse(source: SourceTrace) -> Iterator[Step]:
    """A Langfuse trace with its observations, or a row of the separate exports of either."""
    row = source.fields
    if _is_observation(row):
        yield _observation(row)
        return
    trace = as_object(row.get("trace")) or row
    listed = objects(row.get("observations") or trace.get("observations"))
    # Inside their trace, observations need not have ids.
    observations = [
        each
        | {
            "id": each.get("id") or str(number),
            "traceId": first(each, "traceId", "trace_id") or trace.get("id"),
        }
        for number, each in enumerate(listed)
    ]
    if not any(map(_is_observation, observations)):
        observations = []
    is_trace = "timestamp" in trace and ("bookmarked" in trace or "htmlPath" in trace)
    if "id" in trace and (is_trace or observations or row.keys() >= {"trace", "observations"}):
        details = {key: trace.get(key) for key in ("name", "timestamp")} | filled(_details(trace))
        step = Step(as_string(trace["id"]), WHOLE_TRACE, format="langfuse", details=details)
        step.record("trace", trace.get("input"), trace.get("output"))
        if not observations:
            step.unread += texts_in(listed, path=("observations",))
        yield step
    yield from map(_observation, observations)


def _is_observation(row: Fields) -> bool:
    """A plain trace may have such a `type` and ids too, but neither the capitals nor a start."""
    if not row.keys().isdisjoint((*_PARENT_KEYS, "project_name", "last_updated_at")):
        return False  # Another platform's span.
    kind = as_string(row.get("type"))
    if first(row, "startTime", "start_time"):
        kind = kind.strip().upper()
    return kind in _OBSERVATIONS and _has_ids(row)


def _has_ids(row: Fields) -> bool:
    return "id" in row and bool(first(row, "traceId", "trace_id"))


def _observation(row: Fields) -> Step:
    fields = by_plain_key(row)
    step = new_step(row, "langfuse", fields.get("traceid"), row["id"], fields.get("parentobservationid"))
    attributes = _kept_attributes(row)
    name_tool(step, attributes)
    label = row.get("type")
    given = first(row, "input")
    returned = first(row, "output")
    if attributes and given is None and returned is None:
        describe(step, {"langfuse.observation.type": label} | attributes, [])
    elif NO_TOOL not in (step.tool or step.name):
        is_tool = "gen_ai.tool.name" in attributes or "ai.toolCall.name" in attributes
        step.record("tool" if is_tool else label, given, returned)
    # Of an answer with words and calls, `output` may hold only the words.
    names = as_list(unpacked(fields.get("toolcallnames")))
    calls = as_list(unpacked(fields.get("toolcalls")))
    named_calls = [object_in(call) | {"name": name} for name, call in zip(names, calls, strict=False)]
    step.add_calls(named_calls or attributes.get("ai.response.toolCalls"))
    if fields.get("level") == "ERROR":
        step.fail(error_message(fields.get("statusmessage") or True))
    step.format = "langfuse"
    step.details = _details(row)
    if step.kind == "model":
        step.details["model"] = first(fields, "model", "providedmodelname")
    return step


def _kept_attributes(observation: Fields) -> Fields:
    """The span's attributes that Langfuse did not map, such as a tool's own name."""
    metadata = object_in(observation.get("metadata"))
    dotted = {key.removeprefix("attributes."): value for key, value in metadata.items() if "." in key}
    return dotted | object_in(metadata.get("attributes"))


def _details(row: Fields) -> Fields:
    """The trace's own fields, which current exports repeat on each observation."""
    fields = by_plain_key(row)
    return {
        "name": fields.get("tracename"),
        "environment": fields.get("environment"),
        "release": fields.get("release"),
        "tags": unpacked(first(fields, "tags", "tracetags")),
        "session": fields.get("sessionid"),
        "scores": _scores(row),
    }


def _scores(row: Fields) -> Fields:
    """Langfuse's scores: a list, an object, or in the table's export a column each that holds a list."""
    listed = unpacked(row.get("scores"))
    scores = {}
    for score in sorted(objects(listed), key=lambda score: score.get("source") == "ANNOTATION"):
        scores[as_string(score.get("name"))] = first(score, "stringValue", "string_value", "value")
    by_name = dict(as_object(listed))
    for column, cell in row.items():
        if plain(column) in _NO_SCORES:
            continue
        values = unpacked(cell)
        if as_list(values) and not objects(values):
            by_name[column] = values
    return scores | filled({name: _only(values) for name, values in by_name.items()})


def _only(values: Any) -> Any:
    if isinstance(values, list) and len(values) == 1:
        return values[0]
    return values
