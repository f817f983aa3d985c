"""What a run has spent, and whether it may go on."""

from collections import Counter
from dataclasses import dataclass, field

from evalbot.core.verdicts import Failure, Tokens
from evalbot.llm.question import NotAsked

_NO_FAILURE = ""


@dataclass
class CallBudget:
    """The calls and tokens of one run, and why it has stopped, if it has."""

    max_calls: int | None = None
    calls: int = 0
    tokens: Tokens = field(default_factory=dict)
    stopped: str | None = None
    """The message that says why no more calls are made."""
    stages: dict[str, Counter[str]] = field(default_factory=dict)
    """For each early stage of a cascade, its failures by cause. Its verdicts count under no cause."""

    def spend_call(self) -> None:
        """Counts one call, or raises NotAsked. Retries count too, so the limit bounds the bill."""
        if self.stopped is None and self.max_calls is not None and self.calls >= self.max_calls:
            self.stopped = f"Stopped at the limit of {self.max_calls:,} calls."
        if self.stopped is not None:
            raise NotAsked
        self.calls += 1

    def stop(self, cause: str, advice: str = "") -> None:
        """Ends the run's calls. The first cause stands."""
        if self.stopped is None:
            self.stopped = f"Stopped: {cause}. {advice}".rstrip()

    def note_stage(self, stage: str, failure: Failure | None) -> None:
        """Counts one use of a cascade's early stage, and its failure, if it had one."""
        cause = failure.cause if failure else _NO_FAILURE
        self.stages.setdefault(stage, Counter())[cause] += 1

    @property
    def notes(self) -> list[str]:
        """A sentence for each early stage that failed on some traces, with its commonest cause."""
        notes = []
        for stage, outcomes in self.stages.items():
            causes = [cause for cause, _ in outcomes.most_common() if cause != _NO_FAILURE]
            if not causes:
                continue
            failed = outcomes.total() - outcomes[_NO_FAILURE]
            notes.append(
                f"The stage `{stage}` gave no verdict on {failed:,} of {outcomes.total():,} traces, "
                f"so the next stage was asked: {causes[0]}."
            )
        return notes
