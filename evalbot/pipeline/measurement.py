"""One judge on its golden traces, with the verdicts at hand."""

from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import replace

from evalbot.core.verdicts import Outcome, Verdict
from evalbot.gate.evidence import Evidence, PromptStage
from evalbot.judges.base import LocalJudge, ModelJudge
from evalbot.pipeline.project import Project
from evalbot.pipeline.record import RecordedVerdicts, reference_record
from evalbot.traces.golden import refuse_misspelt_raters, require_both_labels
from evalbot.traces.trace import GoldenTrace


class Measurement:
    def __init__(self, project: Project, name: str, *, on_base: bool = False, brief: bool = False) -> None:
        """`on_base`, fields may be absent: a step that fills them in ran on the checkout only.

        `brief` keeps no reasoning for the recorded verdicts that are right.
        """
        self.name = name
        self.judge = project.judge(name)
        self.config = config = self.judge.config
        self.golden = project.golden(name)
        self._project = project
        if config.gate and self.golden and not config.reference:
            require_both_labels(name, self.golden, config)
            refuse_misspelt_raters(self.golden, config)
        self.counted = [t for t in self.golden if t.split != "train" and (t.label or config.reference)]
        if config.reference and not self.counted:
            raise self.judge.declaration.error("golden", "Every trace is in `train`.", "Add some that count.")
        judges = {name: self.judge}
        if config.reference:
            judges[reference_record(name)] = project.judge(config.reference)
        for judge in () if on_base else judges.values():
            judge.require_shown_fields(self.golden)
        self.records: list[RecordedVerdicts] = []
        """Of its own verdicts and then, in a chain, its reference's, as far as a model gives them."""
        self._decided: dict[str, Mapping[str, Outcome]] = {}
        self._partly_shown: set[str] = set()
        for record, judge in judges.items():
            if isinstance(judge, ModelJudge):
                view, is_brief = project.view(name, judge), brief and not config.reference
                self.records.append(RecordedVerdicts(project, record, judge, self.counted, view, is_brief))
                suspects = [t for t in self.counted if t.id in ids] if (ids := view.with_omitted_text) else []
                self._partly_shown |= {trace.id for trace in suspects if judge.misses_text(trace)}
            elif isinstance(judge, LocalJudge):
                self._decided[record] = {trace.id: judge.decide(trace) for trace in self.counted}

    def with_records(self, records: Iterable[RecordedVerdicts]) -> "Measurement":
        """A copy in which each of these replaces the record at its path."""
        by_path, new = {recorded.path: recorded for recorded in records}, copy(self)
        new.records = [by_path.get(recorded.path, recorded) for recorded in self.records]
        return new

    def evidence(self) -> Evidence:
        project, judge, traces = self._project, self.judge, self.golden
        sources = self._decided | {recorded.name: recorded.outcomes for recorded in self.records}
        outcomes, view = sources[self.name], project.view(self.name, judge)
        if labels := sources.get(reference_record(self.name)):
            traces = [labelled_by(trace, labels.get(trace.id)) for trace in traces]
            outcomes = {**outcomes, **{id: o for id, o in labels.items() if not isinstance(o, Verdict)}}
        stages = [project.judge(stage.judge) for stage in self.config.stages or ()] or [judge]
        return Evidence(
            self.name,
            self.config,
            traces,
            outcomes,
            judge.content,
            judge.rubrics,
            judge.definition(),
            judge.checks,
            [PromptStage(stage.name, stage.config, stage.shown) for stage in stages if stage.rubrics],
            project.config.limits,
            view.texts if judge.rubrics else None,
            view.has_draws,
            claims=[claim for recorded in self.records for claim in recorded.claims],
            partly_shown=sorted(self._partly_shown),
            quote=project.config.quote,
        )

    @property
    def lacks_verdicts(self) -> bool:
        """On a trace that no waiver covers."""
        gaps = {id for r in self.records for id, o in r.outcomes.items() if not isinstance(o, Verdict)}
        return bool(gaps.difference(self.config.waivers))

    @property
    def uncommitted(self) -> frozenset[str]:
        """The traces whose verdicts the files, as they were found, do not give."""
        return frozenset().union(*(r.outcomes if r.conflict_line else r.asked for r in self.records))


def labelled_by(trace: GoldenTrace, reference: Outcome | None) -> GoldenTrace:
    """With a reference judge's verdict as its label."""
    if reference is None:
        return trace
    return replace(trace, label=reference.verdict if isinstance(reference, Verdict) else None, ratings=())
