"""Finds the parts of a conversation that a row keeps beside the fields which judges are shown."""

from evalbot.traces.conversation import Turn, as_turns
from evalbot.traces.fields import is_blank
from evalbot.traces.importers.accounting import not_among
from evalbot.traces.importers.source import SourceTrace
from evalbot.traces.importers.source_texts import SourceText, texts_in
from evalbot.traces.trace import CONTENT_FIELDS
from evalbot.traces.values import as_string

# The formats in which a row's own fields stay beside its conversation.
OWN_SHAPES = ("rows", "messages", "sharegpt", "openai-chat")
_ACCOUNTED_FOR = {*CONTENT_FIELDS, "id", "label", "model", "tool_calls"}


def unseen_texts(trace: SourceTrace) -> list[SourceText]:
    """The messages, calls and results in its other fields, and a question or reply that it has only there."""
    fields = trace.fields
    if trace.format not in OWN_SHAPES or _ACCOUNTED_FOR.issuperset(fields):
        return []
    texts = texts_in({name: value for name, value in fields.items() if name not in _ACCOUNTED_FOR})
    if not texts:
        return []
    turns = as_turns(fields.get("messages")) or []
    for role, name in (("user", "context"), ("user", "input"), ("assistant", "output")):
        if not is_blank(fields.get(name)):
            turns.append(Turn(role, [as_string(fields[name])]))
    shown = set()
    if any(turn.role == "user" for turn in turns) and ("input" in fields or "messages" in fields):
        shown.add("question")
    if turns and turns[-1].role != "user":
        shown.add("reply")
    return not_among([text for text in texts if text.has_role or text.kind not in shown], turns)
