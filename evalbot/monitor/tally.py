"""The sample's verdicts, and the counts that are all that is kept of them."""

from collections import Counter
from collections.abc import Iterable, Sequence

from pydantic import Field

from evalbot.config.values import Count
from evalbot.core.verdicts import Failure, Outcome, Unfinished, Verdict
from evalbot.gate.result.parts import Part
from evalbot.judges.base import BaseJudge, ModelJudge
from evalbot.pipeline.admission import judge_traces
from evalbot.pipeline.model_caller import ModelCaller, ModelJob
from evalbot.pipeline.project import Project
from evalbot.pipeline.shards import Slice
from evalbot.traces.trace import Trace

# By judge, and then by the trace's position in the sample.
Outcomes = dict[str, dict[int, Outcome]]


class Tally(Part):
    """One judge's outcomes, counted. A sampled trace that is in no count was never asked about."""

    flagged: Count = 0
    passed: Count = 0
    unfinished: Count = 0
    failures: dict[str, Count] = Field(default_factory=dict)
    """By cause, which is in evalbot's own words."""
    slices: dict[str, "Tally"] = Field(default_factory=dict)

    @classmethod
    def of(cls, outcomes: Iterable[Outcome]) -> "Tally":
        found = list(outcomes)
        verdicts = Counter(outcome.verdict for outcome in found if isinstance(outcome, Verdict))
        finished = [outcome for outcome in found if not isinstance(outcome, Unfinished)]
        failures = Counter(outcome.cause for outcome in finished if isinstance(outcome, Failure))
        unfinished = len(found) - len(finished)
        return cls(
            flagged=verdicts["fail"], passed=verdicts["pass"], unfinished=unfinished, failures=failures
        )

    def without_verdict(self, sampled: int) -> int:
        """How many finished traces got no verdict, of `sampled` traces in all."""
        return sampled - self.unfinished - self.flagged - self.passed

    def of_slice(self, value: str) -> "Tally":
        return self.slices.get(value, Tally())

    def __add__(self, other: "Tally") -> "Tally":
        values = self.slices | other.slices
        return Tally(
            flagged=self.flagged + other.flagged,
            passed=self.passed + other.passed,
            unfinished=self.unfinished + other.unfinished,
            failures=Counter(self.failures) + Counter(other.failures),
            slices={value: self.of_slice(value) + other.of_slice(value) for value in values},
        )


def judge_sample(
    project: Project,
    names: Sequence[str],
    traces: Sequence[Trace],
    caller: ModelCaller,
    shard: Slice | None = None,
) -> Outcomes:
    """Runs the named judges on the traces, or on one shard's share of them."""
    work = []
    for judge in map(project.judge, names):
        for position, trace in enumerate(traces):
            if shard is None or shard.holds(_shard_key(judge, trace, position)):
                work.append((judge, position))
    judged = judge_traces(project, [(judge, traces[position]) for judge, position in work], caller)
    outcomes: Outcomes = {name: {} for name in names}
    for (judge, position), outcome in zip(work, judged, strict=True):
        outcomes[judge.name][position] = outcome
    return outcomes


def tallies(outcomes: Outcomes, categories: Sequence[str] = ()) -> dict[str, Tally]:
    """Each judge's tally. `categories` has each sampled trace's slice, if the sample is sliced."""
    counted = {}
    for name, by_position in outcomes.items():
        tally = Tally.of(by_position.values())
        for value in sorted(set(categories)):
            in_slice = [outcome for at, outcome in by_position.items() if categories[at] == value]
            tally.slices[value] = Tally.of(in_slice)
        counted[name] = tally
    return counted


def _shard_key(judge: BaseJudge, trace: Trace, position: int) -> str:
    """What decides a trace's shard. Identical traces fall to one shard, so that they share one call."""
    if isinstance(judge, ModelJudge):
        return ModelJob(judge, trace).key
    return f"{position:x}"
