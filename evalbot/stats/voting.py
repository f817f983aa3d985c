"""When a noisy judge has been asked often enough. The rule sees only the answers, never a label."""

from typing import Literal

Repeats = int | Literal["auto"]

AUTO_LEAD = 3
AUTO_MOST = 15


def answers_needed(fails: int, passes: int, repeats: Repeats) -> int:
    """The fewest further answers that could settle the vote. At 0 it is settled, and is no tie."""
    lead = abs(fails - passes)
    if repeats == "auto":
        # Whoever has 8 has the majority of 15, whatever the rest would say.
        to_majority = AUTO_MOST // 2 + 1 - max(fails, passes)
        to_lead = AUTO_LEAD - lead
        return max(0, min(to_lead, to_majority))
    remaining = repeats - fails - passes
    if lead == 0:
        return max(remaining, 1)
    return max(remaining, 0)
