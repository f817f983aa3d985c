"""Finds the cases whose `input` is no longer the base's, and tells that from a simulated user's words."""

from collections.abc import Sequence

from evalbot.gate.trials import ProductCase
from evalbot.traces.conversation import as_turns
from evalbot.traces.fields import is_blank
from evalbot.traces.trace import Trace
from evalbot.traces.unfinished import why_unfinished
from evalbot.traces.values import as_string

Inputs = list[str]
"""Of one case's trials on one side."""


def reworded_cases(paired: Sequence[ProductCase]) -> list[ProductCase]:
    """The cases that the head asks in other words.

    A simulated user words each trial anew. That shows where the trials of one side differ among themselves.
    """
    base = [_inputs(case.base) for case in paired]
    head = [_inputs(case.head) for case in paired]
    repeated_sides = [side for side in (base, head) if _repeated(side)]
    if repeated_sides and all(map(_mostly_varies, repeated_sides)):
        return []
    base_is_scripted = bool(_repeated(base)) and not any(map(_varies, base))
    reworded = []
    for case, before, after in zip(paired, base, head, strict=True):
        if before and after and _is_reworded(before, after, base_is_scripted=base_is_scripted):
            reworded.append(case)
    return reworded


def _is_reworded(before: Inputs, after: Inputs, *, base_is_scripted: bool) -> bool:
    if base_is_scripted:
        return set(after) != set(before)
    is_simulated = _varies(before) and _varies(after)
    return set(before).isdisjoint(after) and not is_simulated


def _repeated(side: Sequence[Inputs]) -> list[Inputs]:
    """The cases that have several trials."""
    return [inputs for inputs in side if len(inputs) > 1]


def _mostly_varies(side: Sequence[Inputs]) -> bool:
    repeated = _repeated(side)
    return 2 * sum(map(_varies, repeated)) >= len(repeated)


def _varies(inputs: Inputs) -> bool:
    return len(set(inputs)) > 1


def _inputs(traces: Sequence[Trace]) -> Inputs:
    """The user's words in the `input` of each trace that has one."""
    return [_users_words(trace.fields["input"]) for trace in traces if _has_input(trace)]


def _has_input(trace: Trace) -> bool:
    """An empty one counts too, unless the words are in `messages` or the run broke off."""
    if "input" not in trace.fields:
        return False
    if not is_blank(trace.fields["input"]):
        return True
    return is_blank(trace.fields.get("messages")) and not why_unfinished(trace)


def _users_words(value: object) -> str:
    """Of messages, only the user's count. The others, such as the system prompt, are the product's."""
    turns = as_turns(value)
    if turns:
        value = [turn.text for turn in turns if turn.role == "user"]
    elif isinstance(value, dict):
        value = sorted(value.items())
    return " ".join(as_string(value).split())
