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
Rulings = dict[str, dict[int, Outcome]]


class Tally(Part):
    """A sampled trace that is in none of these counts was never asked about."""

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
    slice: Slice | None = None,
) -> Rulings:
    work = [
        (judge, position)
        for judge in map(project.judge, names)
        for position, trace in enumerate(traces)
        if slice is None or slice.holds(_key(judge, trace, position))
    ]
    outcomes = judge_traces(project, [(judge, traces[position]) for judge, position in work], caller)
    rulings: Rulings = {name: {} for name in names}
    for (judge, position), outcome in zip(work, outcomes, strict=True):
        rulings[judge.name][position] = outcome
    return rulings


def tallies(rulings: Rulings, categories: Sequence[str] = ()) -> dict[str, Tally]:
    """`categories` has each sampled trace's slice, if the sample is sliced."""

    def tally(outcomes: dict[int, Outcome]) -> Tally:
        slices = {
            value: Tally.of(outcome for at, outcome in outcomes.items() if categories[at] == value)
            for value in sorted(set(categories))
        }
        return Tally.of(outcomes.values()).model_copy(update={"slices": slices})

    return {name: tally(outcomes) for name, outcomes in rulings.items()}


def _key(judge: BaseJudge, trace: Trace, position: int) -> str:
    """Identical traces fall to one shard, so that they share one call as they do on one machine."""
    return ModelJob(judge, trace).key if isinstance(judge, ModelJudge) else f"{position:x}"
