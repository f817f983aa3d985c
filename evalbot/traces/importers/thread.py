"""One agent's conversation, built up from steps that each repeat some of it.

What a step recorded is matched with the entries that are there: first those that are the same, then those
that are nearly so at that place. What matches nothing is new.
"""

import re
from collections.abc import Collection, Iterable
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

from evalbot.traces.conversation import Turn
from evalbot.traces.importers.matching import Entry, after_flattened, entries_of, is_same_run, ran_with
from evalbot.traces.importers.steps import Step, is_data, reply_in
from evalbot.traces.values import plain

# For each entry that a step recorded, the entry of the thread that it repeats.
Matches = dict[Entry, Entry]
# A span that is named after the method which runs every tool, such as `FunctionTool.acall`.
_TOOL_METHOD = re.compile(r"\w*Tool\w*\.\w+")


class _Setting(NamedTuple):
    model: object
    instructions: list[str]


class _Fit(NamedTuple):
    """How well a call fits a tool's step. A greater one is better."""

    has_not_run: bool
    is_open: bool = False
    has_id: bool = False
    has_arguments: bool = False


class Thread:
    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self._last_setting: _Setting | None = None

    @property
    def _is_answered(self) -> bool:
        """Whether it ends with the assistant's words, so that it is the user's turn."""
        return bool(self.entries) and self.entries[-1].is_reply

    def turns(self) -> list[Turn]:
        """The conversation, with what a tool's own agent said just before that tool's result."""
        turns: list[Turn] = []
        calls_by_result = {entry.result: entry for entry in self.entries if entry.call}
        inside_unanswered_calls: list[Turn] = []
        for entry in self.entries:
            if not entry.call:
                turns += inside_unanswered_calls
                inside_unanswered_calls = []
            if entry in calls_by_result:
                turns += calls_by_result[entry].inner
                _share_call_id(calls_by_result[entry], entry)
            turns.append(entry.turn)
            if not entry.result:
                inside_unanswered_calls += entry.inner
        return turns + inside_unanswered_calls

    def add_call(self, step: Step) -> None:
        """Adds a model's prompt and its answer."""
        instructions = [turn.text for turn in step.asked if turn.role == "system"]
        setting = _Setting(step.details.get("model"), instructions)
        if step.is_repeat:
            self._add_second_record(entries_of([*step.asked, *step.answered], step.start))
        else:
            # A question that a router passes on to other instructions or another model was asked once.
            self._add_prompt(entries_of(step.asked, step.start), may_repeat=setting == self._last_setting)
            self._merge(entries_of(step.answered, step.start), {})
        self._last_setting = setting

    def add_input(self, step: Step, *, may_repeat: bool) -> None:
        """Adds the input of a step that encloses no model call."""
        if may_repeat or not is_data(step.asked):
            self._add_prompt(entries_of(step.asked, step.start), may_repeat=may_repeat)

    def add_question(self, step: Step) -> None:
        """Adds a step's input, after the model calls inside it. What they lack goes where it began."""
        later = (entry for entry in self.entries if entry.time >= step.start and entry.role != "system")
        first = next(later, None)
        if not is_data(step.asked) or all(entry.role != "user" for entry in self.entries):
            self._add_second_record(entries_of(step.asked, step.start), first)
        if first and first.call:
            self._put_question_before(first)

    def _put_question_before(self, call: Entry) -> None:
        """Where code ran tools before any model saw the question, the question still came first."""
        start = self.entries.index(call)
        if start and self.entries[start - 1].role == "user":
            return
        later = self.entries[start:]
        tools = list(takewhile(lambda entry: entry.call or entry.role == "tool", later))
        prompt = list(takewhile(lambda entry: entry.role in ("system", "user"), later[len(tools) :]))
        self.entries[start : start + len(tools) + len(prompt)] = prompt + tools

    def add_output(self, step: Step, last: Step, is_outermost: bool) -> None:
        """Adds an enclosing step's output, which is usually what `last`, the last call inside it, said."""
        turns = step.answered
        if not is_outermost and is_data(turns):
            return  # A step inside the run returns its own data, which is no reply.
        if self._is_answered and last is not step:
            turns = reply_in(turns)  # The run's own data may hold an answer that no model call recorded.
        recorded = entries_of(turns, last.start)
        if len(turns) == 1 and len(recorded) == 1 and recorded[0].is_reply:
            replies = [entry for entry in self.entries if entry.is_reply and entry.time >= step.start]
            self._add_final_reply(recorded[0], replies)
        else:
            self._add_second_record(recorded)

    def _add_final_reply(self, reply: Entry, replies: list[Entry]) -> None:
        """Adds what is new in a step's reply, given the `replies` of the calls inside that step."""
        if any(reply.key == known.key for known in replies):
            return
        rest = after_flattened(reply.text, replies) if len(replies) > 1 else None
        if rest is not None:
            if rest:
                self.entries.append(Entry(replace(reply.turn, parts=[rest]), reply.time))
        elif replies and self._is_answered and replies[-1].is_near(reply):
            replies[-1].absorb(reply)
        else:
            self.entries.append(reply)

    def add_result(self, call: Entry, result: Entry) -> None:
        """Adds a result. Those of calls that were made together follow them all, in the calls' order."""
        entries = self.entries
        position = entries.index(call) + 1
        of_later_calls = set()
        while position < len(entries) and entries[position].call:
            of_later_calls.add(entries[position].result)
            position += 1
        while position < len(entries) and entries[position].role == "tool":
            if entries[position] in of_later_calls:
                break
            position += 1
        entries.insert(position, result)
        call.result = result

    def call_run_by(self, tool: Step) -> Entry | None:
        """The call in a model's answer that this step ran."""
        fits = {}
        for entry in self.entries:
            fit = _fit(entry, tool)
            if fit is not None:
                fits[entry] = fit
        return max(fits, key=lambda entry: fits[entry], default=None)

    def _add_prompt(self, recorded: list[Entry], *, may_repeat: bool) -> None:
        """With `may_repeat`, a question with no history is new after an answer, even if said before."""
        if not self.entries:
            self._merge(recorded, {})
            return
        said = [entry for entry in recorded if entry.role != "tool"]
        history_end = max((n + 1 for n, entry in enumerate(said) if entry.role == "assistant"), default=0)
        history = said[:history_end]
        latest = said[history_end:]
        matches = self._match_history(history)
        # What follows the history can only be something that followed it here too.
        after_history = self.entries
        if matches:
            last_match = list(matches.values())[-1]
            after_history = self.entries[self.entries.index(last_match) + 1 :]
        instructions = [entry for entry in latest if entry.role == "system"]
        questions = [entry for entry in latest if entry.role != "system"]
        matches |= _match(instructions, self.entries, matches.values())
        is_last_new = may_repeat and self._is_answered and not history
        matches |= _match(questions[:-1] if is_last_new else questions, after_history, matches.values())
        exact_only = []
        if self._is_answered:
            # After an answer, words that are only like earlier ones are another question.
            exact_only = questions if history else latest
        self._merge(self._match_loosely(recorded, matches, exact_only), matches)

    def _match_history(self, history: list[Entry]) -> Matches:
        matches = _match(history, self.entries)
        last = next((entry for entry in reversed(self.entries) if entry.role == "assistant"), None)
        if history and last and last not in matches.values() and history[-1].is_same(last):
            # The history keeps only its last turns, and those repeat earlier ones.
            from_the_end = _match(history[::-1], self.entries[::-1])
            return dict(reversed(from_the_end.items()))
        return matches

    def _add_second_record(self, recorded: list[Entry], before: Entry | None = None) -> None:
        """Merges another record of what is here. What it adds goes before `before`, or else at the end."""
        matches = _match((entry for entry in recorded if entry.role != "tool"), self.entries)
        self._merge(self._match_loosely(recorded, matches, []), matches, before, in_place=True)

    def _match_loosely(self, recorded: list[Entry], matches: Matches, exact_only: list[Entry]) -> list[Entry]:
        """Adds near matches, and returns `recorded` without what only flattens earlier entries into text."""
        has_results = any(entry.role == "tool" for entry in recorded)
        kept = []
        previous = None
        for number, entry in enumerate(recorded):
            if entry.role != "tool" and entry not in matches:
                used = set(matches.values())
                rest = self._after_flattened(entry, used, with_results=not has_results)
                if rest == "":
                    continue
                if rest:
                    entry = Entry(replace(entry.turn, parts=[rest]), entry.time)
                elif entry not in exact_only:
                    between = self._between(previous, _next_match(recorded[number:], matches))
                    near = next((each for each in between if each not in used and each.is_near(entry)), None)
                    if near:
                        matches[entry] = near
            previous = matches.get(entry, previous)
            kept.append(entry)
        return kept

    def _after_flattened(self, entry: Entry, used: set[Entry], *, with_results: bool) -> str | None:
        unused = [each for each in self.entries if each not in used and (with_results or each.role != "tool")]
        if not unused or not entry.turn.is_only_words:
            return None
        return after_flattened(entry.text, unused)

    def _between(self, previous: Entry | None, following: Entry | None) -> list[Entry]:
        start = self.entries.index(previous) + 1 if previous else 0
        return self.entries[start : self._position(following)]

    def _merge(
        self, recorded: list[Entry], matches: Matches, before: Entry | None = None, in_place: bool = False
    ) -> None:
        calls: list[Entry] = []
        answered: set[Entry] = set()
        for number, entry in enumerate(recorded):
            if entry.role == "tool":
                self._add_recorded_result(entry, [call for call in calls if call not in answered], answered)
                continue
            known = matches.get(entry)
            if known:
                known.absorb(entry)
            else:
                following = _next_match(recorded[number:], matches)
                # New instructions above an old question were still given now, as in a handoff.
                fits = following and (in_place or "assistant" in (following.role, entry.role))
                self.entries.insert(self._position(following if fits else before), entry)
            if entry.call:
                calls.append(known or entry)

    def _position(self, entry: Entry | None) -> int:
        """The entry's index, or with None the end."""
        if entry is None:
            return len(self.entries)
        return self.entries.index(entry)

    def _add_recorded_result(self, result: Entry, calls: list[Entry], answered: set[Entry]) -> None:
        """`calls` stood before it in the same prompt, and `answered` holds what earlier results took."""
        others = [entry for entry in self.entries if entry not in answered]
        call = _call_of(result, calls, [entry for entry in others if entry.call])
        if call is None:
            self._add_result_without_call(result, others, answered)
            return
        answered.add(call)
        if call.result is None:
            self.add_result(call, result)
        elif call.has_traced_result and not result.is_cut_from(call.result):
            # What the model was shown is the result, rather than what the tracer saw the function return.
            call.result.turn = result.turn
            call.result.key = result.key

    def _add_result_without_call(self, result: Entry, others: list[Entry], answered: set[Entry]) -> None:
        for entry in others:
            if entry.is_same(result) and entry.turn.call_id == result.turn.call_id:
                answered.add(entry)
                return
        answered.add(result)
        self.entries.append(result)


def _share_call_id(entry: Entry, result: Entry) -> None:
    """Gives a call and its result one id: the call's, the result's, or that of the step that ran it."""
    assert entry.call
    entry.call.id = entry.call.id or result.turn.call_id
    if not entry.call.id and entry.run:
        entry.call.id = entry.run.id
    result.turn.call_id = entry.call.id


def _match(recorded: Iterable[Entry], known: list[Entry], taken: Collection[Entry] = ()) -> Matches:
    """Matches each with the next entry that is the same, or else with one that was passed over."""
    matches: Matches = {}
    used = set(taken)
    position = 0
    for entry in recorded:
        for offset in range(len(known)):
            index = (position + offset) % len(known)
            candidate = known[index]
            if candidate not in used and candidate.is_same(entry):
                matches[entry] = candidate
                used.add(candidate)
                position = index + 1
                break
    return matches


def _next_match(recorded: list[Entry], matches: Matches) -> Entry | None:
    return next((matches[entry] for entry in recorded if entry in matches), None)


def _call_of(result: Entry, in_prompt: list[Entry], others: list[Entry]) -> Entry | None:
    """The call that a result answers: by its id, else by its name and text. Its own prompt's come first."""
    for call in (*in_prompt, *reversed(others)):
        if result.turn.call_id in call.ids:
            return call
    named = [
        entry for entry in in_prompt or others if entry.call and result.turn.name in ("", entry.call.name)
    ]
    candidates = named or in_prompt
    for call in candidates:
        if call.result and call.result.key == result.key:
            return call
    for call in candidates:
        if not call.result or call.has_traced_result:
            return call
    return candidates[0] if in_prompt else None


def _fit(entry: Entry, tool: Step) -> _Fit | None:
    """How well a call fits a tool's step. None if that step cannot have run it."""
    if not entry.call:
        return None
    has_id = tool.call_id in entry.ids
    if entry.run:
        # Only a second record of that run fits, which takes two of these signs.
        has_other_tracer = entry.run.format != tool.format or entry.run.name != tool.name
        signs = has_id + entry.run.overlaps(tool) + has_other_tracer
        if signs >= 2 and is_same_run(entry.run, tool):
            return _Fit(has_not_run=False)
        return None
    # A call that was answered before this step began is an earlier one.
    is_open = not (entry.result and entry.result.time < tool.start)
    if not has_id and not is_open:
        return None
    name = tool.tool_name
    has_arguments = ran_with(tool, entry.key)
    is_in_name = plain(entry.call.name) in plain(name.replace(" ", ""))
    may_be_named = not tool.tool and (not name or is_in_name or _TOOL_METHOD.fullmatch(name))
    if has_id or entry.call.name == name or (may_be_named and (has_arguments or tool.arguments is None)):
        return _Fit(True, is_open, has_id, has_arguments)
    return None
