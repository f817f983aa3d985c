"""A declared judge against what the gate holds it to: people's labels, or the judge above it in a chain."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from evalbot.calibrate.declared.grading import (
    BINARY,
    Sampling,
    declared_cut,
    declared_scale,
    rater_of,
    shown_text,
    withholding,
)
from evalbot.calibrate.ratings import RatedItem, Rater, Ratings
from evalbot.calibrate.scale import GradeScale
from evalbot.calibrate.sources.sheet import Sheet
from evalbot.core.disclosure import is_held_out
from evalbot.core.errors import InputError, listed
from evalbot.core.verdicts import Outcome, Stale
from evalbot.core.vocabulary import counted
from evalbot.gate.evidence import Evidence
from evalbot.gate.leakage import leaks
from evalbot.judges.base import BaseJudge, ModelJudge
from evalbot.pipeline.asking import Asker
from evalbot.pipeline.measurement import labelled_by
from evalbot.pipeline.project import Project
from evalbot.pipeline.recall import distrust, recall_or_ask, recorded
from evalbot.pipeline.record import reference_record
from evalbot.traces.drawn import biased_ids
from evalbot.traces.fields import as_choice, lookup
from evalbot.traces.golden import RaterFields, label_fields
from evalbot.traces.labels import LabelReader
from evalbot.traces.trace import GoldenTrace

HELD_OUT = "Traces in `test` are named by id only, unless the mistake is FATAL or `--show-test` is given."


class OwnLabels:
    """Building one checks the input, so that every judge is checked before any is paid for."""

    def __init__(self, project: Project, name: str) -> None:
        self._project, self._judge = project, project.judge(name)
        config = self._config = self._judge.config
        self._traces = {RatedItem(t.id): t for t in project.golden(name) if t.split != "train"}
        self._above = project.judge(config.reference) if config.reference else None
        self._records = {name: self._judge} | ({reference_record(name): self._above} if self._above else {})
        self._scale = self._shared_scale()
        self._people = [] if self._above else [self._person(field) for field in config.label.field]
        self._rated = {item for person in self._people for item in person.grades}
        # As in the gate, a tie between pass and fail is no label.
        self._pool = [
            item
            for item, trace in self._traces.items()
            if self._above or (trace.label if self._scale == BINARY else item in self._rated)
        ]
        if not self._pool:
            raise InputError(
                f"No golden trace of `{name}` outside `train` has a label in {listed(config.label.field)}.",
                fix=f"Label some on the scale {self._scale}, or set `label` to the right field.",
            )
        for judge in self._records.values():
            judge.require_shown_fields(project.golden(name))
            for item in self._pool:
                judge.require(self._traces[item])

    def ratings(self, sampling: Sampling, asker: Asker, show_test: bool) -> Ratings:
        sample, notes = sampling.choose(self._pool, self._unrecorded())
        traces = [self._traces[item] for item in self._pool if item in sample]
        own, *above = (
            recall_or_ask(self._project, record, judge, traces, asker)
            for record, judge in self._records.items()
        )
        reference, judge = self._people, self._rater(self._judge, own)
        if self._above:
            reference = [self._rater(self._above, above[0])]
            traces = [labelled_by(trace, above[0][trace.id]) for trace in traces]
            if doubt := distrust(self._project, self._above.name):
                notes.append(f"`{judge.name}` is not to be trusted: {doubt}.")
            if not judge.grades.keys() & reference[0].grades.keys():
                # Nothing pairs up, which is the models' fault and not the input's.
                judge = replace(judge, grades={}, unasked=len(traces) - len(judge.errors))
        elif ties := len(self._rated) - len(self._pool):
            notes.append(f"Not judged, because the raters tie ({ties:,}). The overall ceiling counts them.")
        ratings = Ratings(
            self._scale,
            reference,
            [judge],
            texts={RatedItem(trace.id): shown_text(self._judge, trace) for trace in traces},
            notes=[*notes, *self._leaks(), *self._picked(traces)],
            sample=sample,
            fail=declared_cut(self._config, self._scale),
            reference_is_judge=self._above is not None,
            is_golden=True,
        )
        evidence = Evidence(judge.name, self._config, traces, own, self._judge.content)
        held_out = {
            RatedItem(t.id)
            for t in traces
            if is_held_out(t.split, evidence.severity(t.id), show_test=show_test)
        }
        return withholding(ratings, held_out, HELD_OUT)

    def _shared_scale(self) -> GradeScale:
        """Grades where both sides have them, and otherwise pass and fail."""
        config, scale = self._config, declared_scale(self._config)
        if self._above:
            both_grade = self._above.config.scale == config.scale
            if not (both_grade or config.is_binary):
                cause = f"`{self._judge.name}` grades on {scale}, and its reference does not."
                raise self._judge.declaration.error("scale", cause, "Give it a `cut`, or both one `scale`.")
            # The reference's own cut is what makes a label, so different cuts meet only as verdicts.
            return scale if both_grade and config.cut in (None, self._above.config.cut) else BINARY
        return scale if not config.is_binary or self._labels_are_grades() else BINARY

    def _labels_are_grades(self) -> bool:
        if self._config.scale is None or self._config.label.fail:
            return False
        return all(
            BINARY.read(as_choice(lookup(trace.fields, field))) is None
            for trace in self._traces.values()
            for field in label_fields(self._judge.name, self._config, trace)
        )

    def _person(self, field: str) -> Rater:
        sheet, reader = Sheet(field, self._project.path), LabelReader.of(self._config)
        place = RaterFields.of(self._judge.name, self._config, field=field).label
        for item, trace in self._traces.items():
            source = place.source(trace)
            label = reader.rating(trace, source) if self._scale == BINARY else lookup(trace.fields, source)
            sheet.add(item, as_choice(label), line=trace.line)
        return sheet.rater(self._scale)

    def _rater(self, judge: BaseJudge, outcomes: Mapping[str, Outcome]) -> Rater:
        return rater_of(judge.name, {RatedItem(id): outcome for id, outcome in outcomes.items()}, self._scale)

    def _unrecorded(self) -> int:
        traces = [self._traces[item] for item in self._pool]
        models = ((record, judge) for record, judge in self._records.items() if isinstance(judge, ModelJudge))
        return max((len(traces) - len(recorded(self._project, r, j, traces)) for r, j in models), default=0)

    def _picked(self, traces: Sequence[GoldenTrace]) -> list[str]:
        biased = biased_ids(trace for trace in self._project.golden(self._judge.name) if trace.label)
        picked = sum(trace.id in biased for trace in traces)
        if self._above or not picked:
            return []
        return [
            f"Skewed by {counted(picked, 'trace')} drawn by verdict. The bounds of `check` leave those out."
        ]

    def _leaks(self) -> list[str]:
        judge, pool = self._judge, {item.id: Stale() for item in self._pool}
        golden = self._project.golden(judge.name)
        ids = [
            leak.id
            for leak in leaks(Evidence(judge.name, self._config, golden, pool, judge.content, judge.rubrics))
        ]
        return (
            [f"Flattered by traces that are in its rubric or in `train` too: {listed(ids, 3)}."]
            if ids
            else []
        )
