"""The traces on which an edited judge and its old version differ, as `run --base` or `trial` found them.

A label on one of them says which version is right, so they are worth more than any others.
"""

from collections.abc import Sequence

from evalbot.gate.trials import ProductCase
from evalbot.pipeline.changed_verdicts import read_changed_verdicts
from evalbot.pipeline.project import Project
from evalbot.review.items import SlotKey
from evalbot.review.product_traces import Pick
from evalbot.traces.drawn import CHANGED_BY_EDIT
from evalbot.traces.trace import Trace


def changed_golden_rows(project: Project, judges: Sequence[str]) -> set[SlotKey]:
    """Those that are unlabelled rows of the judges' golden files."""
    rows: set[SlotKey] = set()
    for judge in judges:
        changed = read_changed_verdicts(project, judge)
        if changed:
            rows.update(SlotKey(judge, id) for id in changed.golden_ids)
    return rows


def changed_trials(project: Project, judges: Sequence[str]) -> list[Pick]:
    """Those that are traces of the product."""
    picks = []
    for judge in judges:
        changed = read_changed_verdicts(project, judge)
        if changed is None:
            continue
        for trial in changed.trials:
            traces = [Trace(trial.id, trial.fields)]
            picks.append(Pick(ProductCase(trial.case, head=traces), traces, CHANGED_BY_EDIT))
    return picks
