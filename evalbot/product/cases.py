"""The cases that the product is tried on, from rows that were written as cases or recorded as traces."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from evalbot.core.digest import digest
from evalbot.traces.conversation import as_turns
from evalbot.traces.conversation.messages import turns_of
from evalbot.traces.fields import is_blank, lookup, with_lf, without
from evalbot.traces.trace import Fields, without_bookkeeping
from evalbot.traces.unfinished import is_reply_name
from evalbot.traces.values import unpacked

# With the reply, these are what the product did when a trace was recorded.
_RESULT_FIELDS = ("output", "tool_calls", "error", "unfinished")


@dataclass(frozen=True)
class Case:
    """One test of the product."""

    id: str
    fields: Fields
    """What the command gets."""
    reply_field: str
    """Where a plain reply goes in the trace: in a field of its own, or at the end of `messages`."""

    @cached_property
    def key(self) -> str:
        """A digest that is equal for the same case, word for word."""
        return digest([self.id, self.fields], 32)


def case_from_row(id: str, row: Fields, annotations: Collection[str], *, is_golden: bool) -> Case:
    """The case that a row stands for. `annotations` are the fields that hold labels and verdicts."""
    fields = with_lf(row)
    # The command gets the row's own id. `id` is the one for reports: always text, and hashed if personal.
    given_id = {"id": fields.get("id", id)}
    messages = unpacked(fields.get("messages"))
    if isinstance(messages, list):
        fields["messages"] = messages
    reply_field = "messages" if isinstance(messages, list) and messages else "output"
    if not is_golden and not _is_recorded(fields, annotations):
        return Case(id, fields | given_id, reply_field)

    replies = [name for name, value in fields.items() if is_reply_name(name) and not is_blank(value)]
    if replies:
        reply_field = "output" if "output" in replies else replies[0]
    elif isinstance(messages, list):
        fields["messages"] = _up_to_last_answered(messages)
    hidden = [*annotations, *_RESULT_FIELDS, *filter(is_reply_name, fields)]
    given = without(without_bookkeeping(fields), hidden)
    # Taking `review.label` out of `review` leaves nothing that the product could use.
    emptied = [name for name, value in given.items() if value == {} and fields[name] != {}]
    return Case(id, given_id | without(given, emptied), reply_field)


def _is_recorded(fields: Fields, annotations: Collection[str]) -> bool:
    """Whether the row is a trace, which holds the product's reply, and not merely what to ask it."""
    if "output" in fields or any(lookup(fields, path) is not None for path in annotations):
        return True
    turns = as_turns(fields.get("messages")) or []
    return bool(turns) and turns[-1].role == "assistant"


def _up_to_last_answered(messages: list[Any]) -> list[Any]:
    """The messages up to the last user turn that the product answered, or all if it answered none."""
    end = len(messages)
    after_user_turn = 0
    for position, message in enumerate(messages, 1):
        roles = {turn.role for turn in turns_of(message) or ()}
        if "user" in roles:
            after_user_turn = position
        elif "assistant" in roles and after_user_turn:
            end = after_user_turn
    return messages[:end]
