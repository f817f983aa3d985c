"""One agent's conversation, built up from steps that each retell some of it.

Whatever a step tells is matched with the entries that are there: first those that are the same, then those
that are nearly so at that place. What matches nothing is new.
"""

import re
from collections.abc import Collection, Iterable
from dataclasses import replace

from evalbot.traces.conversation import Turn
from evalbot.traces.importers.retelling import Entry, after_flattened, entries_of, is_same_run, ran_with
from evalbot.traces.importers.steps import Step, is_data, spoken
from evalbot.traces.values import plain

# For each entry that a step tells, the entry of the thread that it retells.
Matches = dict[Entry, Entry]
# A span that is named after the method which runs every tool, such as `FunctionTool.acall`.
_TOOL_METHOD = re.compile(r"\w*Tool\w*\.\w+")


class Thread:
    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self._setting: object = None

    @property
    def _is_answered(self) -> bool:
        """Whether it ends with the assistant's words, so that it is the user's turn."""
        return bool(self.entries) and self.entries[-1].is_reply

    def turns(self) -> list[Turn]:
        """With what a tool's own agent said just before that tool's result."""
        turns: list[Turn] = []
        answered = {entry.result: (entry, entry.call) for entry in self.entries if entry.call}
        unanswered: list[Turn] = []
        for entry in self.entries:
            if not entry.call:
                turns, unanswered = turns + unanswered, []
            if entry in answered:
                made, call = answered[entry]
                turns += made.inner
                call.id = call.id or entry.turn.call_id or (made.run.id if made.run else "")
                entry.turn.call_id = call.id
            turns.append(entry.turn)
            unanswered += [] if entry.result else entry.inner
        return turns + unanswered

    def add_call(self, step: Step) -> None:
        """A model's prompt and its answer."""
        setting = step.details.get("model"), [turn.text for turn in step.asked if turn.role == "system"]
        if step.is_repeat:
            self._add_retelling(entries_of([*step.asked, *step.answered], step.start))
        else:
            # A question that a router passes on to other instructions or another model was asked once.
            self._add_prompt(entries_of(step.asked, step.start), may_repeat=setting == self._setting)
            self._merge(entries_of(step.answered, step.start), {})
        self._setting = setting

    def add_input(self, step: Step, *, may_repeat: bool) -> None:
        """What a step was given that encloses no model call."""
        if may_repeat or not is_data(step.asked):
            self._add_prompt(entries_of(step.asked, step.start), may_repeat=may_repeat)

    def add_question(self, step: Step) -> None:
        """What a step was given, after the model calls inside it. What they lack goes where it began."""
        if not (is_data(step.asked) and any(entry.role == "user" for entry in self.entries)):
            later = (entry for entry in self.entries if entry.time >= step.start and entry.role != "system")
            self._add_retelling(entries_of(step.asked, step.start), next(later, None))

    def add_output(self, step: Step, last: Step, is_outermost: bool) -> None:
        """What an enclosing step returned, which is usually what `last`, the last call inside it, said."""
        turns = step.answered
        if not is_outermost and is_data(turns):
            return  # A step inside the run returns its own data, which is no reply.
        if self._is_answered and last is not step:
            turns = spoken(turns)  # The run's own data may hold an answer that no model call recorded.
        told = entries_of(turns, last.start)
        replies = [entry for entry in self.entries if entry.is_reply and entry.time >= step.start]
        if len(turns) != 1 or len(told) != 1 or not told[0].is_reply:
            self._add_retelling(told)
        elif any(told[0].key == known.key for known in replies):
            return
        elif len(replies) > 1 and (rest := after_flattened(turns[0].text, replies)) is not None:
            self.entries += entries_of([replace(turns[0], parts=[rest])], last.start) if rest else []
        elif replies and self._is_answered and replies[-1].is_near(told[0]):
            replies[-1].absorb(told[0])
        else:
            self.entries += told

    def add_result(self, call: Entry, result: Entry) -> None:
        """The results of calls that were made together follow them all, in the order of the calls."""
        entries, position, later = self.entries, self.entries.index(call) + 1, set()
        while position < len(entries) and entries[position].call:
            later.add(entries[position].result)
            position += 1
        while position < len(entries) and entries[position].role == "tool" and entries[position] not in later:
            position += 1
        entries.insert(position, result)
        call.result = result

    def call_run_by(self, tool: Step) -> Entry | None:
        """The call in a model's answer that this step ran."""
        ranks = {entry: rank for entry in self.entries if (rank := _rank(entry, tool))}
        return max(ranks, key=ranks.__getitem__, default=None)

    def _add_prompt(self, told: list[Entry], *, may_repeat: bool) -> None:
        """With `may_repeat`, a question with no history is new after an answer, even if said before."""
        said = [entry for entry in told if entry.role != "tool"]
        end = max((n + 1 for n, entry in enumerate(said) if entry.role == "assistant"), default=0)
        history, latest = said[:end], said[end:]
        matches = _match(history, self.entries)
        # A history that keeps only its last turns is matched from the end, in case they repeat earlier ones.
        last = next((entry for entry in reversed(self.entries) if entry.role == "assistant"), None)
        if history and last and last not in matches.values() and history[-1].is_same(last):
            matches = dict(reversed(_match(history[::-1], self.entries[::-1]).items()))
        # What follows the history can only be something that followed it here too.
        start = self.entries.index([*matches.values()][-1]) + 1 if matches else 0
        matches |= _match([e for e in latest if e.role == "system"], self.entries, matches.values())
        questions = [entry for entry in latest if entry.role != "system"]
        is_new = may_repeat and self._is_answered and not history
        matches |= _match(questions[:-1] if is_new else questions, self.entries[start:], matches.values())
        # After an answer, words that are only like earlier ones are another question.
        exact_only = (questions if history else latest) if self._is_answered else []
        self._merge(self._match_loosely(told, matches, exact_only), matches)

    def _add_retelling(self, told: list[Entry], before: Entry | None = None) -> None:
        """Another record of what is here. What it adds goes before `before`, or else at the end."""
        matches = _match((entry for entry in told if entry.role != "tool"), self.entries)
        self._merge(self._match_loosely(told, matches, []), matches, before, in_place=True)

    def _match_loosely(self, told: list[Entry], matches: Matches, exact_only: list[Entry]) -> list[Entry]:
        """Adds near matches, and returns `told` without what only flattens earlier entries into text."""
        has_results = any(entry.role == "tool" for entry in told)
        kept, previous = [], None
        for number, entry in enumerate(told):
            if entry.role != "tool" and entry not in matches:
                used = set(matches.values())
                unused = [e for e in self.entries if e not in used and not (has_results and e.role == "tool")]
                rest = after_flattened(entry.text, unused) if unused and entry.turn.is_only_words else None
                if rest == "":
                    continue
                if rest:
                    entry = Entry(replace(entry.turn, parts=[rest]), entry.time)
                elif entry not in exact_only:
                    start = self.entries.index(previous) + 1 if previous else 0
                    between = self.entries[start : self._position(_next_match(told[number:], matches))]
                    if near := next((e for e in between if e not in used and e.is_near(entry)), None):
                        matches[entry] = near
            previous = matches.get(entry, previous)
            kept.append(entry)
        return kept

    def _merge(
        self, told: list[Entry], matches: Matches, before: Entry | None = None, in_place: bool = False
    ) -> None:
        calls: list[Entry] = []
        answered: set[Entry] = set()
        for number, entry in enumerate(told):
            if entry.role == "tool":
                self._add_told_result(entry, [call for call in calls if call not in answered], answered)
                continue
            if known := matches.get(entry):
                known.absorb(entry)
            else:
                following = _next_match(told[number:], matches)
                # New instructions above an old question were still given now, as in a handoff.
                fits = following and (in_place or "assistant" in (following.role, entry.role))
                self.entries.insert(self._position(following if fits else before), entry)
            calls += [known or entry] if entry.call else []

    def _position(self, entry: Entry | None) -> int:
        return self.entries.index(entry) if entry else len(self.entries)

    def _add_told_result(self, result: Entry, calls: list[Entry], answered: set[Entry]) -> None:
        """`calls` stood before it in the same prompt, and `answered` holds what earlier results took."""
        others = [entry for entry in self.entries if entry not in answered]
        if call := _call_of(result, calls, [entry for entry in others if entry.call]):
            answered.add(call)
            if call.result is None:
                self.add_result(call, result)
            elif call.has_traced_result and not result.is_cut_from(call.result):
                # What the model was shown is the result, rather than what the tracer saw the function return.
                call.result.turn, call.result.key = result.turn, result.key
        else:
            same = [e for e in others if e.is_same(result) and e.turn.call_id == result.turn.call_id]
            answered.add(same[0] if same else result)
            self.entries += [] if same else [result]


def _match(told: Iterable[Entry], known: list[Entry], taken: Collection[Entry] = ()) -> Matches:
    """Each with the next entry that is the same, or else with one that was passed over."""
    matches: Matches = {}
    used, position = set(taken), 0
    for entry in told:
        for offset in range(len(known)):
            candidate = known[index := (position + offset) % len(known)]
            if candidate not in used and candidate.is_same(entry):
                matches[entry], position = candidate, index + 1
                used.add(candidate)
                break
    return matches


def _next_match(told: list[Entry], matches: Matches) -> Entry | None:
    return next((matches[entry] for entry in told if entry in matches), None)


def _call_of(result: Entry, told: list[Entry], others: list[Entry]) -> Entry | None:
    """The call that a result answers: by its id, else by its name and text. Those in `told` come first."""
    if by_id := next((call for call in (*told, *reversed(others)) if result.turn.call_id in call.ids), None):
        return by_id
    named = [e for e in told or others if e.call and result.turn.name in ("", e.call.name)] or told
    same = [call for call in named if call.result and call.result.key == result.key]
    waiting = [call for call in named if not call.result or call.has_traced_result]
    return next(iter(same or waiting or (told and named)), None)


def _rank(entry: Entry, tool: Step) -> tuple[bool, ...]:
    """How well a call fits a tool's step. Empty if that step cannot have run it."""
    if not entry.call:
        return ()
    has_id = tool.call_id in entry.ids
    if run := entry.run:  # Only a second record of that run fits, which takes two of these signs.
        signs = has_id, run.overlaps(tool), (run.format, run.name) != (tool.format, tool.name)
        return (False,) if sum(signs) > 1 and is_same_run(run, tool) else ()
    # A call that was answered before this step began is an earlier one.
    is_open = not (entry.result and entry.result.time < tool.start)
    if not (has_id or is_open):
        return ()
    name, has_arguments = tool.tool_name, ran_with(tool, entry.key)
    is_in_name = plain(entry.call.name) in plain(name.replace(" ", ""))
    may_be_named = not tool.tool and (not name or is_in_name or _TOOL_METHOD.fullmatch(name))
    fits = has_id or entry.call.name == name or (may_be_named and (has_arguments or tool.arguments is None))
    return (True, is_open, has_id, has_arguments) if fits else ()
