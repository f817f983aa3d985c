"""The golden traces that the variants are compared on, and what each judge and stage says of them."""

from collections.abc import Iterator, Sequence
from math import ceil

from evalbot.compare.result import ComparedSample
from evalbot.compare.variants import ExperimentRequest
from evalbot.config.judge import Budget, JudgeConfig
from evalbot.config.schema import Config
from evalbot.core.digest import digest
from evalbot.core.errors import InputError
from evalbot.core.verdicts import Outcome, Verdict
from evalbot.core.vocabulary import Label, pluralize
from evalbot.gate.evidence import Evidence
from evalbot.judges.base import BaseJudge
from evalbot.judges.cascade import CascadeJudge, route
from evalbot.pipeline.judging import judge_all, known_or_asked, recorded
from evalbot.pipeline.measurement import Measurement, labelled_by
from evalbot.pipeline.model_caller import ModelCaller
from evalbot.pipeline.project import Project
from evalbot.pipeline.record import reference_record
from evalbot.stats.draw import draw
from evalbot.traces.fields import with_lf, without
from evalbot.traces.trace import GoldenTrace, without_bookkeeping


class JudgedSample:
    """It comes from `dev`, or where there is none, from the traces without a split. Never from `test`."""

    def __init__(
        self, project: Project, request: ExperimentRequest, now: Measurement, caller: ModelCaller
    ) -> None:
        name, everything = now.name, now.counted
        self._everything, self._caller = everything, caller
        pool = [t for t in everything if t.split == "dev"] or [t for t in everything if t.split is None]
        if not pool:
            cause = f"`{name}` has no labelled `dev` trace, and variants are never compared on `test`."
            raise InputError(cause, fix="Add some, or run `evalbot split`.")
        chosen = draw((trace.id for trace in pool), request.size, request.seed)
        traces = sorted((trace for trace in pool if trace.id in chosen), key=lambda trace: trace.id)
        self.labels: dict[str, Outcome] = {}
        """In a chain, the reference's outcomes."""
        if above := now.config.reference:
            known = recorded(project, reference_record(name), project.judge(above), traces)
            self.labels = known_or_asked(project.judge(above), traces, known, caller)
        self.unlabelled = {id: o for id, o in self.labels.items() if not isinstance(o, Verdict)}
        self.traces = [labelled_by(trace, self.labels.get(trace.id)) for trace in traces]
        require_fail_and_pass(self.traces, "Raise --sample, or label more `dev` traces.")
        self.described = ComparedSample(
            fingerprint=_fingerprint(self.traces, project.config),
            split="dev" if pool[0].split else "none",
            size=len(traces),
            drawn_from=len(pool),
            counted=len(everything),
            seed=request.seed,
        )
        # The cache keeps no errors, and variants that share a stage must see the same ones.
        self._asked: dict[str, dict[str, Outcome]] = {}

    def evidence(self, judge: BaseJudge) -> Evidence:
        config = with_share_of_budget(judge.config, self.traces, self._everything)
        outcomes = self.outcomes(judge) | self.unlabelled
        return Evidence(judge.name, config, self.traces, outcomes, judge.content)

    def outcomes(self, judge: BaseJudge) -> dict[str, Outcome]:
        if isinstance(judge, CascadeJudge):
            return self.replay(judge, judge.min_confidences)
        key = repr([judge.definition(), getattr(judge, "wants_confidence", False)])
        if key not in self._asked:
            outcomes = judge_all([(judge, trace) for trace in self.traces], self._caller)
            self._asked[key] = dict(zip((trace.id for trace in self.traces), outcomes, strict=True))
        return self._asked[key]

    def replay(self, cascade: CascadeJudge, minimums: Sequence[float]) -> dict[str, Outcome]:
        """Every stage is asked about every trace once, so other minimum confidences cost nothing."""
        stages = [(stage.name, self.outcomes(stage)) for stage in cascade.stages]
        return {t.id: route([(name, said[t.id]) for name, said in stages], minimums) for t in self.traces}

    def caveats(self) -> Iterator[str]:
        if self.described.split == "none":
            yield "No trace is in `dev`, so the sample comes from the traces without a split."
        elif unsplit := sum(trace.split is None for trace in self._everything):
            yield f"Left out: {pluralize(unsplit, 'trace')} without a split."
        if not any(trace.split == "test" for trace in self._everything):
            advice = "`evalbot split` sets some aside."
            yield f"No trace is held out in `test`, so the winner's figures will flatter it. {advice}"


def _fingerprint(sample: Sequence[GoldenTrace], config: Config) -> str:
    """Over all of a trace's content, since two prompts may show different fields, less what people add."""
    judges = config.judges.values()
    own = {field for judge in judges for field in judge.annotation_fields}
    # A further rater's column is named after the judge's label field, as in `rating_second`.
    prefixes = (*(f"{field}." for field in own), *(f"{judge.label.field[0]}_" for judge in judges))
    added = {name for trace in sample for name in trace.fields if name.startswith(prefixes)}
    annotations = own | added.difference(*(judge.show for judge in judges))
    fields = (without(without_bookkeeping(trace.fields), annotations) for trace in sample)
    contents = (sorted(with_lf(each).items()) for each in fields)
    return digest([(t.id, t.label, digest(c)) for t, c in zip(sample, contents, strict=True)], 16)


def with_share_of_budget(
    config: JudgeConfig, sample: Sequence[GoldenTrace], everything: Sequence[GoldenTrace]
) -> JudgeConfig:
    """The budget is for all counted traces. A sample gets its share of each label's, rounded up."""

    def share(budget: int, label: Label) -> int:
        # A reference may have labelled the sample alone.
        part, whole = (
            sum(bool(config.reference) or trace.label == label for trace in traces)
            for traces in (sample, everything)
        )
        return ceil(budget * part / max(whole, 1))

    missed, false_alarms = share(config.budget.missed, "fail"), share(config.budget.false_alarms, "pass")
    return config.model_copy(update={"budget": Budget(missed=missed, false_alarms=false_alarms)})


def require_fail_and_pass(sample: Sequence[GoldenTrace], fix: str) -> None:
    labels = {trace.label for trace in sample}
    if None not in labels and (lacking := {"fail", "pass"} - labels):
        raise InputError(
            f"The sample of {pluralize(len(sample), 'trace')} holds none labelled `{lacking.pop()}`, "
            "so a judge with one answer would look perfect.",
            fix=fix,
        )
