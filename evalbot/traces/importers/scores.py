"""The scores and labels that tracing platforms export apart from their traces."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from evalbot.traces.importers.source import SourceTrace
from evalbot.traces.trace import Fields
from evalbot.traces.values import as_object, as_string, by_plain_key, first, object_in


class Score(NamedTuple):
    target: str
    """The id of the trace or the span that it is about."""
    name: str
    value: Any
    is_by_person: bool
    file: str
    line: int


def scores_in(row: SourceTrace) -> Iterator[Score]:
    """A Langfuse score, a Phoenix annotation or a LangSmith feedback. Nothing for any other row."""
    fields = by_plain_key(row.fields)
    if not fields.keys().isdisjoint(("input", "output", "messages")):
        return
    if fields.keys() >= {"datatype", "name", "source"}:
        subject = as_object(fields.get("subject"))
        target = fields.get("traceid") or first(subject, "traceId", "id")
        value = first(fields, "stringvalue", "value")
        is_by_person = fields["source"] == "ANNOTATION"
    elif "annotatorkind" in fields:
        target = first(fields, "spanid", "context.spanid", "traceid")
        result = object_in(fields.get("result"))
        value = first(fields | result, "label", "result.label", "score", "result.score")
        is_by_person = fields["annotatorkind"] == "HUMAN"
    elif fields.keys() >= {"feedbacksource", "key", "runid"}:
        target = fields["runid"]
        value = first(fields, "value", "score")
        is_by_person = object_in(fields["feedbacksource"]).get("type") == "app"
    else:
        return
    name = as_string(first(fields, "name", "annotationname", "key"))
    yield Score(as_string(target), name, value, is_by_person, row.file, row.line)


def by_name(scores: Iterable[Score]) -> Fields:
    """One value for each name. A person's wins over a program's, and otherwise the last one does."""
    people_last = sorted(scores, key=lambda score: score.is_by_person)
    return {score.name: score.value for score in people_last if score.value is not None}
