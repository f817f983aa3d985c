"""Counted traces that the model was, in effect, given the answer to."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

from evalbot.gate.cases import problem_at
from evalbot.gate.evidence import Evidence
from evalbot.gate.result.parts import Problem
from evalbot.traces.conversation import as_turns
from evalbot.traces.trace import Fields, GoldenTrace, Trace
from evalbot.traces.transcript import transcript

QUOTED = "quoted in the rubric"
# Shorter than these, a rubric may hold the same words by chance.
_WHOLE_TRACE_CHARACTERS = 16
_ONE_TEXT_CHARACTERS = 30
_GLANCE = 40


class TextIndex:
    """Golden traces by their text. Judges that see the same fields of the same traces share one."""

    def __init__(self, traces: Sequence[GoldenTrace], content: Callable[[Trace], Fields]) -> None:
        self._traces, self._content = traces, content

    def opening_in(self, rubric: str) -> set[str]:
        """The traces of which some text starts as a passage of the rubric does."""
        lengths = set(map(len, self._by_opening))
        passages = {rubric[at : at + length] for length in lengths for at in range(len(rubric) - length + 1)}
        return {id for passage in passages & self._by_opening.keys() for id in self._by_opening[passage]}

    @cached_property
    def twins(self) -> dict[str, str]:
        """For each trace that is duplicated in `train`, its twin's id."""
        train = {identity(self._content(t)): t.id for t in self._traces if t.split == "train"}
        openings = {text[: _GLANCE // 2] for texts in train for text in texts}
        contents = ((t.id, self._content(t)) for t in self._traces if train and t.split != "train")
        return {
            id: twin
            for id, content in contents
            if all(_could_open(value, openings) for value in content.values())
            and (twin := train.get(identity(content)))
        }

    @cached_property
    def _by_opening(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for trace in self._traces:
            for text in _quotable(self._content(trace)):
                found[_squash(text[:_GLANCE])[:_WHOLE_TRACE_CHARACTERS]].append(trace.id)
        return found


def leaks(evidence: Evidence) -> list[Problem]:
    if not evidence.rubrics:
        return []
    traces = evidence.counted
    causes = dict.fromkeys(quoted(evidence), QUOTED)
    for id, twin in _index(evidence).twins.items():
        if id in traces:
            causes.setdefault(id, f"duplicated in `train` as `{twin}`")
    return [problem_at(traces[id], cause) for id, cause in causes.items()]


def quoted(evidence: Evidence) -> Iterator[str]:
    """A trace is quoted when all of it is in the rubric, or a passage that few other traces share."""
    rubric = _squash(" ".join(evidence.rubrics))
    holders: defaultdict[str, list[GoldenTrace]] = defaultdict(list)
    suspects = _index(evidence).opening_in(rubric)
    for trace in (trace for id, trace in evidence.counted.items() if id in suspects) if suspects else ():
        texts = _quotable(evidence.content(trace))
        found = [
            whole
            for text in texts
            if _squash(text[:_GLANCE]) in rubric and (whole := _squash(text)) in rubric
        ]
        if len(found) == len(texts) and sum(map(len, found)) >= _WHOLE_TRACE_CHARACTERS:
            yield trace.id
        for text in set(found):
            if len(text) >= _ONE_TEXT_CHARACTERS:
                holders[text].append(trace)
    for traces in holders.values():
        # What several different traces hold is the product's boilerplate, and gives none of them away.
        if len({identity(evidence.content(trace)) for trace in traces}) == 1:
            yield from (trace.id for trace in traces)


def _index(evidence: Evidence) -> TextIndex:
    return evidence.texts or TextIndex(evidence.traces, evidence.content)


def _quotable(content: Fields) -> list[str]:
    return [text for name, value in content.items() if name != "context" for text in _texts(value)]


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str) and value[:1].isalnum():
        yield value
    elif turns := as_turns(value):
        yield from (turn.text for turn in turns if turn.role in ("user", "assistant") and turn.text)
    elif isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)


def _could_open(value: Any, openings: set[str]) -> bool:
    """A cheap first look, which spares nearly every trace the full comparison."""
    if not isinstance(value, str) or value.lstrip().startswith("["):
        return True
    start = _squash(value[:_GLANCE])
    return len(start) < _GLANCE // 2 or start[: _GLANCE // 2] in openings


def identity(content: Fields) -> tuple[str, ...]:
    return tuple(_squash(transcript(value)) for value in content.values())


def _squash(text: str) -> str:
    """A quotation survives wrapping, letter case and a block quote's marks."""
    return " ".join(text.replace(">", " ").casefold().split())
