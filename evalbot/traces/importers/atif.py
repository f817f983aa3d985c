"""The Agent Trajectory Interchange Format, which Harbor writes."""

from collections.abc import Iterator
from typing import Any

from evalbot.traces.conversation import Turn
from evalbot.traces.conversation.model import said_by
from evalbot.traces.conversation.parts import result_turn
from evalbot.traces.conversation.payloads import logged_turns
from evalbot.traces.fields import lookup, without
from evalbot.traces.importers.source import Found, SourceTrace
from evalbot.traces.trace import CONTENT_FIELDS, Fields, bookkeeping
from evalbot.traces.values import as_object, as_string, filled, first, object_in, objects, one_or_many

KEYS = {"schema_version", "trajectory"}
_RESULT_KEYS = {"content", "source_call_id", "subagent_trajectory_ref"}


def traces(row: SourceTrace) -> Iterator[Found]:
    trajectory, around = row.fields, {}
    if not _is_trajectory(trajectory) and trajectory.keys().isdisjoint(CONTENT_FIELDS):
        trajectory, around = object_in(row.fields.get("trajectory")), without(row.fields, ["trajectory"])
    if _is_trajectory(trajectory):
        fields = {"model": lookup(trajectory, "agent.model_name"), "agent": lookup(trajectory, "agent.name")}
        fields = filled(fields | {"session": trajectory.get("session_id")} | bookkeeping(trajectory)) | around
        yield row.trace("atif", as_string(around.get("id")) or _id(trajectory), _turns(trajectory), fields)


def _is_trajectory(fields: Fields) -> bool:
    """Some writers give the version as a bare number."""
    if "schema_version" not in fields or "steps" not in fields:
        return False
    has_steps = any(step.keys() >= {"step_id", "source"} for step in objects(fields["steps"]))
    return has_steps or as_string(fields["schema_version"]).startswith("ATIF")


def _id(trajectory: Fields) -> str:
    return as_string(first(trajectory, "trajectory_id", "session_id"))


def _turns(trajectory: Fields) -> list[Turn]:
    embedded = objects(trajectory.get("subagent_trajectories"))
    turns: list[Turn] = []
    for step in objects(trajectory.get("steps")):
        message = {"role": step.get("source", "agent"), "content": step.get("message")}
        message |= {key: step.get(key) for key in ("tool_calls", "reasoning_content")}
        said = [t for t in logged_turns([message], "user") if t.parts or t.calls or t.reasoning]
        # After a summary, the steps that were kept are written again.
        if step.get("is_copied_context") and all(turn in turns for turn in said):
            continue
        calls = [call for turn in said for call in turn.calls]
        for number, result in enumerate(_results(step.get("observation"))):
            call_id = result.get("source_call_id") or (calls[number].id if number < len(calls) else "")
            references = objects(result.get("subagent_trajectory_ref"))
            inner = [each for each in embedded if _id(each) in map(_id, references)]
            embedded = [each for each in embedded if each not in inner]
            name = next((call.name for call in calls if call.id == call_id), "")
            said += [*_of_agents(inner, name), result_turn(result.get("content"), call_id)]
            if len(inner) < len(references):
                said[-1].extras["subagent_trajectory_ref"] = references
        extra = as_object(step.get("extra"))
        if extra.get("is_sidechain"):
            said = said_by(as_string(extra.get("agent_id", "subagent")), said)
        turns += said
    return [*turns, *_of_agents(embedded, "")]


def _results(observation: Any) -> list[Fields]:
    """A writer may leave out the objects around a result."""
    results = as_object(observation).get("results", observation) or []
    return [
        each if as_object(each).keys() & _RESULT_KEYS else {"content": each} for each in one_or_many(results)
    ]


def _of_agents(trajectories: list[Fields], tool: str) -> Iterator[Turn]:
    for each in trajectories:
        yield from said_by(tool or as_string(lookup(each, "agent.name") or "subagent"), _turns(each))
