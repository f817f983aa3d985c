"""Counted traces that the model was, in effect, given the answer to."""

from collections import defaultdict
from collections.abc import Iterator

from evalbot.gate.cases import problem_at
from evalbot.gate.evidence import Evidence
from evalbot.gate.result.parts import Problem
from evalbot.gate.text_index import PREFIX_CHARACTERS, SHORTEST_QUOTATION, TextIndex, quotable_texts, squash
from evalbot.gate.text_index import identity as identity
from evalbot.traces.trace import GoldenTrace

QUOTED = "quoted in the rubric"
# One field or turn gives its trace away only from this length.
_SHORTEST_PASSAGE = 30


def leaks(evidence: Evidence) -> list[Problem]:
    """The counted traces that the rubric quotes, or that `train` duplicates."""
    if not evidence.rubrics:
        return []
    causes = dict.fromkeys(quoted(evidence), QUOTED)
    for id, id_in_train in _index(evidence).duplicates.items():
        if id in evidence.counted:
            causes.setdefault(id, f"duplicated in `train` as `{id_in_train}`")
    return [problem_at(evidence.counted[id], cause) for id, cause in causes.items()]


def quoted(evidence: Evidence) -> Iterator[str]:
    """The ids of the traces that are wholly in the rubric, or of which it has a passage of their own."""
    rubric = squash(" ".join(evidence.rubrics))
    suspects = _index(evidence).opening_in(rubric)
    if not suspects:
        return
    by_passage: defaultdict[str, list[GoldenTrace]] = defaultdict(list)
    for trace in (trace for id, trace in evidence.counted.items() if id in suspects):
        texts = quotable_texts(evidence.content(trace))
        found = [squash(text) for text in texts if _is_in(rubric, text)]
        if len(found) == len(texts) and sum(map(len, found)) >= SHORTEST_QUOTATION:
            yield trace.id
        for passage in set(found):
            if len(passage) >= _SHORTEST_PASSAGE:
                by_passage[passage].append(trace)
    for traces in by_passage.values():
        # What several different traces hold is the product's boilerplate, and gives none of them away.
        if len({identity(evidence.content(trace)) for trace in traces}) == 1:
            yield from (trace.id for trace in traces)


def _is_in(rubric: str, text: str) -> bool:
    return squash(text[:PREFIX_CHARACTERS]) in rubric and squash(text) in rubric


def _index(evidence: Evidence) -> TextIndex:
    return evidence.texts or TextIndex(evidence.traces, evidence.content)
