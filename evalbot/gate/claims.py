"""When fresh answers confirm a recorded verdict, and when they overturn it."""

from dataclasses import dataclass
from typing import Literal

from evalbot.core.verdicts import Outcome, Verdict

# Where a mistake would be FATAL, a lucky record must not survive by being re-run.
FATAL_LEAD = 6
FATAL_MOST_ANSWERS = 50
# Elsewhere, a verdict that the model gives at all is one that an honest run may have recorded.
CONTRADICTIONS = 5

ClaimState = Literal["stands", "overturned", "unverified"]


@dataclass(frozen=True)
class Claim:
    """A recorded verdict, and the fresh answers to it. Models are noisy, so one against it proves nothing."""

    id: str
    recorded: Verdict
    fatal: bool
    """Whether a mistake on this trace would be FATAL."""
    answers: tuple[Outcome, ...] = ()

    @property
    def agreeing(self) -> int:
        """How many fresh verdicts are the recorded one."""
        return sum(answer.verdict == self.recorded.verdict for answer in self._verdicts)

    @property
    def contradicting(self) -> list[Verdict]:
        """The fresh verdicts that are not."""
        return [answer for answer in self._verdicts if answer.verdict != self.recorded.verdict]

    @property
    def state(self) -> ClaimState:
        """What the fresh answers so far make of the recorded verdict."""
        if self.fatal:
            stands = self._lead >= FATAL_LEAD
            falls = self._lead <= -FATAL_LEAD or len(self._verdicts) >= FATAL_MOST_ANSWERS
        else:
            stands = self.agreeing > 0
            falls = len(self.contradicting) >= CONTRADICTIONS
        if stands:
            return "stands"
        if falls:
            return "overturned"
        return "unverified"

    @property
    def answers_needed(self) -> int:
        """The fewest further answers that could settle it, so that they can be asked for at once.

        It is 0 after an answer that was no verdict, since the model cannot be asked just now.
        """
        if self.state != "unverified" or len(self._verdicts) < len(self.answers):
            return 0
        if not self.fatal:
            return 1
        return min(FATAL_LEAD - abs(self._lead), FATAL_MOST_ANSWERS - len(self.answers))

    @property
    def _verdicts(self) -> list[Verdict]:
        return [answer for answer in self.answers if isinstance(answer, Verdict)]

    @property
    def _lead(self) -> int:
        return self.agreeing - len(self.contradicting)
