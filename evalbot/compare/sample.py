"""The golden traces that the variants are compared on, and what each judge and stage says of them."""

from collections.abc import Iterator, Sequence
from math import ceil

from evalbot.compare.result import ComparedSample
from evalbot.compare.variants import ExperimentRequest
from evalbot.config.judge import JudgeConfig
from evalbot.config.schema import Config
from evalbot.core.digest import digest
from evalbot.core.errors import InputError
from evalbot.core.verdicts import Outcome, Verdict
from evalbot.core.vocabulary import Label, pluralize
from evalbot.gate.evidence import Evidence
from evalbot.judges.base import BaseJudge
from evalbot.judges.cascade import route
from evalbot.pipeline.judging import recorded, recorded_or_asked
from evalbot.pipeline.measurement import Measurement, labelled_by
from evalbot.pipeline.model_caller import ModelCaller
from evalbot.pipeline.project import Project
from evalbot.pipeline.record_file import reference_record
from evalbot.stats.draw import draw
from evalbot.traces.fields import with_lf, without
from evalbot.traces.trace import GoldenTrace, without_bookkeeping

Outcomes = dict[str, Outcome]
"""By the trace's id."""


class JudgedSample:
    """Labelled traces, about which each judge or stage is asked once. `draw_sample` makes one."""

    def __init__(
        self,
        traces: Sequence[GoldenTrace],
        counted: Sequence[GoldenTrace],
        summary: ComparedSample,
        reference_outcomes: Outcomes,
        caller: ModelCaller,
    ) -> None:
        """`counted` is all that the gate counts. In a chain, `reference_outcomes` gave the labels."""
        self.traces = traces
        self.summary = summary
        self.reference_outcomes = reference_outcomes
        self._counted = counted
        self._caller = caller
        # The cache keeps no errors, and variants that share a stage must see the same ones.
        self._asked: dict[str, Outcomes] = {}

    @property
    def missing_labels(self) -> Outcomes:
        """The reference's outcomes on the traces to which it gave no verdict."""
        outcomes = self.reference_outcomes
        return {id: outcome for id, outcome in outcomes.items() if not isinstance(outcome, Verdict)}

    def evidence(self, judge: BaseJudge) -> Evidence:
        """The judge on this sample, with the sample's share of its budget."""
        config = with_share_of_budget(judge.config, self.traces, self._counted)
        outcomes = self.outcomes(judge) | self.missing_labels
        return Evidence(judge.name, config, self.traces, outcomes, judge.content)

    def outcomes(self, judge: BaseJudge) -> Outcomes:
        """The judge's outcome on each trace."""
        if judge.stages:
            return self.outcomes_at(judge, judge.min_confidences)
        key = digest([judge.definition(), judge.wants_confidence], 32)
        if key not in self._asked:
            self._asked[key] = recorded_or_asked(judge, self.traces, {}, self._caller)
        return self._asked[key]

    def outcomes_at(self, cascade: BaseJudge, min_confidences: Sequence[float]) -> Outcomes:
        """The cascade's outcomes at these minimums. Each stage is asked once, so more minimums are free."""
        by_stage = {stage.name: self.outcomes(stage) for stage in cascade.stages}
        outcomes = {}
        for trace in self.traces:
            of_stages = [(stage.name, by_stage[stage.name][trace.id]) for stage in cascade.stages]
            outcomes[trace.id] = route(of_stages, min_confidences)
        return outcomes

    def notes(self) -> Iterator[str]:
        """What the reader should know about the splits."""
        without_split = sum(trace.split is None for trace in self._counted)
        if self.summary.split == "none":
            yield "No trace is in `dev`, so the sample comes from the traces without a split."
        elif without_split:
            yield f"Left out: {pluralize(without_split, 'trace')} without a split."
        if not any(trace.split == "test" for trace in self._counted):
            yield (
                "No trace is held out in `test`, so the winner may do worse on new traces than it does here. "
                "`evalbot split` sets some aside."
            )


def draw_sample(current: Measurement, request: ExperimentRequest, caller: ModelCaller) -> JudgedSample:
    """Draws from `dev` or, where there is none, from the traces without a split. It never takes `test`."""
    pool = _pool(current)
    chosen = draw((trace.id for trace in pool), request.size, request.seed)
    traces = sorted((trace for trace in pool if trace.id in chosen), key=lambda trace: trace.id)
    reference_outcomes = _ask_reference(current.project, current.name, traces, caller)
    traces = [labelled_by(trace, reference_outcomes.get(trace.id)) for trace in traces]
    require_fail_and_pass(traces, "Raise --sample, or label more `dev` traces.")
    summary = ComparedSample(
        fingerprint=_fingerprint(traces, current.project.config),
        split="dev" if pool[0].split else "none",
        size=len(traces),
        drawn_from=len(pool),
        counted=len(current.counted),
        seed=request.seed,
    )
    return JudgedSample(traces, current.counted, summary, reference_outcomes, caller)


def with_share_of_budget(
    config: JudgeConfig, sample: Sequence[GoldenTrace], counted: Sequence[GoldenTrace]
) -> JudgeConfig:
    """The config with the sample's share of each budget, rounded up. The whole is for all counted traces."""

    def number_with(label: Label, traces: Sequence[GoldenTrace]) -> int:
        # A reference may have labelled the sample alone, so there every trace counts.
        if config.reference:
            return len(traces)
        return sum(trace.label == label for trace in traces)

    def share(budget: int, label: Label) -> int:
        return ceil(budget * number_with(label, sample) / max(number_with(label, counted), 1))

    budget = config.budget
    shares = {"missed": share(budget.missed, "fail"), "false_alarms": share(budget.false_alarms, "pass")}
    return config.model_copy(update={"budget": budget.model_copy(update=shares)})


def require_fail_and_pass(sample: Sequence[GoldenTrace], fix: str) -> None:
    """Raises InputError if the sample has only one label. One that still lacks labels is let through."""
    labels = {trace.label for trace in sample}
    if None in labels:
        return
    for label in ("fail", "pass"):
        if label not in labels:
            cause = (
                f"The sample of {pluralize(len(sample), 'trace')} holds none labelled `{label}`, "
                "so a judge that always gives the same verdict would look perfect."
            )
            raise InputError(cause, fix=fix)


def _pool(current: Measurement) -> list[GoldenTrace]:
    for split in ("dev", None):
        pool = [trace for trace in current.counted if trace.split == split]
        if pool:
            return pool
    cause = f"`{current.name}` has no labelled `dev` trace, and variants are never compared on `test`."
    raise InputError(cause, fix="Label more traces, and run `evalbot split`.")


def _ask_reference(
    project: Project, name: str, traces: Sequence[GoldenTrace], caller: ModelCaller
) -> Outcomes:
    """The outcomes of the judge's reference, from the record where it has them. Empty outside a chain."""
    reference_name = project.config.judges[name].reference
    if not reference_name:
        return {}
    reference = project.judge(reference_name)
    known = recorded(project, reference_record(name), reference, traces)
    return recorded_or_asked(reference, traces, known, caller)


def _fingerprint(sample: Sequence[GoldenTrace], config: Config) -> str:
    """A digest of the ids, labels and content. It covers every field, since a variant may show any."""
    annotations = _annotation_fields(sample, config)
    parts = []
    for trace in sample:
        content = with_lf(without(without_bookkeeping(trace.fields), annotations))
        parts.append((trace.id, trace.label, digest(sorted(content.items()))))
    return digest(parts, 16)


def _annotation_fields(sample: Sequence[GoldenTrace], config: Config) -> set[str]:
    """The fields in which people and judges write about a trace."""
    declared: set[str] = set()
    shown: set[str] = set()
    prefixes = []
    for judge in config.judges.values():
        declared.update(judge.annotation_fields)
        shown.update(judge.show)
        # A further rater's column is named after the judge's label field, as in `rating_second`.
        prefixes.append(f"{judge.label.field[0]}_")
    prefixes += [f"{field}." for field in declared]
    derived = {name for trace in sample for name in trace.fields if name.startswith(tuple(prefixes))}
    return declared | (derived - shown)
