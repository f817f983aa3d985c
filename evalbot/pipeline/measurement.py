"""One judge on its golden traces, with the verdicts at hand."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from evalbot.config.judge import JudgeConfig
from evalbot.config.probe import ProbeConfig
from evalbot.core.verdicts import Outcome, Verdict
from evalbot.gate.evidence import Evidence, ProbeOutcomes, PromptStage
from evalbot.judges.base import BaseJudge, LocalJudge, ModelJudge
from evalbot.pipeline.project import Project
from evalbot.pipeline.record import RecordedVerdicts
from evalbot.pipeline.record_file import probe_record, reference_record
from evalbot.traces.golden import refuse_misspelt_raters, require_both_labels
from evalbot.traces.trace import GoldenTrace


@dataclass(frozen=True, eq=False)
class Measurement:
    """A judge, its golden traces, and where its outcomes on them come from. `measure` makes one."""

    project: Project
    judge: BaseJudge
    golden: list[GoldenTrace]
    counted: list[GoldenTrace]
    records: Sequence[RecordedVerdicts]
    """Of its own verdicts, its reference's and its probes', as far as a model gives them."""
    decided: Mapping[str, Mapping[str, Outcome]]
    """The outcomes that need no model, under the name that their record would have."""
    probes: Mapping[str, ProbeConfig]
    """Its probes, by the name of their records, which are among `records` too."""

    @property
    def name(self) -> str:
        return self.judge.name

    @property
    def config(self) -> JudgeConfig:
        return self.judge.config

    @property
    def needs_renewal(self) -> bool:
        """Whether its records lack a verdict that no waiver covers, or keep one under an old name."""
        for record in self.records:
            if record.state.has_renamed_lines:
                return True
            for id, outcome in record.outcomes.items():
                if not isinstance(outcome, Verdict) and id not in self.config.waivers:
                    return True
        return False

    @property
    def uncommitted(self) -> frozenset[str]:
        """The traces whose verdicts the files, as they were found, do not give."""
        ids: set[str] = set()
        for record in self.records:
            ids.update(record.outcomes if record.state.conflict_line else record.asked)
        return frozenset(ids)

    def with_records(self, records: Iterable[RecordedVerdicts]) -> "Measurement":
        """A copy in which each of these replaces the record of its name."""
        by_name = {record.name: record for record in records}
        return replace(self, records=[by_name.get(record.name, record) for record in self.records])

    def evidence(self) -> Evidence:
        """What the gate's checks need to know of this judge."""
        judge = self.judge
        sources = {**self.decided, **{record.name: record.outcomes for record in self.records}}
        traces = self.golden
        outcomes = sources[self.name]
        labels = sources.get(reference_record(self.name))
        if labels:
            traces = [labelled_by(trace, labels.get(trace.id)) for trace in traces]
            # Without its reference's verdict, the judge's own cannot be put in a cell.
            unlabelled = {id: outcome for id, outcome in labels.items() if not isinstance(outcome, Verdict)}
            outcomes = {**outcomes, **unlabelled}
        view = self.project.views.get(self.name, judge)
        return Evidence(
            name=self.name,
            config=self.config,
            traces=traces,
            outcomes=outcomes,
            content=judge.content,
            rubrics=judge.rubrics,
            definition=judge.definition(),
            checks=judge.checks,
            stages=self._prompt_stages(),
            limits=self.project.config.limits,
            texts=view.texts if judge.rubrics else None,
            has_draws=view.has_draws,
            claims=[claim for record in self.records for claim in record.claims],
            partly_shown=self._partly_shown(),
            quote=self.project.config.quote,
            probes=[ProbeOutcomes(probe, sources[record]) for record, probe in self.probes.items()],
        )

    def _prompt_stages(self) -> list[PromptStage]:
        stages = [self.project.judge(stage.judge) for stage in self.config.cascade_stages] or [self.judge]
        return [PromptStage(stage.name, stage.config, stage.shown) for stage in stages if stage.rubrics]

    def _partly_shown(self) -> list[str]:
        """The counted traces that hold text which a model is not shown."""
        ids: set[str] = set()
        for record in self.records:
            if record.name in self.probes:
                continue
            suspects = self.project.views.get(self.name, record.judge).with_omitted_text
            if suspects:
                traces = [trace for trace in self.counted if trace.id in suspects]
                ids.update(trace.id for trace in traces if record.judge.misses_text(trace))
        return sorted(ids)


def measure(project: Project, name: str, *, on_base: bool = False, brief: bool = False) -> Measurement:
    """Reads a judge's golden traces and records, and runs it if it needs no model.

    `on_base`, shown fields may be absent, since a step that fills them in ran on the checkout only.
    `brief` keeps no reasoning for the recorded verdicts that are right.
    """
    judge = project.judge(name)
    golden = project.golden(name)
    counted = _counted_traces(judge, golden)
    by_record = {name: judge}
    if judge.config.reference:
        by_record[reference_record(name)] = project.judge(judge.config.reference)
    if not on_base:
        for each in by_record.values():
            each.require_shown_fields(golden)

    # In a chain, the labels in the files do not say which verdicts are right.
    brief = brief and not judge.config.reference
    records = []
    decided = {}
    for record, each in by_record.items():
        if isinstance(each, ModelJudge):
            view = project.views.get(name, each)
            records.append(RecordedVerdicts.load(project, record, each, counted, view, brief))
        elif isinstance(each, LocalJudge):
            decided[record] = {trace.id: each.decide(trace) for trace in counted}
    probes = {probe_record(name, probe): probe for probe in judge.config.probes}
    has_failures = bool(probes) and any(trace.label == "fail" for trace in counted)
    for probe in probes.values():
        assert isinstance(judge, ModelJudge)
        record_of_probe = load_probe(project, judge, probe, counted)
        if has_failures and not record_of_probe.traces and not on_base:
            cause = f"No failure of `{name}` has a place for {probe.description}."
            raise judge.declaration.error("probes", cause, "Remove that probe.")
        records.append(record_of_probe)
    return Measurement(project, judge, golden, counted, records, decided, probes)


def load_probe(
    project: Project, judge: ModelJudge, probe: ProbeConfig, counted: Sequence[GoldenTrace]
) -> RecordedVerdicts:
    """Reads a probe's record, held against the labelled failures that have a place for its edit."""
    from evalbot.judges.probes.judge import ProbedJudge

    probed = ProbedJudge(judge, probe)
    failures = [trace for trace in counted if trace.label == "fail" and probed.edited(trace)]
    view = project.views.get(judge.name, judge)
    return RecordedVerdicts.load(project, probe_record(judge.name, probe), probed, failures, view)


def labelled_by(trace: GoldenTrace, reference: Outcome | None) -> GoldenTrace:
    """The trace with a reference judge's verdict as its label."""
    if reference is None:
        return trace
    label = reference.verdict if isinstance(reference, Verdict) else None
    return replace(trace, label=label, ratings=())


def _counted_traces(judge: BaseJudge, golden: list[GoldenTrace]) -> list[GoldenTrace]:
    """The traces that the judge is measured on. Raises InputError where they could not measure it."""
    config = judge.config
    if config.reference:
        counted = [trace for trace in golden if trace.split != "train"]
        if not counted:
            fix = "Move some to `dev` or `test`, since `train` is never counted."
            raise judge.declaration.error("golden", "Every trace is in `train`.", fix)
        return counted
    if config.gate and golden:
        require_both_labels(judge.name, golden, config)
        refuse_misspelt_raters(golden, config)
    return [trace for trace in golden if trace.label and trace.split != "train"]
