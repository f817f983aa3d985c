"""Finds the reader that knows a row by its shape."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import chain

from evalbot.traces.importers import atif, evals, format_keys, platforms, promptfoo, rows, scores, spans
from evalbot.traces.importers.accounting import describe
from evalbot.traces.importers.scores import Score
from evalbot.traces.importers.source import Found, SourceTrace
from evalbot.traces.importers.source_texts import meaning_of, texts_in
from evalbot.traces.importers.steps import Step
from evalbot.traces.trace import CONTENT_FIELDS
from evalbot.traces.values import objects, one_or_many, plain_keys

# A whole trace, or a part of one that must wait for the others.
Content = Found | Step | spans.Span | Score
# A reader gives nothing for a row that is not its own.
_Reader = Callable[[SourceTrace], Iterator[Content]]

# Each reader, with keys in their `plain` spelling of which its rows have at least one.
_READERS: list[tuple[set[str], _Reader]] = [
    ({"traj"}, evals.tau_bench),
    ({"eval"}, evals.inspect_log),
    ({"metricsdata", "actualoutput"}, evals.deepeval),
    ({"finalreport", "spec", "sampleid"}, evals.openai_evals),
    ({"results", "success"}, promptfoo.traces),
    ({"schemaversion", "trajectory"}, atif.traces),
    ({"datatype", "annotatorkind", "feedbacksource"}, scores.scores_in),
    ({"runtype", "dottedorder"}, platforms.langsmith),
    ({"rootspanid"}, platforms.braintrust),
]
# No few keys tell their rows, so they try any that the others leave.
_READERS_OF_SPANS: list[_Reader] = [spans.parts_in, platforms.langfuse, platforms.flat_span]
_DEEPEST_WRAPPER = 2


def contents(row: SourceTrace) -> Iterator[Content] | None:
    """What a row holds, if a reader knows it or the objects that it wraps."""
    return _own_contents(row) or _unless_empty(_wrapped_contents(row, _DEEPEST_WRAPPER))


def span_contents(row: SourceTrace) -> Iterator[Content] | None:
    """The spans in a row, if it has any."""
    return _unless_empty(spans.parts_in(row))


def _unless_empty(found: Iterator[Content]) -> Iterator[Content] | None:
    head = next(found, None)
    if head is None:
        return None
    return chain([head], found)


def _own_contents(row: SourceTrace) -> Iterator[Content] | None:
    if format_keys.OF_TOOLS.isdisjoint(row.fields):
        return None
    for read in _readers_for(plain_keys(row.fields)):
        found = _unless_empty(read(row))
        if found:
            return found
    return None


@lru_cache(maxsize=256)
def _readers_for(keys: frozenset[str]) -> list[_Reader]:
    return [read for telling, read in _READERS if telling & keys] + _READERS_OF_SPANS


def _wrapped_contents(row: SourceTrace, depth: int) -> Iterator[Content]:
    """The contents of an object such as `{"post": [...], "patch": [...]}`, which is no trace itself."""
    fields = row.fields
    if not fields.keys().isdisjoint((*CONTENT_FIELDS, "label")) or rows.has_question_and_answer(fields):
        return
    unknown = []
    is_wrapper = False
    for key, value in fields.items():
        if not isinstance(value, dict | list) or meaning_of(key) in ("question", "call"):
            continue
        for inner in objects(one_or_many(value)):
            wrapped = SourceTrace(inner, row.file, row.line)
            found = _own_contents(wrapped)
            if not found and depth > 1:
                found = _unless_empty(_wrapped_contents(wrapped, depth - 1))
            if found:
                is_wrapper = True
                yield from found
            else:
                unknown.append((key, wrapped))
    for key, wrapped in unknown if is_wrapper else ():
        lost = [
            text for text in texts_in(wrapped.fields, path=(key,)) if text.has_role or text.kind != "question"
        ]
        if lost:
            yield wrapped.unreadable(f"{describe(lost[0])} cannot be read")
