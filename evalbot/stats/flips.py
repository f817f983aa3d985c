"""Whether fresh verdicts confirm that an edit flips a judge, or show that the judge is only noisy."""

from collections.abc import Sequence
from typing import Literal

from evalbot.core.vocabulary import Label

Step = Literal["ask_plain", "ask_edited", "flipped", "noise"]

# A judge that tosses a coin on a trace gets this far about once in 600 times.
_VERDICTS_ON_EACH = 5
_VERDICTS_AFTER_A_STRAY = 7


def next_step(on_edited: Sequence[Label], on_plain: Sequence[Label]) -> Step:
    """What to do after these fresh verdicts on a failure and on its edited copy.

    A flip is confirmed by passes on the copy and fails on the failure itself. One stray verdict is forgiven.
    """
    strays = on_edited.count("fail") + on_plain.count("pass")
    if strays > 1:
        return "noise"
    needed = _VERDICTS_AFTER_A_STRAY if strays else _VERDICTS_ON_EACH
    if len(on_plain) < min(needed, len(on_edited) + 1):
        return "ask_plain"
    if len(on_edited) < needed:
        return "ask_edited"
    return "flipped"
