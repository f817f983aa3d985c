"""Refuses an LLM judge that would read the question and never the answer."""

from collections.abc import Collection, Sequence

from evalbot.core.errors import listed
from evalbot.traces.fields import is_blank
from evalbot.traces.trace import CONTENT_FIELDS, Trace, is_bookkeeping

REPLY_FIELDS = ("output", "messages")


def require_reply_shown(judge: str, traces: Sequence[Trace], annotations: Collection[str]) -> None:
    """Raises InputError if no trace has a reply in the default fields, and another column seems to hold it.

    Such a judge finds no fault in anything, and gives no other sign. `annotations` are the fields that hold
    labels and verdicts.
    """
    if any(not is_blank(trace.fields.get(field)) for trace in traces for field in REPLY_FIELDS):
        return
    columns = _possible_replies(traces, annotations)
    if not columns:
        return
    unshown = f"no trace has `output` or `messages`, and it is not shown {listed(columns)}"
    cause = f"`{judge}` would see no reply: {unshown}."
    fix = f"Give the judge `show: [input, {columns[0]}]`, or `show: [input]` if it judges only the question."
    raise traces[0].error(cause, fix)


def _possible_replies(traces: Sequence[Trace], annotations: Collection[str]) -> list[str]:
    """The unshown columns that are named like a reply, and then those that hold free text."""
    from evalbot.traces.unfinished import is_reply_name

    values: dict[str, list[object]] = {}
    for trace in traces:
        for name, value in trace.fields.items():
            is_known = name in CONTENT_FIELDS or name in annotations or is_bookkeeping(name, value)
            if not is_known and not is_blank(value):
                values.setdefault(name, []).append(value)
    named = [name for name in values if is_reply_name(name)]
    free_text = [name for name in values if name not in named and _is_free_text(values[name], len(traces))]
    return named + free_text


def _is_free_text(values: Sequence[object], traces: int) -> bool:
    """Whether most traces have words of their own here. A category's values repeat."""
    texts = {value for value in values if isinstance(value, str) and " " in value.strip()}
    return len(texts) > max(traces / 2, 1)
