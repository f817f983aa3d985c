"""How often the comparison with the base blocks, beside a fixed limit, and whether its interval holds.

Products are simulated from fixed seeds, so the figures are the same on every machine, apart from the time.
Exits 1 if one misses its target.
"""

import sys
from random import Random
from statistics import fmean, median
from time import process_time

from evalbot.config.judge import JudgeConfig
from evalbot.core.verdicts import Verdict
from evalbot.gate.against_base import LEVEL, JudgedCases, ProductCase, compare_with_base
from evalbot.gate.evidence import Evidence
from evalbot.stats.regression import (
    CaseCounts,
    change_interval,
    detectable_change,
    permutation_p,
)
from evalbot.traces.trace import Trace

RUNS = 4000
# Of tau-bench's 50 airline tasks, how many gpt-4o failed 0, 1, 2, 3 and 4 times in four trials.
TAU_BENCH = [failed / 4 for failed, tasks in enumerate((10, 4, 10, 12, 14)) for _ in range(tasks)]
LIMITS = (29, 34)
# Each has its cases' failure rates, and the trials on the base and on the head.
SUITES = {
    "tau-bench, 4 trials": (TAU_BENCH, 4, 4),
    "tau-bench, 1 trial": (TAU_BENCH, 1, 1),
    "tau-bench, 1 against 8": (TAU_BENCH, 1, 8),
    "20 cases that never fail, 1 trial": ([0.0] * 20, 1, 1),
    "200 cases that fail 2%, 2 trials": ([0.02] * 200, 2, 2),
}


def simulate(random: Random, rates: list[float], base: int, head: int, worse: float) -> list[CaseCounts]:
    """The head fails enough of its former passes to be `worse`."""
    lost = worse / (1 - fmean(rates))

    def failures(rate: float, trials: int) -> int:
        return sum(random.random() < rate for _ in range(trials))

    return [CaseCounts(failures(r, base), base, failures(r + lost * (1 - r), head), head) for r in rates]


def blocking(runs: int) -> dict[float, list[float]]:
    """By the size of the regression: how often the test blocks, and how often each limit does."""
    table = {}
    for worse in (0, 0.05, 0.1, 0.15):
        random, blocked = Random(1), []
        for _ in range(runs):
            cases = simulate(random, TAU_BENCH, 4, 4, worse)
            one_trial = sum(case.head_failed for case in simulate(random, TAU_BENCH, 1, 1, worse))
            in_four = sum(case.head_failed for case in cases)
            limits = [over for limit in LIMITS for over in (one_trial > limit, in_four > 4 * limit)]
            blocked.append([permutation_p(cases) <= LEVEL, *limits])
        table[worse] = [fmean(column) for column in zip(*blocked, strict=True)]
    return table


def coverage(suite: str, worse: float, runs: int) -> tuple[float, float]:
    """How often the interval's low end, and its high end, is on the right side of the truth."""
    random = Random(2)
    samples = (simulate(random, *SUITES[suite], worse) for _ in range(runs))
    intervals = [change_interval(cases, permutation_p(cases), LEVEL) for cases in samples]
    return fmean(low <= worse for low, _ in intervals), fmean(worse <= high for _, high in intervals)


def claimed_power(suite: str, runs: int) -> tuple[float, float]:
    """The regression that a report typically says the suite would catch, and how often it is caught."""
    random = Random(3)
    size = median(detectable_change(simulate(random, *SUITES[suite], 0), LEVEL) or 1 for _ in range(101))
    caught = fmean(permutation_p(simulate(random, *SUITES[suite], size)) <= LEVEL for _ in range(runs))
    return size, caught


def seconds_for_a_large_suite() -> float:
    """All that follows the verdicts, for a product that is worse: the test, the lists and the code."""
    cases, verdicts = [], {}
    for number, counts in enumerate(simulate(Random(4), TAU_BENCH * 100, 8, 8, 0.05)):
        cases.append(case := ProductCase(str(number)))
        for side, failed in (("base", counts.base_failed), ("head", counts.head_failed)):
            for trial in range(8):
                name = f"{side}-{number}-{trial}"
                getattr(case, side).append(Trace(name, {"output": f"The reply in {name}."}))
                verdicts[name] = Verdict("fail" if trial < failed else "pass")
    config = JudgeConfig(severity="RISKY", rule={"must_not_match": "sorry"})
    judged = JudgedCases(
        Evidence("tone", config, [], {}, lambda t: t.fields), cases, lambda t: verdicts[t.id]
    )
    start = process_time()
    assert compare_with_base([judged])[0].blocks
    return process_time() - start


def main() -> int:
    seconds = seconds_for_a_large_suite()
    table = blocking(RUNS)
    limits = " | ".join(f"limit {limit}, 1 trial | limit {4 * limit}, 4 trials" for limit in LIMITS)
    print(f"| points worse | against the base | {limits} |\n{'|---' * 6}|")
    for worse, shares in table.items():
        print(f"| {100 * worse:g} | {' | '.join(f'{share:.1%}' for share in shares)} |")
    met = [seconds < 1, table[0][0] <= LEVEL, table[0.15][0] >= 0.9]

    print(f"\n| suite | low end holds | high end holds | says it catches | caught |\n{'|---' * 5}|")
    for suite in SUITES:
        ends = [coverage(suite, worse, RUNS // 2) for worse in (0, 0.05, 0.15)]
        low, high = map(min, zip(*ends, strict=True))
        size, caught = claimed_power(suite, RUNS // 2)
        print(f"| {suite} | {low:.1%} | {high:.1%} | {100 * size:.0f} points | {caught:.0%} |")
        # The simulation's own error is about 0.3 points for coverage, and 0.7 for power.
        met += [min(low, high) >= 1 - LEVEL - 0.006, caught >= 0.885]
    print(f"\n5,000 cases with 8 trials a side: {seconds:.2f} s")
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
