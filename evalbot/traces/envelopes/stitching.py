"""One conversation from a run's steps, with everything that was said or called in it exactly once."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from evalbot.traces.conversation import ToolCall, Turn, Unread
from evalbot.traces.conversation.payloads import answer_in
from evalbot.traces.conversation.writing import chat_messages
from evalbot.traces.envelopes.retelling import Entry
from evalbot.traces.envelopes.same_step import (
    call_run_by,
    is_same_call,
    is_same_run,
    name_in_history,
    tool_name,
)
from evalbot.traces.envelopes.source import Found, SourceTrace
from evalbot.traces.envelopes.spans import joined_to_spans
from evalbot.traces.envelopes.steps import WHOLE_TRACE, Step
from evalbot.traces.envelopes.thread import Thread
from evalbot.traces.trace import Fields
from evalbot.traces.values import filled, unpacked

# A second record of a model call starts within this many steps of the first.
_NEARBY = 16
# The position of the step at which it is due, and its order among those that are due there.
_Action = tuple[int, int, Callable[[], None]]


def stitch(steps: list[Step], place: SourceTrace) -> Found:
    run = _Run(joined_to_spans(steps))
    if not any(step.asked or step.answered for step in run.steps):
        reason = "no span of this trace recorded a prompt or a reply"
        is_unrelated = all(step.kind not in ("model", "tool") for step in run.steps)
        return place.skipped(reason, steps[0].run, unrelated=is_unrelated)
    turns = run.conversation(None)
    documents = dict.fromkeys(document for step in run.steps for document in step.documents)
    fields: Fields = {"context": [text for text in documents if not any(text in t.text for t in turns)]}
    fields = filled(fields | {"guardrails": run.guardrails})
    for step in (*run.models, *run.steps):
        fields |= {key: value for key, value in filled(step.details).items() if key not in fields}
    if scores := {name: value for step in steps for name, value in step.details.get("scores", {}).items()}:
        fields["scores"] = scores
    source_format = next((step.format for step in (*run.models, *run.steps) if step.format), "otel-genai")
    return place.trace(source_format, steps[0].run, turns, fields)


class _Run:
    def __init__(self, steps: list[Step]) -> None:
        self._above = _ancestors(steps)
        self.guardrails = list(self._set_guardrails_aside(steps))
        self.steps = [s for s in steps if all(each.kind != "aside" for each in (s, *self._above[s]))]
        self._below: dict[Step, list[Step]] = defaultdict(list)
        # An agent that runs as another's tool has a conversation of its own. None is the outermost.
        self._tool_of: dict[Step, Step | None] = {}
        for step in sorted(self.steps, key=lambda step: len(self._above[step])):
            tool = self._tool_of[step] = next((s for s in self._above[step] if s.kind == "tool"), None)
            if tool and step.kind == "tool" and is_same_run(tool, step):
                step.kind = "other"
                tool.result, tool.call_id = tool.result or step.result, tool.call_id or step.call_id
        for step in self.steps:
            for outer in self._above[step]:
                self._below[outer].append(step)
        recorded = [step for step in self.steps if step.kind == "model" and (step.asked or step.answered)]
        # A framework and the client inside it may both record one call.
        wrappers = {o for s in recorded for o in self._above[s] if self._tool_of[o] is self._tool_of[s]}
        self.models = [step for step in recorded if step not in wrappers]
        self._models = set(self.models)
        self._position = {step: number for number, step in enumerate(self.steps)}
        self._repeats = self._second_records()
        self._inside: dict[Step | None, list[Step]] = defaultdict(list)
        for step in self.steps:
            self._inside[self._tool_of[step]].append(step)

    def _set_guardrails_aside(self, steps: list[Step]) -> Iterator[Fields]:
        """What each was given and said. One that wraps the product's own work is an ordinary step."""
        inside = {
            guard: [step for step in steps if guard in (step, *self._above[step])]
            for guard in steps
            if guard.kind == "guardrail"
        }
        guarded = {step for each in inside.values() for step in each}
        outside = {step.kind for step in steps if step not in guarded and (step.asked or step.answered)}
        for guard, own in inside.items():
            said = [turn for step in own for turn in step.answered]
            kinds = {step.kind for step in own}
            acts = "tool" in kinds or any(turn.calls for turn in said)
            is_product = acts or not outside or "model" in kinds - outside
            guard.kind = "other" if is_product else "aside"
            if not is_product:
                texts = {"input": guard.asked, "output": said}
                yield {"name": guard.name} | {key: chat_messages(turns) for key, turns in texts.items()}

    def conversation(self, tool: Step | None) -> list[Turn]:
        thread, steps = Thread(), self._inside[tool]
        models = self._models.intersection(steps)
        actions: list[_Action] = []
        previous = None
        for step in steps:
            if step in models:
                actions.append((self._position[step], 0, partial(self._add_call, thread, step, previous)))
                previous = step
            elif step.kind == "tool":
                actions.append((self._position[step], 0, partial(self._add_tool, thread, step)))
            elif step.asked or step.answered:
                actions += self._enclosing_actions(thread, step, models)
        for *_, action in sorted(actions, key=lambda action: action[:2]):
            action()
        return thread.turns()

    def _enclosing_actions(self, thread: Thread, step: Step, models: set[Step]) -> Iterator[_Action]:
        """For an agent, a chain or another function, whose words mostly repeat the calls inside it."""
        tool = self._tool_of[step]
        within = self._enclosed(step, self._inside[tool], models)
        is_speaker = bool(within) or step.is_agent or any(turn.calls for turn in step.answered)
        # Beside model calls and inside tools, a function's values are no conversation.
        if not is_speaker and (models or tool):
            return
        earliest, *_, last = sorted([step, step, *within], key=self._position.__getitem__)
        if self._is_outermost(step, "asked") and not models.isdisjoint(within):
            yield self._position[last], 1, partial(_add_question, thread, step)
        elif self._is_outermost(step, "asked"):
            yield self._position[earliest], -1, partial(_add_prompt, thread, step, may_repeat=not models)
        if (is_outermost := self._is_outermost(step, "answered")) or is_speaker:
            deepest_first = 2 + len(self.steps) - len(self._above[step])
            yield self._position[last], deepest_first, partial(_add_reply, thread, step, last, is_outermost)

    def _enclosed(self, outer: Step, steps: list[Step], models: set[Step]) -> list[Step]:
        """The calls of models and tools inside a step. Where an export has no parents, time tells."""
        below = self._below[outer]
        if not below and not self._above[outer]:
            below = [step for step in steps if outer.start <= step.start < outer.end]
        tool = self._tool_of[outer]
        return [s for s in below if self._tool_of[s] is tool and (s in models or s.kind == "tool")]

    def _is_outermost(self, step: Step, side: str) -> bool:
        above = (outer for outer in self._above[step] if self._tool_of[outer] is self._tool_of[step])
        return bool(getattr(step, side)) and not any(getattr(outer, side) for outer in above)

    def _second_records(self) -> set[Step]:
        """Model calls that another instrumentor recorded too. Both move to the tool that either is in."""
        repeats = set()
        calls = [step for step in self.steps if step.kind == "tool" or step in self._models]
        for number, step in enumerate(calls):
            tool_ran = False
            for earlier in reversed(calls[max(number - _NEARBY, 0) : number]) if step.kind == "model" else ():
                tool_ran |= earlier.kind == "tool"
                if earlier.kind == "model" and is_same_call(earlier, step, tool_ran):
                    tools = self._tool_of[earlier], self._tool_of[step]
                    if None in tools or tools[0] is tools[1]:
                        self._tool_of[earlier] = self._tool_of[step] = tools[0] or tools[1]
                        repeats.add(step)
                        break
        return repeats

    def _add_call(self, thread: Thread, step: Step, previous: Step | None) -> None:
        if step in self._repeats:
            thread.add_retelling([*step.asked, *step.answered], step.start)
            return
        # A question that goes on to other instructions or another model, as from a router, was asked once.
        is_new = thread.is_answered and previous is not None and _setting(previous) == _setting(step)
        thread.add_prompt(step.asked, step.start, is_new_question=is_new)
        thread.add_answer(step.answered, step.start)

    def _add_tool(self, thread: Thread, step: Step) -> None:
        call = call_run_by(step, thread.calls)
        inside = self._inside[step]
        tools = [each for each in inside if each.kind == "tool"]
        if not call and tools and all(call_run_by(each, thread.calls) for each in tools):
            for each in tools:  # This step only groups the tools of one turn.
                self._add_tool(thread, each)
            return
        name, call_id = tool_name(step), step.call_id or step.id
        if not call:
            name = name or name_in_history(step, self.steps[self._position[step] :])
            made = Turn("assistant", calls=[ToolCall(name, step.arguments, call_id)])
            if not name:
                made = Turn(
                    "assistant", [Unread({"type": "tool_call", "id": call_id, "arguments": step.arguments})]
                )
            thread.entries.append(call := Entry(made, step.start))
        if call.call:
            call.absorb(
                Entry(Turn("assistant", calls=[ToolCall(name, step.arguments, step.call_id)]), step.start)
            )
            name, call_id = call.call.name, call.call.id
        call.run = step
        call.inner += [replace(t, extras={"agent": name} | t.extras) for t in self.conversation(step)]
        if step.result and not call.result:
            step.result.name, step.result.call_id = name, call_id or step.id
            thread.add_result(call, Entry(step.result, step.start))


def _add_prompt(thread: Thread, step: Step, *, may_repeat: bool) -> None:
    if may_repeat or not _is_data(step.asked):
        thread.add_prompt(step.asked, step.start, is_new_question=may_repeat and thread.is_answered)


def _add_question(thread: Thread, step: Step) -> None:
    if not (_is_data(step.asked) and any(entry.role == "user" for entry in thread.entries)):
        thread.add_retelling(step.asked, step.start, since=step.start)


def _add_reply(thread: Thread, step: Step, last: Step, is_outermost: bool) -> None:
    """A step inside the run returns its own data, which is no reply."""
    turns = step.answered
    if _is_data(turns) and (not is_outermost or (thread.is_answered and last is not step)):
        # The run's own data may hold an answer that no model call recorded.
        turns = answer_in(turns[0].text) if is_outermost else []
    if len(turns) == 1 and turns[0].role == "assistant" and not turns[0].calls:
        thread.add_reply(turns[0], last.start, since=step.start)
    else:
        thread.add_retelling(turns, last.start)


def _is_data(turns: list[Turn]) -> bool:
    """Whether a step's input or output is a function's own values, rather than words or messages."""
    if len(turns) != 1 or turns[0].calls or turns[0].role == "tool" or turns[0].media:
        return False
    return not turns[0].text or isinstance(unpacked(turns[0].text), dict | list)


def _ancestors(steps: list[Step]) -> dict[Step, list[Step]]:
    """The nearest first. A loop of parents is cut where it closes."""
    by_id = {step.id: step for step in steps}
    parents = {step: by_id.get(step.parent) or by_id.get(WHOLE_TRACE) for step in steps}

    def above(step: Step) -> Iterator[Step]:
        visited = {step}
        while parent := parents[step]:
            if parent in visited:
                parents[step] = None
                return
            visited.add(step := parent)
            yield step

    for step in steps:
        list(above(step))
    return {step: list(above(step)) for step in steps}


def _setting(step: Step) -> object:
    return step.details.get("model"), [turn.text for turn in step.asked if turn.role == "system"]
