"""Offers a run's product traces for labelling, to show how well the judges do on this very product.

Each trace becomes a redacted golden row, which reaches its file with its first label. Nothing in a row's id,
or in its place among those of its case, tells which side it came from or what a judge made of it.
"""

import os
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from evalbot.core.digest import digest
from evalbot.core.verdicts import Stale, Verdict
from evalbot.core.vocabulary import SPLITS, Split
from evalbot.gate.trials import ProductCase
from evalbot.llm.cache import Cache
from evalbot.pipeline.admission import judge_traces
from evalbot.pipeline.model_caller import ModelCaller
from evalbot.pipeline.pairing import group_into_cases
from evalbot.pipeline.product_reader import read_trace_set
from evalbot.pipeline.project import Project
from evalbot.pipeline.redaction import Redaction
from evalbot.pipeline.saved_run import last_run
from evalbot.pipeline.shown_verdicts import shown_verdicts
from evalbot.review.criterion import Criterion
from evalbot.review.options import ReviewOptions
from evalbot.review.snapshot import OfferedTraces, TraceSnapshot
from evalbot.split.assignment import SHARES
from evalbot.traces.drawn import mark_of
from evalbot.traces.fields import as_text, lookup, overlaps, trace_id, without
from evalbot.traces.trace import Fields, Trace, without_bookkeeping
from evalbot.traces.unfinished import why_unfinished

# Whether each trace failed, by judge and then by the trace's `id()`. One with no verdict is absent.
_Failed = dict[str, dict[int, bool]]


@dataclass(frozen=True)
class Pick:
    """Trials of one case that are worth a label for one reason. A list of picks is the order of the queue."""

    case: ProductCase
    traces: Sequence[Trace]
    why: str
    """The golden row keeps it, as `drawn.why`."""


def product_cases(project: Project, options: ReviewOptions, warn: Callable[[str], None]) -> list[ProductCase]:
    """The cases in `--traces` and `--base-traces`. With no file named, those of the last `evalbot trial`."""
    if not options.traces:
        run = last_run(project)
        if run is None or options.files:
            return []
        return list(run.cases)
    head = read_trace_set(project, options.traces, warn)
    base = []
    if options.base_traces:
        base = read_trace_set(project, options.base_traces, warn)
    return group_into_cases(project, base, head)


def picks_by_difference(project: Project, cases: Sequence[ProductCase], judges: Sequence[str]) -> list[Pick]:
    """All the cases, first those on which the verdicts of head and base differ most. It asks no model."""
    failed = _known_verdicts(project, cases, judges)
    differing = []
    flagged = []
    rest = []
    for case in cases:
        trials = _trials(case)
        if _change(case, failed):
            differing.append(Pick(case, trials, "head and base differ"))
        elif _is_any_flagged(trials, failed):
            flagged.append(Pick(case, trials, "flagged"))
        else:
            rest.append(Pick(case, trials, "rest"))

    def order(pick: Pick) -> tuple[float, bool, str]:
        return -_change(pick.case, failed), _is_unchanged(pick.case), digest(pick.case.name)

    return [*sorted(differing, key=order), *sorted(flagged, key=order), *sorted(rest, key=order)]


def offer_product_traces(
    snapshot: TraceSnapshot, project: Project, picks: Sequence[Pick], redaction: Redaction
) -> OfferedTraces:
    """The picked traces as rows for the judges' golden files. A trace that is picked twice comes once."""
    builder = _RowBuilder(snapshot, project, redaction)
    rows: dict[str, Fields] = {}
    for pick in picks:
        picked = {row["drawn"]["trace"]: row for row in builder.rows(pick)}
        # The keys are digests, so this shuffles the head's trials among the base's.
        for key in sorted(picked):
            rows.setdefault(key, picked[key])
    by_file = {}
    for path, criteria in _target_files(snapshot).items():
        new_rows = _not_yet_golden(snapshot, criteria, list(rows.values()), redaction)
        by_file[path] = [_with_ids(row, criteria) for row in new_rows]
    return OfferedTraces(by_file, {key: rank for rank, key in enumerate(rows)})


def _trials(case: ProductCase) -> list[Trace]:
    return [*case.head, *case.head_follow_ups, *case.base, *case.base_follow_ups]


def _known_verdicts(project: Project, cases: Sequence[ProductCase], judges: Sequence[str]) -> _Failed:
    """The verdicts that cost nothing: those of rules, those in the cache, and those that `show` read."""
    traces = [trace for case in cases for trace in _trials(case)]
    work = [(project.judge(name), trace) for name in judges for trace in traces]
    with ModelCaller(os.environ, Cache(project.files.cache_folder), dry_run=True) as caller:
        cached = judge_traces(project, work, caller)
    uncached = [each for each, outcome in zip(work, cached, strict=True) if isinstance(outcome, Stale)]
    shown = judge_traces(project, uncached, shown_verdicts(project))
    failed: _Failed = {name: {} for name in judges}
    for (judge, trace), outcome in zip(work + uncached, [*cached, *shown], strict=True):
        if isinstance(outcome, Verdict):
            failed[judge.name][id(trace)] = outcome.verdict == "fail"
    return failed


def _is_any_flagged(traces: Sequence[Trace], failed: _Failed) -> bool:
    return any(verdicts.get(id(trace)) for verdicts in failed.values() for trace in traces)


def _change(case: ProductCase, failed: _Failed) -> float:
    """The largest difference between the two sides' failure rates, over the judges."""
    changes = [0.0]
    for verdicts in failed.values():
        head = [verdicts[id(trace)] for trace in case.head if id(trace) in verdicts]
        base = [verdicts[id(trace)] for trace in case.base if id(trace) in verdicts]
        if head and base:
            changes.append(abs(fmean(head) - fmean(base)))
    return max(changes)


def _is_unchanged(case: ProductCase) -> bool:
    """Whether the base has said all that the head says. With no verdicts, that is all there is to go by."""
    on_base = [trace.fields for trace in case.base]
    return all(trace.fields in on_base for trace in case.head)


class _RowBuilder:
    """Makes golden rows of product traces."""

    def __init__(self, snapshot: TraceSnapshot, project: Project, redaction: Redaction) -> None:
        config = project.config
        self._redaction = redaction
        self._case_fields = config.case
        # All the judges count, and not only those under review, so that a trace always gets the same id.
        self._judges = [project.judge(name) for name, judge in config.judges.items() if judge.golden]
        self._label_fields = {field for judge in config.judges.values() for field in judge.label.field}
        groups = [config.group, *(judge.group for judge in config.judges.values())]
        self._group_fields = list(dict.fromkeys(filter(None, groups)))
        self._splits: dict[Hashable, set[Split]] = {}
        """The splits that each case and each group is in so far."""
        for slot in snapshot.slots.values():
            if slot.trace.split:
                for key in self._keys_of_golden(slot.trace):
                    self._splits.setdefault(key, set()).add(slot.trace.split)

    def rows(self, pick: Pick) -> Iterator[Fields]:
        """A row for each finished trace. No judge is asked about an unfinished one."""
        for trace in pick.traces:
            if why_unfinished(trace):
                continue
            # A label that a product's trace brings along is nobody's answer.
            fields = self._redaction.apply(without(without_bookkeeping(trace.fields), self._label_fields))
            case = self._case_key(trace_id(fields, self._case_fields) or pick.case.name)
            key = self._content_key(fields)
            mark = {"by": "verdict", "why": pick.why, "case": case, "trace": key}
            split = self._split([case, *self._groups(fields)])
            yield {"id": f"product-{key}"} | fields | {"split": split, "drawn": mark}

    def _content_key(self, fields: Fields) -> str:
        content: Fields = {}
        for judge in self._judges:
            content |= judge.content(Trace("", fields))
        return self._redaction.text_digest(content or fields)[:12]

    def _case_key(self, name: str) -> str:
        """What stands for a case in a row. It is a digest, since a user's own words may name a case."""
        return digest(self._redaction.redactor.safe_id(name), 8)

    def _groups(self, fields: Fields) -> list[Hashable]:
        values = {field: as_text(lookup(fields, field)).strip() for field in self._group_fields}
        return [(field, value) for field, value in values.items() if value]

    def _keys_of_golden(self, trace: Trace) -> list[Hashable]:
        """The cases and groups that a golden trace belongs to. A golden file may serve as the cases."""
        names = {trace.id, trace_id(trace.fields, self._case_fields)} - {""}
        return [as_text(mark_of(trace).get("case")), *map(self._case_key, names), *self._groups(trace.fields)]

    def _split(self, keys: list[Hashable]) -> Split:
        """The first of `train`, `dev` and `test` that has this case or group. A new one goes by chance."""
        taken = {split for key in keys for split in self._splits.get(key, ())}
        chance = int(digest(keys[-1], 4), 16) / 16**4
        split: Split = "test"
        if taken:
            split = min(taken, key=SPLITS.index)
        elif chance < SHARES["dev"] / (SHARES["dev"] + SHARES["test"]):
            split = "dev"
        for key in keys:
            self._splits.setdefault(key, set()).add(split)
        return split


def _target_files(snapshot: TraceSnapshot) -> dict[Path, list[Criterion]]:
    """The files that take new traces, with their judges. No judge reads two, or it would see an id twice."""
    scope = snapshot.scope
    by_file = {}
    for path in scope.files:
        by_file[path] = [
            criterion for criterion in scope.criteria if criterion.name and path in criterion.files
        ]
    targets = {}
    served: set[str] = set()
    for path in sorted(by_file, key=lambda path: -len(by_file[path])):
        readers = {*scope.declared.reading(path), *(criterion.name for criterion in by_file[path])}
        if by_file[path] and served.isdisjoint(readers):
            targets[path] = by_file[path]
            served |= readers
    return targets


def _not_yet_golden(
    snapshot: TraceSnapshot, criteria: Sequence[Criterion], rows: list[Fields], redaction: Redaction
) -> list[Fields]:
    """The rows whose text is not in these judges' files already."""

    def text_key(trace: Trace) -> str:
        content: Fields = {}
        for criterion in criteria:
            content |= criterion.judge.content(trace)
        return redaction.text_digest(content)

    golden = {
        id(slot.trace.fields): slot.trace for slot in snapshot.slots.values() if slot.criterion in criteria
    }
    known = set(map(text_key, golden.values()))
    return [row for row in rows if text_key(Trace("", row)) not in known]


def _with_ids(row: Fields, criteria: Sequence[Criterion]) -> Fields:
    """The row, with a unique id also for the judges that make theirs of other fields than `id`."""
    row = dict(row)
    for criterion in criteria:
        fields = criterion.config.id
        free = [field for field in fields if not any(overlaps(field, path) for path in criterion.judge.shown)]
        for field in free:
            is_last_chance = field == free[-1] and "id" not in fields
            if is_last_chance or not trace_id(row, [field]):
                row[field] = row["id"]
    return row
