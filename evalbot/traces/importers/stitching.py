"""One conversation from a run's steps, with everything that was said or called in it exactly once."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from evalbot.traces.conversation import ToolCall, Turn, Unread
from evalbot.traces.conversation.errors import failure_fields
from evalbot.traces.conversation.model import said_by
from evalbot.traces.importers import guardrails
from evalbot.traces.importers.accounting import describe
from evalbot.traces.importers.matching import Entry, canonical, is_same_call, is_same_run, ran_with
from evalbot.traces.importers.misreading import NO_REPLY
from evalbot.traces.importers.source import Found, Skipped, SourceTrace
from evalbot.traces.importers.source_texts import SourceText
from evalbot.traces.importers.spans import joined_to_spans
from evalbot.traces.importers.steps import WHOLE_TRACE, Step, without_copies
from evalbot.traces.importers.thread import Thread
from evalbot.traces.importers.times import NO_TIME
from evalbot.traces.trace import Fields
from evalbot.traces.values import filled

# A second record of a model call starts within this many steps of the first.
_NEARBY = 16


class _Action(NamedTuple):
    """Something to add to the thread."""

    position: int
    """That of the step at which it is due."""
    order: int
    """Among the actions that are due at that step."""
    run: Callable[[], None]


def stitch(recorded: list[Step], scores: Fields) -> Found:
    """The trace of one run. `scores` are those that were exported apart from it."""
    run = recorded[0].run
    place = SourceTrace({}, recorded[0].file, recorded[0].line)
    recorded = without_copies(recorded)
    steps = _nested(joined_to_spans(recorded))
    guards = guardrails.checks_among(steps)
    if guards:
        steps = [step for step in steps if guards.keys().isdisjoint((step, *step.above))]
    unread = [text for step in steps for text in step.unread]
    place.fields = _as_row(unread)
    if not any(step.has_messages or (step.error and step.kind == "model") for step in steps):
        return _skip(place, run, steps, recorded)
    place.start = min((step.start for step in steps if step.start != NO_TIME), default=NO_TIME)
    _arrange(steps)
    _mark_repeats([step for step in steps if step.kind in ("model", "tool")])
    turns = _conversation(steps, None)
    guardrails.add_doubtful_words(turns, guards, steps)

    models_first = sorted(steps, key=lambda step: step.kind != "model")
    reports = [guardrails.report(guard, inside) for guard, inside in guards.items()]
    fields = filled({"context": _unquoted_documents(steps, turns), "guardrails": reports})
    for step in models_first:
        for name, value in filled(step.details).items():
            fields.setdefault(name, value)
    fields |= failure_fields(_error(models_first, turns))
    own_scores = {name: value for step in recorded for name, value in step.details.get("scores", {}).items()}
    fields |= filled({"scores": own_scores | scores})
    source_format = next((step.format for step in models_first if step.format), "otel-genai")
    found = place.trace(source_format, run, turns, fields, unread)
    if isinstance(found, SourceTrace) and NO_REPLY not in found.warnings:
        found.warnings = list(dict.fromkeys([*found.warnings, *_doubts(steps, found.fields)]))
    return found


def _doubts(steps: list[Step], fields: Fields) -> Iterator[str]:
    """Warnings about what the steps leave open."""
    calls = [step for step in steps if step.kind in ("model", "tool")]
    if len(calls) > 1 and any(step.start == NO_TIME for step in calls):
        yield "some of its spans have no start time, so their order is a guess"
    last = fields.get("messages", [{}])[-1]
    is_unanswered = bool(calls) and calls[-1].kind == "model" and not calls[-1].answered
    lacks_reply = last.get("role") == "user" or (is_unanswered and last.get("role") != "assistant")
    if lacks_reply and not fields.get("error"):
        yield "no span holds a reply to its last message"


def _skip(place: SourceTrace, run: str, steps: list[Step], recorded: list[Step]) -> Skipped:
    """Says why a run gives no conversation. `steps` are those of the `recorded` that could have."""
    unread = [text for step in steps for text in step.unread]
    if unread:
        most_telling = max(unread, key=lambda text: text.kind != "text")
        return place.unreadable(f"{describe(most_telling)} cannot be read", run)
    is_unrelated = all(step.kind not in ("model", "tool") for step in steps)
    reason = "no span of this trace recorded a prompt or a reply"
    prose = [text for step in steps for text in step.prose]
    if prose:
        reason = f"no span has an attribute that evalbot knows; if {describe(prose[0])} was said, use `--map`"
    if any(step.has_messages or step.unread for step in recorded):
        reason = "its only prompts are those of an evaluator, a guardrail or an embedding"
    return place.skipped(reason, run, unrelated=is_unrelated)


def _as_row(texts: list[SourceText]) -> Fields:
    """The texts under their keys, as one span would hold them. A refusal suggests a `--map` from it."""
    if not texts:
        return {}
    attributes = {text.path[1]: text.text for text in texts if text.path[0] == "attributes"}
    others = {str(text.path[0]): text.text for text in texts if text.path[0] != "attributes"}
    return filled({"attributes": attributes}) | others


def _unquoted_documents(steps: list[Step], turns: list[Turn]) -> list[str]:
    """The retrieved documents that no message contains."""
    documents = dict.fromkeys(document for step in steps for document in step.documents)
    return [document for document in documents if not any(document in turn.text for turn in turns)]


def _error(steps: list[Step], turns: list[Turn]) -> str:
    """The error that ended the run. One that a reply followed counts only if the run itself has it."""
    ends_in_reply = bool(turns) and turns[-1].role == "assistant" and not turns[-1].calls
    for step in steps:
        if not step.error or step.kind == "tool" or step.inside:
            continue
        is_whole_run = step.kind != "model" and not step.parent
        if is_whole_run or not ends_in_reply:
            return step.error
    return ""


def _nested(steps: list[Step]) -> list[Step]:
    """The steps that may be a part of the conversation, each with the steps above it."""
    by_id = {step.id: step for step in steps}
    parents = {step: by_id.get(step.parent) or by_id.get(WHOLE_TRACE) for step in steps}
    for step in steps:
        outermost = step
        parent = parents[step]
        while parent and parent is not step and parent not in step.above:
            step.above.append(parent)
            outermost = parent
            parent = parents[parent]
        parents[outermost] = None  # A loop of parents is cut where it closes.
    return [step for step in steps if all(each.kind != "auxiliary" for each in (step, *step.above))]


def _arrange(steps: list[Step]) -> None:
    """Gives each step its place. Where a framework and its client both record a call, one keeps its kind."""
    for position, step in enumerate(steps):
        step.position = position
        for outer in step.above:
            outer.below.append(step)
    for step in sorted(steps, key=lambda step: len(step.above)):
        tool = next((outer for outer in step.above if outer.kind == "tool"), None)
        step.inside = tool
        if tool and step.kind == "tool" and is_same_run(tool, step):
            step.kind = "other"
            tool.result = tool.result or step.result
            tool.call_id = tool.call_id or step.call_id
    for step in filter(_hides_what_another_shows, steps):
        step.asked = []
        step.answered = []
    models = {step for step in steps if step.kind == "model" and step.has_messages}
    around_models = {outer for step in models for outer in step.above if outer.inside is step.inside}
    for step in steps:
        if step.kind == "model" and (step not in models or step in around_models):
            step.kind = "other"


def _hides_what_another_shows(step: Step) -> bool:
    """Whether it has placeholders for the text of a model call that the step around it records in full."""
    if step.kind != "model" or not _has_placeholder(step) or not step.above:
        return False
    outer = step.above[0]
    return outer.kind == "model" and bool(outer.asked and outer.answered) and not _has_placeholder(outer)


def _has_placeholder(step: Step) -> bool:
    return any(turn.is_redacted for turn in (*step.asked, *step.answered))


def _mark_repeats(calls: list[Step]) -> None:
    """Marks the model calls that a second tracer recorded too. Both move to the tool that either is in."""
    for number, step in enumerate(calls):
        if step.kind != "model":
            continue
        original = _earlier_record(step, calls[max(number - _NEARBY, 0) : number])
        if original:
            original.inside = step.inside = original.inside or step.inside
            step.is_repeat = True


def _earlier_record(step: Step, earlier_calls: list[Step]) -> Step | None:
    tool_ran_since = False
    for earlier in reversed(earlier_calls):
        if earlier.kind == "tool":
            tool_ran_since = True
            continue
        are_in_different_tools = earlier.inside and step.inside and earlier.inside is not step.inside
        if are_in_different_tools or (tool_ran_since and not earlier.overlaps(step)):
            continue
        if is_same_call(earlier, step):
            return earlier
    return None


def _conversation(run: list[Step], tool: Step | None) -> list[Turn]:
    """The conversation of the agent that ran as this tool, or with None the outermost one."""
    thread = Thread()
    steps = [step for step in run if step.inside is tool]
    actions: list[_Action] = []
    for step in steps:
        if step.kind == "model":
            actions.append(_Action(step.position, 0, partial(thread.add_call, step)))
        elif step.kind == "tool":
            actions.append(_Action(step.position, 0, partial(_add_tool, thread, step, run)))
        elif step.has_messages:
            actions += _enclosing_actions(thread, step, steps)
    for action in sorted(actions, key=lambda action: (action.position, action.order)):
        action.run()
    return thread.turns()


def _enclosing_actions(thread: Thread, step: Step, steps: list[Step]) -> Iterator[_Action]:
    """For an agent, a chain or another function, whose words mostly repeat the calls inside it."""
    below = step.below
    if not step.below and not step.above:
        # Where an export has no parents, time tells what is inside.
        below = [other for other in steps if step.start <= other.start < step.end]
    calls = [each for each in below if each.inside is step.inside and each.kind in ("model", "tool")]
    is_speaker = calls or step.is_agent or any(turn.calls for turn in step.answered)
    has_models = any(each.kind == "model" for each in steps)
    # Beside model calls and inside tools, a function's values are no conversation.
    if not is_speaker and (has_models or step.inside):
        return
    above = [outer for outer in step.above if outer.inside is step.inside]
    first_position = min(each.position for each in (step, *calls))
    last = max([step, *calls], key=lambda each: each.position)
    if step.asked and not any(outer.asked for outer in above):
        if any(each.kind == "model" for each in calls):
            yield _Action(last.position, 1, partial(thread.add_question, step))
        else:
            yield _Action(first_position, -1, partial(thread.add_input, step, may_repeat=not has_models))
    is_outermost = bool(step.answered) and not any(outer.answered for outer in above)
    if is_outermost or is_speaker:
        deepest_first = sys.maxsize - len(step.above)
        yield _Action(last.position, deepest_first, partial(thread.add_output, step, last, is_outermost))


def _add_tool(thread: Thread, step: Step, run: list[Step]) -> None:
    entry = thread.call_run_by(step)
    tools = [inner for inner in step.below if inner.inside is step and inner.kind == "tool"]
    only_groups_tools = not entry and tools and all(map(thread.call_run_by, tools))
    if only_groups_tools:
        for tool in tools:
            _add_tool(thread, tool, run)
        return
    name = step.tool_name
    call_id = step.call_id or step.id
    if not entry:
        name = name or _name_in_history(step, run[step.position :])
        entry = Entry(_call_turn(name, step, call_id), step.start)
        thread.entries.append(entry)
    if entry.call:
        as_it_ran = Turn("assistant", calls=[ToolCall(name, step.arguments, step.call_id)])
        entry.absorb(Entry(as_it_ran, step.start))
        name = entry.call.name
        call_id = entry.call.id
    entry.run = step
    entry.inner += said_by(name, _conversation(run, step))
    if step.result and not entry.result:
        step.result = replace(step.result, name=name, call_id=call_id or step.id)
        thread.add_result(entry, Entry(step.result, step.start))


def _call_turn(name: str, tool: Step, call_id: str) -> Turn:
    """The call of a tool that ran although no model's answer asks for it."""
    if not name:
        return Turn("assistant", [Unread({"type": "tool_call", "id": call_id, "arguments": tool.arguments})])
    return Turn("assistant", calls=[ToolCall(name, tool.arguments, call_id)])


def _name_in_history(tool: Step, steps: list[Step]) -> str:
    """What the run's messages call a tool whose step names none. Blank unless they agree."""
    calls = [call for step in steps for turn in (*step.asked, *step.answered) for call in turn.calls]
    names = {call.name for call in calls if call.id and call.id == tool.call_id}
    names = names or {call.name for call in calls if ran_with(tool, canonical(call.arguments or {}))}
    return names.pop() if len(names) == 1 else ""
