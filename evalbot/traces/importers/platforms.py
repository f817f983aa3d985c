"""The exports of tracing platforms, as steps: LangSmith, Braintrust and Langfuse."""

from collections.abc import Iterator
from typing import Any

from evalbot.traces.conversation.errors import error_message
from evalbot.traces.importers.source import SourceTrace
from evalbot.traces.importers.span_attributes import NO_TOOL, describe, name_tool
from evalbot.traces.importers.steps import WHOLE_TRACE, Step, new_step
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

KEYS = {"run_type", "root_span_id"}
KEYS |= {"observations", "traceId", "trace_id", "htmlPath", "bookmarked", "dataType"}
_UUID_LENGTH = 36
_SCORE_VALUE = ("stringValue", "string_value", "value")
_OBSERVATIONS = (
    *("GENERATION", "SPAN", "EVENT", "AGENT", "TOOL", "CHAIN"),
    *("RETRIEVER", "EVALUATOR", "EMBEDDING", "GUARDRAIL"),
)
# Langfuse's columns that may hold a list and are no score.
_NO_SCORES = (
    *("tags", "tracetags", "input", "output", "metadata"),
    *("observations", "scores", "toolcalls", "toolcallnames"),
)


def langsmith(row: SourceTrace) -> Iterator[Step]:
    """Runs, as a flat list or nested in `child_runs`."""
    return _langsmith_run(row.fields, None)


def _langsmith_run(run: Fields, above: Step | None) -> Iterator[Step]:
    key, parent = first(run, "id", "run_id"), run.get("parent_run_id")
    if "run_type" not in run or not key or run.keys().isdisjoint(("inputs", "outputs", "trace_id")):
        return
    root = as_string(run.get("dotted_order")).partition(".")[0][-_UUID_LENGTH:]
    trace = above.run if above else run.get("trace_id") or root or parent or key
    step = new_step(run, "langsmith", trace, key, above.id if above else parent)
    step.record(run["run_type"], run.get("inputs"), run.get("outputs") or None)
    step.fail(error_message(run.get("error")))
    metadata, feedback = as_object(object_in(run.get("extra")).get("metadata")), run.get("feedback_stats")
    step.details = {
        "model": metadata.get("ls_model_name"),
        "session": first(metadata, "session_id", "thread_id", "conversation_id"),
        "scores": filled({name: as_object(stats).get("avg") for name, stats in object_in(feedback).items()}),
    }
    if not step.parent:
        step.details |= {"name": step.name, "tags": unpacked(run.get("tags")), "error": run.get("error")}
        step.details |= bookkeeping(run)
    yield step
    for child in objects(run.get("child_runs")):
        yield from _langsmith_run(child, step)


def braintrust(row: SourceTrace) -> Iterator[Step]:
    """Logs and experiments, with one row for each span."""
    span = row.fields
    if not (span.get("span_id") and span.get("root_span_id")) or "messages" in span:
        return
    attributes, metrics = object_in(span.get("span_attributes")), object_in(span.get("metrics"))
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


def langfuse(source: SourceTrace) -> Iterator[Step]:
    """A trace with its observations, or a row of the separate exports of traces, observations and scores."""
    row, fields = source.fields, by_plain_key(source.fields)
    if _is_observation(row):
        yield _observation(row)
    elif fields.keys() >= {"datatype", "name", "source"} and fields.keys().isdisjoint(("input", "output")):
        subject = as_object(fields.get("subject"))
        run = fields.get("traceid") or subject.get("id" if subject.get("kind") == "trace" else "traceId")
        yield Step(as_string(run), f"score {row.get('id')}", details={"scores": _scores({"scores": [row]})})
    else:
        trace = as_object(row.get("trace")) or row
        listed = objects(row.get("observations") or trace.get("observations"))
        # One of a type that is new to evalbot still belongs with the others.
        inside = [*filter(_has_ids, listed)] if any(map(_is_observation, listed)) else []
        is_trace = "timestamp" in trace and ("bookmarked" in trace or "htmlPath" in trace)
        if "id" in trace and (is_trace or inside or row.keys() >= {"trace", "observations"}):
            details = {key: trace.get(key) for key in ("name", "timestamp")} | filled(_details(trace))
            step = Step(as_string(trace["id"]), WHOLE_TRACE, format="langfuse", details=details)
            step.record("trace", trace.get("input"), trace.get("output"))
            yield step
        yield from map(_observation, inside)


def _is_observation(row: Fields) -> bool:
    """A plain trace may have such a `type` and ids too, but neither the capitals nor a start."""
    kind = as_string(row.get("type"))
    kind = kind.strip().upper() if first(row, "startTime", "start_time") else kind
    return kind in _OBSERVATIONS and _has_ids(row)


def _has_ids(row: Fields) -> bool:
    return "id" in row and bool(first(row, "traceId", "trace_id"))


def _observation(row: Fields) -> Step:
    fields = by_plain_key(row)
    step = new_step(row, "langfuse", fields["traceid"], row["id"], fields.get("parentobservationid"))
    # Langfuse keeps here the attributes that it did not map, such as a tool's own name.
    metadata = object_in(row.get("metadata"))
    attributes = {k.removeprefix("attributes."): v for k, v in metadata.items() if "." in k}
    attributes |= object_in(metadata.get("attributes"))
    name_tool(step, attributes)
    label = row.get("type")
    is_tool = "gen_ai.tool.name" in attributes or "ai.toolCall.name" in attributes
    given, returned = first(row, "input"), first(row, "output")
    if attributes and given is None and returned is None:
        describe(step, {"langfuse.observation.type": label} | attributes, [])
    elif NO_TOOL not in (step.tool or step.name):
        step.record("tool" if is_tool else label, given, returned)
    # Of an answer with words and calls, `output` may hold only the words.
    names, calls = (as_list(unpacked(fields.get(key))) for key in ("toolcallnames", "toolcalls"))
    listed = [object_in(call) | {"name": name} for name, call in zip(names, calls, strict=False)]
    step.add_calls(listed or attributes.get("ai.response.toolCalls"))
    if fields.get("level") == "ERROR":
        step.fail(error_message(fields.get("statusmessage") or True))
    step.format, step.details = "langfuse", _details(row)
    if step.kind == "model":
        step.details["model"] = first(fields, "model", "providedmodelname")
    return step


def _details(row: Fields) -> Fields:
    """Current exports repeat the trace's own fields on each observation."""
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
    """They are a list, an object, or in the table's export a column each that holds a list."""
    listed = unpacked(row.get("scores"))
    scores = {as_string(each.get("name")): first(each, *_SCORE_VALUE) for each in objects(listed)}
    columns = {key: unpacked(value) for key, value in row.items() if plain(key) not in _NO_SCORES}
    columns = {key: values for key, values in columns.items() if as_list(values) and not objects(values)}
    return scores | filled({name: _only(value) for name, value in (as_object(listed) | columns).items()})


def _only(values: Any) -> Any:
    return values[0] if isinstance(values, list) and len(values) == 1 else values
