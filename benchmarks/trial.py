"""What `evalbot trial` costs and catches, on 50 cases that fail as often as tau-bench's do.

Only the product and the model are simulated, from fixed seeds. The store, the rounds, the rule judge and the
gate are evalbot's own. Exits 1 if a target is missed.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from pathlib import Path
from random import Random
from statistics import fmean

from endpoint import Endpoint
from measuring import EVALBOT, FAILURE, measure
from product import FINE, MODEL, ONE_BROKEN, RULE, commit, report, worse_by, write_project
from regression import TAU_BENCH

from evalbot.core.verdicts import Outcome, Verdict
from evalbot.gate.result.gate import GateResult
from evalbot.gate.trials import EarlierOutcomes
from evalbot.llm.cache import Cache
from evalbot.pipeline.base import BaseSource
from evalbot.pipeline.gating import check_gate
from evalbot.pipeline.model_caller import ModelCaller, ModelJob, Until
from evalbot.pipeline.project import Project
from evalbot.pipeline.request import GateRequest
from evalbot.pipeline.trial import open_sides, run_and_summarise
from evalbot.pipeline.trial_judging import count_verdicts
from evalbot.pipeline.trial_plan import EarlierCommit, TrialPlan, require_definition
from evalbot.pipeline.trial_run import TrialRun, with_trial_run
from evalbot.product.rounds import Rounds
from evalbot.product.side import PendingTrial
from evalbot.product.store import TrialStore
from evalbot.product.trial import Trial
from evalbot.product.version import ProductChange, ProductVersion
from evalbot.stats.regression import LEVEL

MODEL_ERRS_ON = 0.02


class ErringModel(ModelCaller):
    """Gets a share of the texts wrong, and gives the same text the same verdict."""

    def __init__(self, random: Random) -> None:
        super().__init__({}, Cache(None))
        self._random = random
        self._verdicts: dict[tuple[str, str], Verdict] = {}

    def ask(self, jobs: Sequence[ModelJob], until: Until | None = None) -> list[Outcome]:
        return [self._verdict(job.trace.fields["input"], job.trace.fields["output"]) for job in jobs]

    def _verdict(self, question: str, reply: str) -> Verdict:
        if (question, reply) not in self._verdicts:
            errs = self._random.random() < MODEL_ERRS_ON
            self._verdicts[question, reply] = Verdict("fail" if (FAILURE in reply) != errs else "pass")
        return self._verdicts[question, reply]


class Team:
    """One repository's store, and versions of a product whose cases fail at known rates."""

    def __init__(self, project: Project, seed: str, *, varies: bool = True) -> None:
        """With `varies`, no two replies have the same words."""
        self._project = project
        self._definition = require_definition(project)
        self._random = Random(seed)
        self._varies = varies
        self._store = TrialStore(None)
        self._model = ErringModel(self._random)
        self._rates: dict[ProductVersion, list[float]] = {}
        self._clock = count(1)
        self.runs = 0

    def version(self, rates: list[float] = TAU_BENCH) -> ProductVersion:
        """A product of which nothing is stored."""
        version = ProductVersion(self._definition, {"app/reply.sh": str(len(self._rates))})
        self._rates[version] = rates
        return version

    def push_to_main(self, version: ProductVersion) -> ProductVersion:
        self._try(TrialPlan(version))
        return version

    def provider_changes(self, version: ProductVersion, rates: list[float]) -> None:
        self._rates[version] = rates

    def compare(self, base: ProductVersion, head: ProductVersion) -> GateResult:
        earlier = EarlierCommit("base", BaseSource("main", NotImplemented))
        run = self._try(TrialPlan(head, earlier, ProductChange(base, head)))
        result = check_gate(self._project, with_trial_run(GateRequest(), self._project, run, self._model))
        assert result.status != "undecided"
        return result

    def _try(self, plan: TrialPlan) -> TrialRun:
        head, base = open_sides(plan, {}, self._store, self._clock.__next__)
        outcomes = EarlierOutcomes()
        judge = partial(count_verdicts, self._project, self._project.select(), self._model, outcomes)
        rounds = Rounds(head, base, plan.compared, plan.alone, self._run, judge)
        return TrialRun(run_and_summarise(plan, rounds, print, "all"), rounds.cases(), outcomes)

    def _run(self, title: str, batch: Sequence[PendingTrial]) -> None:
        for pending in batch:
            rate = self._rates[pending.version][int(pending.case.id.removeprefix("case-"))]
            reply = FAILURE if self._random.random() < rate else "Here it is"
            if self._varies:
                reply += f", in wording {self._random.getrandbits(40)}"
            pending.keep(Trial(reply=reply))
            self.runs += 1


@dataclass(frozen=True)
class Scenario:
    """One pull request, tried many times."""

    head: list[float]
    is_stored: bool = True
    varies: bool = True
    base_now: Sequence[float] = tuple(TAU_BENCH)
    """What the provider has made of the base since it was stored."""


@dataclass(frozen=True)
class Figures:
    times: int
    runs: float
    blocked: float
    low_end_holds: float
    high_end_holds: float


def simulate(project: Project, name: str, scenario: Scenario, times: int) -> Figures:
    """Prints the table's row for one scenario."""
    truth = fmean(scenario.head) - fmean(scenario.base_now)
    runs = []
    blocked = []
    intervals = []
    for number in range(times):
        team = Team(project, f"{name} {number}", varies=scenario.varies)
        base = team.version()
        if scenario.is_stored:
            team.push_to_main(base)
        team.provider_changes(base, list(scenario.base_now))
        head = team.version(scenario.head)
        result = team.compare(base, head)
        runs.append(result.trial.runs)
        blocked.append(result.status == "blocked")
        intervals.append(result.traces.against_base[0].interval)
        if number % 10 == 0:
            again = team.compare(base, head)
            assert (again.status, again.trial.runs) == (result.status, 0), "A re-run redrew the answer."
    low_holds = fmean(low <= truth for low, _ in intervals)
    high_holds = fmean(truth <= high for _, high in intervals)
    figures = Figures(times, fmean(runs), fmean(blocked), low_holds, high_holds)
    holds = min(low_holds, high_holds)
    print(f"| {name} | {times:,} | {figures.runs:.0f} | {figures.blocked:.1%} | {holds:.1%} |", flush=True)
    return figures


def runs_of_three_pushes(project: Project, times: int) -> float:
    runs = []
    for number in range(times):
        team = Team(project, f"three pushes {number}")
        base = team.push_to_main(team.version())
        before = team.runs
        for _ in range(3):
            team.compare(base, team.version())
        # On GitHub, main uses nothing that the pull request stored.
        team.push_to_main(team.version())
        runs.append(team.runs - before)
    return fmean(runs)


def five_steps_caught(project: Project, times: int) -> float:
    """How often the first scheduled run after the fifth step blocks. No step is taken to block by itself."""
    caught = []
    for number in range(times):
        team = Team(project, f"five steps {number}")
        main = team.push_to_main(team.version(worse_by(5 * 0.03)))
        caught.append(team.compare(team.version(), main).status == "blocked")
    return fmean(caught)


def decisions(by_rule: Project, by_model: Project, times: int) -> dict[str, bool]:
    """The targets for cost and for what is caught. The rows with a wide margin are simulated less often."""
    harmless = Scenario(TAU_BENCH)
    worse = Scenario(worse_by(0.15))
    drifted = Scenario(worse_by(0.1), base_now=worse_by(0.1))
    fewer = times // 10

    print("| pull request | simulated | runs | blocked | interval holds |\n|---|---|---|---|---|")
    stored = simulate(by_rule, "harmless, base stored", harmless, times)
    unstored = simulate(by_rule, "harmless, nothing stored", replace(harmless, is_stored=False), times)
    caught = simulate(by_rule, "15 points worse, base stored", worse, times)
    broken = Scenario(ONE_BROKEN)
    under_rule = simulate(by_rule, "one case breaks, under a rule", replace(broken, varies=False), fewer)
    in_words = simulate(by_model, "one case breaks, and the model errs on 2%", broken, 3 * fewer)
    pushes = runs_of_three_pushes(by_rule, fewer)
    steps = five_steps_caught(by_rule, 2 * fewer)
    costly = simulate(by_rule, "15 points worse, nothing stored", replace(worse, is_stored=False), fewer)
    slight = simulate(by_rule, "8 points worse, base stored", Scenario(worse_by(0.08)), fewer)
    simulate(by_rule, "harmless, provider 10 points worse than the stored base", drifted, fewer)

    false_blocks = max(stored.blocked, unstored.blocked)
    one_case = min(under_rule.blocked, in_words.blocked)
    steady = [stored, unstored, caught, costly, slight]
    weights = [row.times for row in steady]
    low_holds = fmean([row.low_end_holds for row in steady], weights)
    high_holds = fmean([row.high_end_holds for row in steady], weights)
    holds = min(low_holds, high_holds)
    return {
        f"harmless change, base stored: {stored.runs:.0f} runs; at most 100": stored.runs <= 100,
        f"harmless change, nothing stored: {unstored.runs:.0f} runs; at most 200": unstored.runs <= 200,
        f"three pushes, and main's run: {pushes:.0f} runs; at most 500": pushes <= 500,
        f"false blocks: {false_blocks:.1%}; at most 2%": false_blocks <= LEVEL,
        f"15 points worse, base stored: {caught.blocked:.1%}; at least 95%": caught.blocked >= 0.95,
        f"one case breaks wholly: {one_case:.1%}; at least 95%": one_case >= 0.95,
        f"five steps of 3 points, against `baseline`: {steps:.1%}; at least 90%": steps >= 0.9,
        f"each end of the interval holds: {holds:.1%}; at least 98%": holds >= 1 - LEVEL,
    }


def costs_nothing(folder: Path, log: Path, endpoint: Endpoint) -> dict[str, bool]:
    """The target for an unchanged product and a re-run, through the command line and real HTTP."""
    commit(folder)

    def runs_and_calls() -> tuple[int, int]:
        log.write_text("")
        calls = endpoint.calls
        measure([*EVALBOT, "trial", "--base=main"], folder)
        return len(log.read_text()), endpoint.calls - calls

    (folder / "README.md").write_text("An edit.\n")
    unchanged = runs_and_calls()
    (folder / "app/prompt.md").write_text("An edit.\n")
    assert min(runs_and_calls()) > 0
    again = runs_and_calls()
    target = f"runs and calls: {unchanged} if unchanged, {again} in a re-run; none"
    return {target: unchanged == again == (0, 0)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--times", type=int, default=1000, help="how often to simulate the main rows")
    options = parser.parse_args()
    endpoint = Endpoint()
    os.environ |= {"OPENAI_BASE_URL": endpoint.url, "OPENAI_API_KEY": "benchmark"}
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        log = root / "runs.log"
        write_project(root / "rule", RULE)
        write_project(root / "model", MODEL, f"echo >> {log}; {FINE}", paths=["app"])
        targets = costs_nothing(root / "model", log, endpoint)
        by_rule = Project.open(root / "rule/evalbot.yml")
        by_model = Project.open(root / "model/evalbot.yml")
        targets |= decisions(by_rule, by_model, options.times)
    return report(targets)


if __name__ == "__main__":
    sys.exit(main())
