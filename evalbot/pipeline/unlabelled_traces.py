"""Finds the traces that a judge has no label for: in its golden files, and among the product's trials."""

from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from evalbot.core.digest import digest
from evalbot.gate.trials import ProductCase
from evalbot.gate.unlabelled import UnlabelledTrace
from evalbot.judges.base import BaseJudge
from evalbot.pipeline.measurement import Measurement
from evalbot.pipeline.product_definition import read_definition
from evalbot.pipeline.project import Project
from evalbot.pipeline.redaction import Redaction
from evalbot.product.store import FILE_NAME, TrialStore
from evalbot.traces.drawn import mark_of
from evalbot.traces.fields import as_text
from evalbot.traces.trace import Trace

# Enough to sample from, and quick to read from a store of any size.
_MOST_STORED_TRIALS = 2_000


def stored_trials(project: Project, cache_folder: Path) -> list[ProductCase]:
    """The newest trials of today's cases that `evalbot trial` has stored, for any version of the product."""
    file = cache_folder / FILE_NAME
    if project.config.product is None or not file.is_file():
        return []
    definition = read_definition(project)
    assert definition
    with closing(TrialStore(file)) as store:
        newest = store.newest(_MOST_STORED_TRIALS)
    cases = {case.key: case for case in definition.cases}
    numbers = Counter[str]()
    trials = []
    for stored in reversed(newest):
        case = cases.get(stored.case_key)
        if case:
            numbers[case.id] += 1
            trace = stored.trial.trace(f"{case.id}/stored-{numbers[case.id]}", case)
            trials.append(ProductCase(case.id, head=[trace]))
    return trials


def product_traces(project: Project, cases: Sequence[ProductCase]) -> list[UnlabelledTrace]:
    """Every trial of these cases. One whose case is a `test` trace repeats that trace's text."""
    if not cases:
        return []
    in_test = [trace for name in project.select() for trace in project.golden(name) if trace.split == "test"]
    test_ids = {trace.id for trace in in_test}
    test_inputs = set(map(_input_of, in_test)) - {""}
    traces = []
    for case in cases:
        for trace in (*case.trials, *case.head_follow_ups, *case.base_follow_ups):
            is_test_case = case.name in test_ids or _input_of(trace) in test_inputs
            traces.append(UnlabelledTrace(trace, case.name, is_test_case))
    return traces


def unlabelled_traces(
    head: Measurement, old: BaseJudge, from_product: Sequence[UnlabelledTrace]
) -> list[UnlabelledTrace]:
    """The traces that the judge has no label for, each text once, in a random order.

    The order depends only on the text, so the next run samples the same traces and finds them in the cache.
    """

    def text_key(trace: Trace) -> str:
        return digest([old.content(trace), head.judge.content(trace)], 32)

    counted = {trace.id for trace in head.counted}
    labelled = []
    candidates = []
    for trace in head.golden:
        if trace.label or trace.ratings or trace.id in counted:
            labelled.append(trace)
        else:
            candidates.append(UnlabelledTrace(trace, in_test=trace.split == "test"))
    candidates += _not_copied_yet(head, from_product)
    if not candidates:
        return []

    by_text: dict[str, UnlabelledTrace] = {}
    # Of several copies, one in `test` stands for all, so that its text stays held out.
    for candidate in sorted(candidates, key=lambda candidate: not candidate.in_test):
        by_text.setdefault(text_key(candidate.trace), candidate)
    for trace in labelled:
        by_text.pop(text_key(trace), None)
    return [by_text[key] for key in sorted(by_text)]


def _not_copied_yet(head: Measurement, from_product: Sequence[UnlabelledTrace]) -> Sequence[UnlabelledTrace]:
    """The product's traces, without those that were redacted and added to the golden files."""
    if not from_product:
        return from_product
    copies = list(filter(mark_of, head.golden))
    if not copies:
        return from_product
    redaction = Redaction.of(head.project)

    def redacted_key(trace: Trace) -> str:
        return redaction.text_digest(head.judge.content(trace))

    copied = set(map(redacted_key, copies))
    return [candidate for candidate in from_product if redacted_key(candidate.trace) not in copied]


def _input_of(trace: Trace) -> str:
    return as_text(trace.fields.get("input"))
