"""A guardrail's step may check the product's work, or wrap it. Its words are kept either way."""

from evalbot.traces.conversation import Turn
from evalbot.traces.conversation.model import chat_messages
from evalbot.traces.importers.retelling import canonical, share_words
from evalbot.traces.importers.steps import Step, spoken
from evalbot.traces.trace import Fields

# Each guardrail, with itself and the steps inside it.
Guardrails = dict[Step, list[Step]]


def checks_among(steps: list[Step]) -> Guardrails:
    """All but those that plainly wrap the product: with a tool's call, or with the run's only model calls."""
    guards = {g: [s for s in steps if g in (s, *s.above)] for g in steps if g.kind == "guardrail"}
    guarded = {step for inside in guards.values() for step in inside}
    outside = {step.kind for step in steps if step not in guarded and (step.asked or step.answered)}
    wrapping = {"tool"} | ({"model"} - outside)
    return {
        guard: inside
        for guard, inside in guards.items()
        if outside and not any(s.kind in wrapping or any(t.calls for t in s.answered) for s in inside)
    }


def report(guard: Step, inside: list[Step]) -> Fields:
    said = [turn for step in inside for turn in step.answered]
    return {"name": guard.name, "input": chat_messages(guard.asked), "output": chat_messages(said)}


def add_doubtful_words(turns: list[Turn], guards: Guardrails, product: list[Step]) -> None:
    """What may be the product's answer gets the role `guardrail`, which a rule must pass on both readings."""
    replies = [t for t in turns if t.role == "assistant" and t.text and "agent" not in t.extras]
    known = {canonical(turn.text) for turn in replies}
    conversation = [turn for turn in turns if turn.role != "system"]
    for guard, inside in guards.items():
        later = (s for s in product if s in guard.above or (s.kind == "model" and s.ends_after(guard)))
        is_followed = bool(replies) and canonical(replies[-1].text) in map(canonical, _words(*later))
        for step in inside:
            if is_followed and not _may_answer(step, guard, conversation):
                continue
            for turn in step.answered if step.kind == "model" else spoken(step.answered):
                if turn.role == "assistant" and turn.parts and canonical(turn.text) not in known:
                    known.add(canonical(turn.text))
                    place = [*map(id, turns)].index(id(replies[-1])) if is_followed else len(turns)
                    turns.insert(place, Turn("guardrail", turn.parts, name=guard.name))


def _may_answer(step: Step, guard: Step, conversation: list[Turn]) -> bool:
    """Any model call may, unless it saw nothing of the run and the guardrail gave a verdict of its own."""
    is_passed_on = not guard.answered or _words(guard) == _words(step)
    pairs = ((mine.text, other.text) for mine in step.asked for other in (*guard.asked, *conversation))
    return step.kind == "model" and (is_passed_on or not step.asked or any(share_words(*p) for p in pairs))


def _words(*steps: Step) -> list[str]:
    return [turn.text for step in steps for turn in (*step.answered, *spoken(step.answered))]
