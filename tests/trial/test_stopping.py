"""The stopping rule by itself. benchmarks/trial.py measures it through the whole gate."""

import pytest

from evalbot.stats.regression import LEVEL, CaseCounts
from evalbot.stats.stopping import (
    Checkpoint,
    clearly_differ,
    follow_ups_needed,
    has_broken,
    is_worse,
    may_pass_early,
)


def false_alarm_rate(rate, candidates):
    """The exact chance that following up one unchanged case ends in a block."""
    chances = {(0, 0): 1.0}
    blocked = 0.0
    trials = 0
    while chances:
        trials += 1
        after = {}
        for (on_base, on_head), chance in chances.items():
            for base, head in ((0, 0), (0, 1), (1, 0), (1, 1)):
                key = (on_base + base, on_head + head)
                after[key] = after.get(key, 0) + chance * rate ** (base + head) * (1 - rate) ** (
                    2 - base - head
                )
        chances = {}
        for (on_base, on_head), chance in after.items():
            case = CaseCounts(on_base, trials, on_head, trials)
            blocked += chance * has_broken(case, candidates)
            if trials < 4 or follow_ups_needed(case, trials, candidates):
                chances[on_base, on_head] = chance
    return blocked


@pytest.mark.parametrize("rounds", [1, 2, 4, 30])
@pytest.mark.parametrize("candidates", [1, 50, 5000])
def test_all_rounds_and_follow_ups_together_keep_the_level(rounds, candidates):
    checkpoints = [Checkpoint(done, rounds) for done in range(1, rounds + 1)]
    follow_ups = candidates * max(false_alarm_rate(rate / 10, candidates) for rate in range(1, 10))
    assert follow_ups > 0
    assert sum(checkpoint.level for checkpoint in checkpoints) + follow_ups <= LEVEL
    assert sum(checkpoint.interval_level for checkpoint in checkpoints) == pytest.approx(LEVEL)


def test_a_broken_case_shows_through_a_judges_mistake():
    assert follow_ups_needed(CaseCounts(0, 4, 1, 2), 2, 50)
    assert has_broken(CaseCounts(0, 14, 10, 11), 50)
    assert not has_broken(CaseCounts(9, 10, 0, 10), 50)


@pytest.mark.parametrize(
    ("newly_failing", "passes", "blocks"), [(0, True, False), (3, False, False), (6, False, True)]
)
def test_the_first_round_stops_only_when_sure(newly_failing, passes, blocks):
    test = [CaseCounts(0, 4, int(n < newly_failing), 1) for n in range(50)]
    silent = [CaseCounts(0, 4, 0, 1)] * 50
    assert may_pass_early(Checkpoint(1, 4), [test, silent], cases=50, base_rounds=4) == passes
    assert is_worse(Checkpoint(1, 4), [test, silent]) == blocks


def test_a_base_can_drift_either_way():
    assert clearly_differ([[CaseCounts(0, 4, 2, 4)] * 10])
    assert clearly_differ([[CaseCounts(2, 4, 0, 4)] * 10])
    assert not clearly_differ([[CaseCounts(2, 4, 2, 4)] * 10])
