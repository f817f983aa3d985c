"""What may be wrong with an imported trace, as sentences that `Notes` takes."""

import re
from collections.abc import Iterator
from functools import lru_cache

from evalbot.traces.conversation import as_turns
from evalbot.traces.fields import is_blank
from evalbot.traces.importers import SourceTrace
from evalbot.traces.importers.accounting import describe
from evalbot.traces.importers.misreading import gaps
from evalbot.traces.importers.source import PLAIN_ROWS
from evalbot.traces.importers.unconverted import OWN_SHAPES, unseen_texts
from evalbot.traces.trace import CONTENT_FIELDS
from evalbot.traces.unfinished import ends_on_plain_words

_KEY_OF_A_SPAN = re.compile(r"parent.?(span|run|observation).?id|span.?(parents|attributes)", re.IGNORECASE)


def doubts_about_conversation(trace: SourceTrace) -> Iterator[str]:
    fields = trace.fields
    warnings = list(trace.warnings)
    unread = [part.kind for part in trace.unread or ()]
    was_converted = trace.unread is not None
    if not was_converted and not is_blank(fields.get("messages")):
        turns = as_turns(fields["messages"])
        if turns:
            unread = [part.kind for turn in turns for part in turn.unread]
            warnings += gaps(turns, fields)
        else:
            unread = ["`messages` in an unknown shape"]
    elif not was_converted and "input" in fields and not ends_on_plain_words(fields):
        warnings += gaps([], fields)
    for warning in dict.fromkeys(warnings):
        yield f"Check {{count}}: {warning}."
    for kind in dict.fromkeys(unread):
        yield f"Unread in {{count}}: {kind}. It stays as it came; a rule that needs it gives no verdict."
    if fields.get("previous_response_id"):
        yield "Incomplete {count}: no file holds the earlier response that this one continues."


def doubts_about_row(trace: SourceTrace) -> Iterator[str]:
    """Those that `--map` or `--join` may settle."""
    fields = trace.fields
    if trace.format == PLAIN_ROWS and fields.keys().isdisjoint(CONTENT_FIELDS):
        yield "Not converted {count}: the row has no `input`, `output` or `messages`, and stays as it came."
        return
    for text in dict.fromkeys(map(describe, unseen_texts(trace))):
        yield f"Check {{count}}: {text} is kept, but a judge is not shown it."
    if trace.format in OWN_SHAPES and "label" not in fields and any(map(_is_key_of_a_span, fields)):
        yield "Check {count}: the row looks like one span of a trace, and became a trace of its own."


@lru_cache(maxsize=1024)
def _is_key_of_a_span(key: str) -> bool:
    return _KEY_OF_A_SPAN.fullmatch(key) is not None
