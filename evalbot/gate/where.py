"""Where a trace failed, in a form that a report can give in one line."""

from collections.abc import Sequence

from evalbot.core.verdicts import Location
from evalbot.gate.result.parts import Where
from evalbot.traces.conversation import as_turns
from evalbot.traces.trace import Fields
from evalbot.traces.values import json_text


def where_it_failed(content: Fields, locations: Sequence[Location]) -> Where | None:
    """The first of the locations that is narrower than a whole field."""
    for location in locations:
        where = _where(content, location)
        if where:
            return where
    return None


def _where(content: Fields, location: Location) -> Where | None:
    turns = as_turns(content.get(location.field)) or []
    if location.turn is None or location.turn >= len(turns):
        if not location.text:
            return None
        return Where(field=location.field, quote=location.text)
    turn = turns[location.turn]
    where = Where(
        field=location.field, turn=location.turn + 1, role=turn.role, quote=location.text or turn.text
    )
    if location.call is not None and location.call < len(turn.calls):
        call = turn.calls[location.call]
        where.call = call.name
        where.quote = json_text(call.arguments or "")
        if location.text and location.text != call.name:
            where.quote = location.text.removeprefix(f"{call.name} ")
    return where
