"""A guardrail's step may check the product's work, or wrap it. Its words are kept either way."""

from evalbot.traces.conversation import Turn
from evalbot.traces.conversation.model import chat_messages
from evalbot.traces.importers.matching import canonical, share_words
from evalbot.traces.importers.steps import Step, reply_in
from evalbot.traces.trace import Fields

# Each guardrail, with itself and the steps inside it.
Guardrails = dict[Step, list[Step]]


def checks_among(steps: list[Step]) -> Guardrails:
    """The guardrails, but for those that plainly wrap the product.

    Those hold a tool's call, or the run's only model calls.
    """
    guards: Guardrails = {}
    for guard in steps:
        if guard.kind == "guardrail":
            guards[guard] = [step for step in steps if step is guard or guard in step.above]
    if not guards:
        return {}
    guarded = {step for inside in guards.values() for step in inside}
    kinds_outside = {step.kind for step in steps if step not in guarded and step.has_messages}
    if not kinds_outside:
        return {}

    def is_the_products(step: Step) -> bool:
        is_only_model = step.kind == "model" and "model" not in kinds_outside
        return step.kind == "tool" or is_only_model or any(turn.calls for turn in step.answered)

    return {guard: inside for guard, inside in guards.items() if not any(map(is_the_products, inside))}


def report(guard: Step, inside: list[Step]) -> Fields:
    """What the trace's `guardrails` field holds for one guardrail."""
    said = [turn for step in inside for turn in step.answered]
    return {"name": guard.name, "input": chat_messages(guard.asked), "output": chat_messages(said)}


def add_doubtful_words(turns: list[Turn], guards: Guardrails, product: list[Step]) -> None:
    """Adds what may be the product's answer under the role `guardrail`. A rule must pass both readings."""
    if not guards:
        return
    replies = [
        turn for turn in turns if turn.role == "assistant" and turn.text and "agent" not in turn.extras
    ]
    known = {canonical(turn.text) for turn in replies}
    conversation = [turn for turn in turns if turn.role != "system"]
    for guard, inside in guards.items():
        is_followed = bool(replies) and _is_said_after(replies[-1], guard, product)
        for step in inside:
            if is_followed and not _may_answer(step, guard, conversation):
                continue
            for turn in step.answered if step.kind == "model" else reply_in(step.answered):
                if turn.role != "assistant" or not turn.parts or canonical(turn.text) in known:
                    continue
                known.add(canonical(turn.text))
                position = len(turns)
                if is_followed:
                    position = next(index for index, each in enumerate(turns) if each is replies[-1])
                turns.insert(position, Turn("guardrail", turn.parts, name=guard.name))


def _is_said_after(reply: Turn, guard: Step, product: list[Step]) -> bool:
    for step in product:
        is_later = step in guard.above or (step.kind == "model" and step.ends_after(guard))
        if is_later and canonical(reply.text) in map(canonical, _texts(step)):
            return True
    return False


def _may_answer(step: Step, guard: Step, conversation: list[Turn]) -> bool:
    """Whether a step inside a guardrail may have written the product's answer.

    Any model call may, unless it saw nothing of the run and the guardrail gave a verdict of its own.
    """
    if step.kind != "model":
        return False
    is_passed_on = not guard.answered or _texts(guard) == _texts(step)
    if is_passed_on or not step.asked:
        return True
    of_the_run = (*guard.asked, *conversation)
    return any(share_words(seen.text, turn.text) for seen in step.asked for turn in of_the_run)


def _texts(step: Step) -> list[str]:
    return [turn.text for turn in (*step.answered, *reply_in(step.answered))]
