"""One conversation from a run's steps, with everything that was said or called in it exactly once."""

import sys
from collections.abc import Callable, Iterator
from functools import partial

from evalbot.traces.conversation import ToolCall, Turn, Unread
from evalbot.traces.conversation.errors import failure_fields
from evalbot.traces.conversation.messages import grouped
from evalbot.traces.conversation.model import said_by
from evalbot.traces.importers import guardrails
from evalbot.traces.importers.retelling import Entry, canonical, is_same_call, is_same_run, ran_with
from evalbot.traces.importers.source import Found, SourceTrace
from evalbot.traces.importers.spans import joined_to_spans
from evalbot.traces.importers.steps import WHOLE_TRACE, Step
from evalbot.traces.importers.thread import Thread
from evalbot.traces.trace import Fields
from evalbot.traces.values import filled

# A second record of a model call starts within this many steps of the first.
_NEARBY = 16
# The position of the step at which it is due, and its order among those that are due there.
_Action = tuple[int, int, Callable[[], None]]


def stitch(recorded: list[Step], place: SourceTrace) -> Found:
    run, steps = recorded[0].run, _nested(joined_to_spans(recorded))
    guards = guardrails.checks_among(steps)
    steps = [step for step in steps if guards.keys().isdisjoint((step, *step.above))]
    if not any(step.asked or step.answered or (step.error and step.kind == "model") for step in steps):
        is_unrelated = all(step.kind not in ("model", "tool") for step in steps)
        reason = "no span of this trace recorded a prompt or a reply"
        return place.skipped(reason, run, unrelated=is_unrelated)
    _arrange(steps)
    _mark_repeats([step for step in steps if step.kind in ("model", "tool")])
    turns = _conversation(steps, None)
    guardrails.add_doubtful_words(turns, guards, steps)
    documents = dict.fromkeys(document for step in steps for document in step.documents)
    fields: Fields = {"context": [text for text in documents if not any(text in t.text for t in turns)]}
    fields = filled(fields | {"guardrails": [guardrails.report(*each) for each in guards.items()]})
    steps.sort(key=lambda step: step.kind != "model")
    for step in steps:
        fields |= {key: value for key, value in filled(step.details).items() if key not in fields}
    failed = [step for step in steps if step.error and step.kind != "tool" and not step.inside]
    ends_in_reply = bool(turns) and turns[-1].role == "assistant" and not turns[-1].calls
    if ends_in_reply:
        failed = [step for step in failed if step.kind != "model" and not step.parent]
    if failed:
        fields |= failure_fields(failed[0].error)
    if scores := {name: value for step in recorded for name, value in step.details.get("scores", {}).items()}:
        fields["scores"] = scores
    return place.trace(next((step.format for step in steps if step.format), "otel-genai"), run, turns, fields)


def _nested(steps: list[Step]) -> list[Step]:
    """Each with the steps above it, and without those that stand aside."""
    by_id = {step.id: step for step in steps}
    parents = {step: by_id.get(step.parent) or by_id.get(WHOLE_TRACE) for step in steps}
    for step in steps:
        inner = step
        while (outer := parents[inner]) and outer is not step and outer not in step.above:
            step.above.append(inner := outer)
        parents[inner] = None  # A loop of parents is cut where it closes.
    return [step for step in steps if all(each.kind != "aside" for each in (step, *step.above))]


def _arrange(steps: list[Step]) -> None:
    """A framework and the client inside it may both record one call. Only one step keeps its kind."""
    for position, step in enumerate(steps):
        step.position = position
        for outer in step.above:
            outer.below.append(step)
    for step in sorted(steps, key=lambda step: len(step.above)):
        tool = step.inside = next((outer for outer in step.above if outer.kind == "tool"), None)
        if tool and step.kind == "tool" and is_same_run(tool, step):
            step.kind = "other"
            tool.result, tool.call_id = tool.result or step.result, tool.call_id or step.call_id
    models = {step for step in steps if step.kind == "model" and (step.asked or step.answered)}
    models -= {outer for step in models for outer in step.above if outer.inside is step.inside}
    for step in steps:
        if step.kind == "model" and step not in models:
            step.kind = "other"


def _mark_repeats(calls: list[Step]) -> None:
    """Model calls that another instrumentor recorded too. Both move to the tool that either is in."""
    for number, step in enumerate(calls):
        tool_ran = False
        for earlier in reversed(calls[max(number - _NEARBY, 0) : number]) if step.kind == "model" else ():
            tool_ran |= earlier.kind == "tool"
            may_join = earlier.kind == "model" and len({earlier.inside, step.inside} - {None}) < 2
            if may_join and (not tool_ran or earlier.overlaps(step)) and is_same_call(earlier, step):
                earlier.inside = step.inside = earlier.inside or step.inside
                step.is_repeat = True
                break


def _conversation(run: list[Step], tool: Step | None) -> list[Turn]:
    """That of the agent which ran as this tool, or with None the outermost."""
    thread, steps = Thread(), [step for step in run if step.inside is tool]
    actions: list[_Action] = []
    for step in steps:
        if step.kind == "model":
            actions.append((step.position, 0, partial(thread.add_call, step)))
        elif step.kind == "tool":
            actions.append((step.position, 0, partial(_add_tool, thread, step, run)))
        elif step.asked or step.answered:
            actions += _enclosing_actions(thread, step, steps)
    for *_, action in sorted(actions, key=lambda action: action[:2]):
        action()
    return thread.turns()


def _enclosing_actions(thread: Thread, step: Step, steps: list[Step]) -> Iterator[_Action]:
    """For an agent, a chain or another function, whose words mostly repeat the calls inside it."""
    # Where an export has no parents, time tells what is inside.
    below = step.below if step.below or step.above else [s for s in steps if step.start <= s.start < step.end]
    calls = [each for each in below if each.inside is step.inside and each.kind in ("model", "tool")]
    is_speaker = calls or step.is_agent or any(turn.calls for turn in step.answered)
    has_models = any(each.kind == "model" for each in steps)
    # Beside model calls and inside tools, a function's values are no conversation.
    if not is_speaker and (has_models or step.inside):
        return
    above = [outer for outer in step.above if outer.inside is step.inside]
    earliest, *_, last = sorted([step, step, *calls], key=lambda each: each.position)
    if step.asked and not any(outer.asked for outer in above):
        if any(each.kind == "model" for each in calls):
            yield last.position, 1, partial(thread.add_question, step)
        else:
            yield earliest.position, -1, partial(thread.add_input, step, may_repeat=not has_models)
    is_outermost = bool(step.answered) and not any(outer.answered for outer in above)
    if is_outermost or is_speaker:
        deepest_first = sys.maxsize - len(step.above)
        yield last.position, deepest_first, partial(thread.add_output, step, last, is_outermost)


def _add_tool(thread: Thread, step: Step, run: list[Step]) -> None:
    call, tools = thread.call_run_by(step), [s for s in step.below if s.inside is step and s.kind == "tool"]
    if not call and tools and all(map(thread.call_run_by, tools)):
        for each in tools:  # This step only groups the tools of one turn.
            _add_tool(thread, each, run)
        return
    name, call_id = step.tool_name, step.call_id or step.id
    if not call:
        name = name or _name_in_history(step, run[step.position :])
        unnamed = Unread({"type": "tool_call", "id": call_id, "arguments": step.arguments})
        (made,) = grouped("assistant", [ToolCall(name, step.arguments, call_id) if name else unnamed])
        thread.entries.append(call := Entry(made, step.start))
    if call.call:
        call.absorb(Entry(Turn("assistant", [], [ToolCall(name, step.arguments, step.call_id)]), step.start))
        name, call_id = call.call.name, call.call.id
    call.run = step
    call.inner += said_by(name, _conversation(run, step))
    if step.result and not call.result:
        step.result.name, step.result.call_id = name, call_id or step.id
        thread.add_result(call, Entry(step.result, step.start))


def _name_in_history(tool: Step, steps: list[Step]) -> str:
    """For a step that names no tool: what the run's messages call it, if they agree."""
    calls = [call for step in steps for turn in (*step.asked, *step.answered) for call in turn.calls]
    names = {call.name for call in calls if call.id and call.id == tool.call_id}
    names = names or {call.name for call in calls if ran_with(tool, canonical(call.arguments or {}))}
    return names.pop() if len(names) == 1 else ""
