"""How often the comparison with the base blocks, beside a fixed limit, and whether its interval holds.

Products are simulated from fixed seeds, so the figures are the same on every machine, apart from the time.
Exits 1 if one misses its target.
"""

import sys
from random import Random
from statistics import fmean, median
from time import process_time
from typing import NamedTuple

from evalbot.config.kinds import parse_judge
from evalbot.core.verdicts import Verdict
from evalbot.gate.against_base import compare_with_base
from evalbot.gate.counting import TrialOutcomes, as_evidence, failure_counts
from evalbot.gate.evidence import Evidence
from evalbot.gate.product_evidence import JudgedProduct, ProductEvidence
from evalbot.gate.trials import Pairing, ProductCase, ProductTrials
from evalbot.stats.regression import LEVEL, CaseCounts, change_interval, detectable_change, permutation_p
from evalbot.traces.trace import Trace

RUNS = 4000
# Of tau-bench's 50 airline tasks, how many gpt-4o failed 0, 1, 2, 3 and 4 times in four trials.
TAU_BENCH = [failed / 4 for failed, tasks in enumerate((10, 4, 10, 12, 14)) for _ in range(tasks)]
LIMITS = (29, 34)
JUDGE_ERRS = 0.02
NEVER_FAILS = [0.0] * 50
ALWAYS_NEW_WORDS = 10**6


class Suite(NamedTuple):
    """Each case's failure rate, and how often each side runs it."""

    rates: list[float]
    base_trials: int
    head_trials: int


class RepeatingProduct(NamedTuple):
    """A product whose trials repeat their texts."""

    suite: Suite
    passing_texts: int = 1
    failing_texts: int = 1
    is_reworded: bool = False
    """Whether the head words every reply anew."""


SUITES = {
    "tau-bench, 4 trials": Suite(TAU_BENCH, 4, 4),
    "tau-bench, 1 trial": Suite(TAU_BENCH, 1, 1),
    "tau-bench, 1 against 8": Suite(TAU_BENCH, 1, 8),
    "20 cases that never fail, 1 trial": Suite([0.0] * 20, 1, 1),
    "200 cases that fail 2%, 2 trials": Suite([0.02] * 200, 2, 2),
}
REPEATING = {
    "one text a case, reworded": RepeatingProduct(Suite(NEVER_FAILS, 4, 4), is_reworded=True),
    "one text a case, reworded, 8 trials": RepeatingProduct(Suite(NEVER_FAILS, 8, 8), is_reworded=True),
    "one text a case, reworded, 4 against 1": RepeatingProduct(Suite(NEVER_FAILS, 4, 1), is_reworded=True),
    "two texts a case, reworded": RepeatingProduct(Suite(NEVER_FAILS, 4, 4), 2, 2, is_reworded=True),
    "one passing and one failing text": RepeatingProduct(Suite(TAU_BENCH, 4, 4)),
    "one failing text, 4 against 1": RepeatingProduct(Suite(TAU_BENCH, 4, 1), passing_texts=ALWAYS_NEW_WORDS),
    "one passing text, 1 against 4": RepeatingProduct(Suite(TAU_BENCH, 1, 4), failing_texts=ALWAYS_NEW_WORDS),
}


def worsened(rates: list[float], worse: float) -> list[float]:
    """The rates of a head that fails enough of its former passes to be `worse`."""
    lost = worse / (1 - fmean(rates))
    return [rate + lost * (1 - rate) for rate in rates]


def simulate(random: Random, rates: list[float], base: int, head: int, worse: float) -> list[CaseCounts]:
    """One run of both sides: each case's failures in `base` and in `head` trials."""

    def failures(rate: float, trials: int) -> int:
        return sum(random.random() < rate for _ in range(trials))

    cases = []
    for before, after in zip(rates, worsened(rates, worse), strict=True):
        cases.append(CaseCounts(failures(before, base), base, failures(after, head), head))
    return cases


def blocking(runs: int) -> dict[float, list[float]]:
    """By the size of the regression: how often the test blocks, and how often each limit does."""
    table = {}
    for worse in (0, 0.05, 0.1, 0.15):
        random = Random(1)
        blocked = []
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


def repeating_product(random: Random, product: str, worse: float) -> tuple[list[ProductCase], TrialOutcomes]:
    """One run of both sides, under a model that answers once for each text and errs on some texts."""
    repeating = REPEATING[product]
    suite = repeating.suite
    verdicts = {}
    outcomes = {}
    answer_keys = {}

    def trial(case: str, rate: float, version: int) -> Trace:
        fails = random.random() < rate
        wording = random.randrange(repeating.failing_texts if fails else repeating.passing_texts)
        text = f"{case} {fails} {wording} {version}"
        if text not in verdicts:
            errs = random.random() < JUDGE_ERRS
            verdicts[text] = Verdict("fail" if fails != errs else "pass")
        trace = Trace(text, {})
        outcomes[id(trace)] = verdicts[text]
        answer_keys[id(trace)] = text
        return trace

    cases = []
    for before, after in zip(suite.rates, worsened(suite.rates, worse), strict=True):
        name = str(random.random())
        base = [trial(name, before, 0) for _ in range(suite.base_trials)]
        head = [trial(name, after, int(repeating.is_reworded)) for _ in range(suite.head_trials)]
        cases.append(ProductCase(name, base, head))
    return cases, TrialOutcomes(outcomes, answer_keys)


def blocking_with_repeats(product: str, worse: float, runs: int) -> tuple[float, float]:
    """How often the gate blocks, and how often it would if it counted every trial."""
    random = Random(5)
    by_answer = []
    by_trial = []
    for _ in range(runs):
        cases, outcomes = repeating_product(random, product, worse)
        counts = failure_counts(cases, outcomes, outcomes)
        evidence = as_evidence(counts, cases, outcomes, outcomes)
        by_answer.append(permutation_p(list(evidence.values())) <= LEVEL)
        by_trial.append(permutation_p(list(counts.values())) <= LEVEL)
    return fmean(by_answer), fmean(by_trial)


def seconds_for_a_large_suite() -> float:
    """All that follows the verdicts, for a product that is worse: the test, the lists and the code."""
    outcomes = {}

    def trials(name: str, failed: int) -> list[Trace]:
        traces = [Trace(f"{name}-{n}", {"output": f"The reply in {name}-{n}."}) for n in range(8)]
        for number, trace in enumerate(traces):
            outcomes[id(trace)] = Verdict("fail" if number < failed else "pass")
        return traces

    cases = []
    for number, counts in enumerate(simulate(Random(4), TAU_BENCH * 100, 8, 8, 0.05)):
        base = trials(f"base-{number}", counts.base_failed)
        head = trials(f"head-{number}", counts.head_failed)
        cases.append(ProductCase(str(number), base, head))
    config = parse_judge({"severity": "RISKY", "rule": {"must_not_match": "sorry"}})
    judge = JudgedProduct(Evidence("tone", config, [], {}, lambda t: t.fields), (), TrialOutcomes(outcomes))
    pairing = Pairing([], cases)
    product = ProductEvidence(ProductTrials({}, pairing), [judge], {})
    start = process_time()
    assert compare_with_base(product, pairing, lambda code: False).judges[0].blocks
    return process_time() - start


def main() -> int:
    seconds = seconds_for_a_large_suite()
    print(f"5,000 cases with 8 trials a side: {seconds:.2f} s\n", flush=True)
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

    columns = "product | false blocks | if every trial counted | 15 points worse | 30 points worse"
    print(f"\n| {columns} |\n{'|---' * 5}|")
    for product in REPEATING:
        false_blocks, by_trial = blocking_with_repeats(product, 0, RUNS // 2)
        caught = [blocking_with_repeats(product, worse, RUNS // 20)[0] for worse in (0.15, 0.3)]
        print(f"| {product} | {false_blocks:.1%} | {by_trial:.1%} | {caught[0]:.0%} | {caught[1]:.0%} |")
        met.append(false_blocks <= LEVEL)
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
