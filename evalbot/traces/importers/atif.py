"""The Agent Trajectory Interchange Format, which Harbor writes."""

from collections.abc import Iterator
from typing import Any

from evalbot.traces.conversation import Turn
from evalbot.traces.conversation.model import said_by
from evalbot.traces.conversation.parts import result_turn
from evalbot.traces.conversation.payloads import logged_turns
from evalbot.traces.fields import lookup, without
from evalbot.traces.importers.source import Found, SourceTrace
from evalbot.traces.importers.source_texts import prose_in, texts_in
from evalbot.traces.trace import CONTENT_FIELDS, Fields, bookkeeping
from evalbot.traces.values import as_object, as_string, filled, first, object_in, objects, one_or_many

_RESULT_KEYS = {"content", "source_call_id", "subagent_trajectory_ref"}


def traces(row: SourceTrace) -> Iterator[Found]:
    """A trajectory, also where a row holds it under `trajectory`."""
    trajectory = row.fields
    around: Fields = {}
    if not _is_trajectory(trajectory) and trajectory.keys().isdisjoint(CONTENT_FIELDS):
        trajectory = object_in(row.fields.get("trajectory"))
        around = without(row.fields, ["trajectory"])
    if not _is_trajectory(trajectory):
        return
    fields = {
        "model": lookup(trajectory, "agent.model_name"),
        "agent": lookup(trajectory, "agent.name"),
        "session": trajectory.get("session_id"),
    }
    fields = filled(fields | bookkeeping(trajectory)) | around
    key = as_string(around.get("id")) or _id(trajectory)
    steps = [without(step, ["extra"]) | {"role": step.get("source")} for step in objects(trajectory["steps"])]
    source = [text._replace(has_role=False) for text in texts_in(steps, path=("steps",))]
    for number, step in enumerate(steps):
        source += prose_in(step.get("observation"), ("steps", number, "observation"))
    yield row.trace("atif", key, _turns(trajectory), fields, source)


def _is_trajectory(fields: Fields) -> bool:
    """Whether it is a trajectory. Some writers give the version as a bare number."""
    if "schema_version" not in fields or "steps" not in fields:
        return False
    has_steps = any(step.keys() >= {"step_id", "source"} for step in objects(fields["steps"]))
    return has_steps or as_string(fields["schema_version"]).startswith("ATIF")


def _id(trajectory: Fields) -> str:
    return as_string(first(trajectory, "trajectory_id", "session_id"))


def _turns(trajectory: Fields) -> list[Turn]:
    subagents = objects(trajectory.get("subagent_trajectories"))
    turns: list[Turn] = []
    for step in objects(trajectory.get("steps")):
        said = _message_turns(step)
        # After a summary, the steps that were kept are written again.
        if step.get("is_copied_context") and all(turn in turns for turn in said):
            continue
        calls = [call for turn in said for call in turn.calls]
        for number, result in enumerate(_results(step.get("observation"))):
            call_id = result.get("source_call_id") or ""
            if not call_id and number < len(calls):
                call_id = calls[number].id
            references = objects(result.get("subagent_trajectory_ref"))
            called = [each for each in subagents if _id(each) in map(_id, references)]
            subagents = [each for each in subagents if each not in called]
            tool = next((call.name for call in calls if call.id == call_id), "")
            said += _subagent_turns(called, tool)
            said.append(result_turn(result.get("content"), call_id))
            if len(called) < len(references):
                said[-1].extras["subagent_trajectory_ref"] = references
        extra = as_object(step.get("extra"))
        if extra.get("is_sidechain"):
            said = said_by(as_string(extra.get("agent_id", "subagent")), said)
        turns += said
    return [*turns, *_subagent_turns(subagents, "")]


def _message_turns(step: Fields) -> list[Turn]:
    message = {"role": step.get("source", "agent"), "content": step.get("message")}
    message |= {key: step.get(key) for key in ("tool_calls", "reasoning_content")}
    return [turn for turn in logged_turns([message], "user") if turn.parts or turn.calls or turn.reasoning]


def _results(observation: Any) -> list[Fields]:
    """An observation's results. A writer may leave out the objects around one."""
    results = []
    for result in one_or_many(as_object(observation).get("results", observation) or []):
        if _RESULT_KEYS.isdisjoint(as_object(result)):
            result = {"content": result}
        results.append(result)
    return results


def _subagent_turns(trajectories: list[Fields], tool: str) -> Iterator[Turn]:
    for each in trajectories:
        yield from said_by(tool or as_string(lookup(each, "agent.name") or "subagent"), _turns(each))
