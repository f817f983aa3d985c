"""Finds the reader that knows a row by its shape."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain

from evalbot.traces.importers import atif, evals, format_keys, platforms, promptfoo, rows, scores, spans
from evalbot.traces.importers.accounting import describe
from evalbot.traces.importers.mapping import NO_MAPPING, FieldMapping
from evalbot.traces.importers.scores import Score
from evalbot.traces.importers.source import Found, SourceTrace
from evalbot.traces.importers.source_texts import meaning_of, texts_in
from evalbot.traces.importers.steps import Step
from evalbot.traces.trace import CONTENT_FIELDS
from evalbot.traces.values import objects, one_or_many

# A whole trace, or a part of one that must wait for the others.
Content = Found | Step | Score
# A reader gives nothing for a row that is not its own. `format_keys` holds a key of each that is.
_Reader = Callable[[SourceTrace], Iterator[Content]]

_DEEPEST_WRAPPER = 2


def contents(row: SourceTrace, mapping: FieldMapping = NO_MAPPING) -> Iterator[Content] | None:
    """What a row holds, if a reader knows it or the objects that it wraps."""
    return _first_that_reads(row, [partial(_own_contents, mapping=mapping), _wrapped_contents])


def span_contents(row: SourceTrace, mapping: FieldMapping) -> Iterator[Content] | None:
    """The spans in a row, if it has any."""
    return _first_that_reads(row, [partial(spans.steps_in, mapping=mapping)])


def _first_that_reads(row: SourceTrace, readers: list[_Reader]) -> Iterator[Content] | None:
    for read in readers:
        found = read(row)
        head = next(found, None)
        if head is not None:
            return chain([head], found)
    return None


def _own_contents(row: SourceTrace, mapping: FieldMapping = NO_MAPPING) -> Iterator[Content]:
    if format_keys.OF_TOOLS.isdisjoint(row.fields):
        return iter(())
    readers: list[_Reader] = [
        *(evals.tau_bench, evals.inspect_log, evals.deepeval, evals.openai_evals, promptfoo.traces),
        *(atif.traces, scores.scores_in, platforms.langsmith, platforms.braintrust),
        *(partial(spans.steps_in, mapping=mapping), platforms.langfuse, platforms.flat_span),
    ]
    return _first_that_reads(row, readers) or iter(())


def _wrapped_contents(row: SourceTrace, depth: int = _DEEPEST_WRAPPER) -> Iterator[Content]:
    """The contents of an object such as `{"post": [...], "patch": [...]}`, which is no trace itself."""
    fields = row.fields
    if (
        not depth
        or not fields.keys().isdisjoint((*CONTENT_FIELDS, "label"))
        or rows.has_question_and_answer(fields)
    ):
        return
    unknown = []
    is_wrapper = False
    for key, value in fields.items():
        if not isinstance(value, dict | list) or meaning_of(key) in ("question", "call"):
            continue
        for inner in objects(one_or_many(value)):
            wrapped = SourceTrace(inner, row.file, row.line)
            found = _first_that_reads(wrapped, [_own_contents, partial(_wrapped_contents, depth=depth - 1)])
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
