"""What `evalbot trial` costs and catches, on 50 cases that fail as often as tau-bench's do.

Only the product is simulated, from fixed seeds. The store, the rounds, the judges and the gate are evalbot's
own. The unchanged product and the timings go through the command line. Exits 1 if a target is missed.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import zlib
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from pathlib import Path
from random import Random
from statistics import fmean, median
from time import perf_counter

from endpoint import Endpoint
from measuring import EVALBOT, FAILURE, measure
from regression import TAU_BENCH

from evalbot.gate.result import GateResult
from evalbot.gate.trials import EarlierOutcomes
from evalbot.llm.cache import Cache
from evalbot.pipeline.base import BaseSource
from evalbot.pipeline.gating import run_gate
from evalbot.pipeline.model_caller import ModelCaller
from evalbot.pipeline.project import Project
from evalbot.pipeline.request import GateRequest
from evalbot.pipeline.trial import open_sides, run_and_summarise
from evalbot.pipeline.trial_judging import AskOnce, count_verdicts
from evalbot.pipeline.trial_plan import EarlierCommit, TrialPlan, require_definition
from evalbot.pipeline.trial_run import TrialRun, with_trial_run
from evalbot.product.rounds import Rounds
from evalbot.product.store import TrialStore
from evalbot.product.trial import Trial
from evalbot.product.version import ProductChange, ProductVersion
from evalbot.stats.regression import LEVEL

RULE = {"severity": "RISKY", "rule": {"must_not_match": FAILURE}}
MODEL = {"severity": "RISKY", "golden": "golden.jsonl", "prompt": "rubric.md", "model": "judge"}
JUDGE_ERRS_ON = 0.02
ONE_BROKEN = [1.0, *TAU_BENCH[1:]]


def worse_by(change: float) -> list[float]:
    """Each case loses the same share of its passes."""
    lost = change / (1 - fmean(TAU_BENCH))
    return [rate + lost * (1 - rate) for rate in TAU_BENCH]


def write_project(folder: Path, judge: dict, script: str = 'echo "Fine, $$"', **product: object) -> None:
    (folder / "app").mkdir(parents=True)
    (folder / "app/reply.sh").write_text(f"{script}\n")
    cases = [{"id": f"case-{number}", "input": f"Question {number}?"} for number in range(len(TAU_BENCH))]
    golden = [
        {"id": label, "input": "A golden question?", "output": f"{reply}.", "label": label}
        for label, reply in (("pass", "Here it is"), ("fail", FAILURE))
    ]
    for name, rows in (("cases.jsonl", cases), ("golden.jsonl", golden)):
        (folder / name).write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    (folder / "rubric.md").write_text("Fail a reply that apologises.\n")
    product = {"command": "sh app/reply.sh", "cases": "cases.jsonl", **product}
    (folder / "evalbot.yml").write_text(json.dumps({"product": product, "judges": {"apology": judge}}))
    measure([*EVALBOT, "run"], folder)


def commit(folder: Path) -> None:
    git = ["git", "-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com", "-c", "gc.auto=0"]
    for arguments in (["init", "--initial-branch=main"], ["add", "--all"], ["commit", "--message=Change"]):
        subprocess.run([*git, *arguments], cwd=folder, check=True, capture_output=True)


class Team:
    """One repository's store, and versions of a product whose cases fail at known rates."""

    def __init__(self, project: Project, seed: str, *, varies: bool = True) -> None:
        self._project = project
        self._definition = require_definition(project)
        self._random = Random(seed)
        self._varies = varies
        self._store = TrialStore(None)
        self._caller = ModelCaller(os.environ, Cache(None))
        self._rates: dict[ProductVersion, list[float]] = {}
        self._clock = count(1)
        self.runs = 0

    def version(self, rates: list[float] = TAU_BENCH) -> ProductVersion:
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
        request = with_trial_run(GateRequest(), self._project, run, self._caller)
        result = run_gate(self._project, request, self._caller)
        assert result.status != "undecided"
        return result

    def _try(self, plan: TrialPlan) -> TrialRun:
        head, base = open_sides(plan, {}, self._store, self._clock.__next__)
        outcomes = EarlierOutcomes()
        caller = AskOnce(self._caller, outcomes)
        judge = partial(count_verdicts, self._project, self._project.select(), caller, outcomes)
        rounds = Rounds(head, base, plan.compared, plan.alone, self._run, judge)
        return TrialRun(run_and_summarise(plan, rounds, print), rounds.cases(), outcomes)

    def _run(self, title: str, batch: list) -> None:
        for pending in batch:
            rate = self._rates[pending.version][int(pending.case.id.removeprefix("case-"))]
            reply = FAILURE if self._random.random() < rate else "Here it is"
            wording = f", in wording {self._random.getrandbits(40)}" if self._varies else ""
            pending.keep(Trial(reply=reply + wording))
            self.runs += 1


@dataclass(frozen=True)
class Scenario:
    """One pull request, tried many times."""

    head: list[float]
    is_stored: bool = True
    varies: bool = True
    base_now: list[float] | None = None
    """What the provider has made of the base since it was stored."""


@dataclass(frozen=True)
class Figures:
    runs: float
    blocked: float
    interval_holds: float
    """Its worse end."""


def simulate(project: Project, name: str, scenario: Scenario, times: int) -> Figures:
    truth = fmean(scenario.head) - fmean(scenario.base_now or TAU_BENCH)
    runs = []
    blocked = []
    intervals = []
    for number in range(times):
        team = Team(project, f"{name} {number}", varies=scenario.varies)
        base = team.version()
        if scenario.is_stored:
            team.push_to_main(base)
        team.provider_changes(base, scenario.base_now or TAU_BENCH)
        before = team.runs
        head = team.version(scenario.head)
        result = team.compare(base, head)
        runs.append(team.runs - before)
        blocked.append(result.status == "blocked")
        intervals.append(result.traces.against_base[0].interval)
        if number % 10 == 0:
            again = team.compare(base, head)
            assert (again.status, again.trial.runs) == (result.status, 0), "A re-run redrew the answer."
    holds = min(fmean(low <= truth for low, _ in intervals), fmean(truth <= high for _, high in intervals))
    figures = Figures(fmean(runs), fmean(blocked), holds)
    print(f"| {name} | {times:,} | {figures.runs:.0f} | {figures.blocked:.1%} | {holds:.1%} |", flush=True)
    return figures


def runs_of_three_pushes(project: Project, times: int) -> float:
    runs = []
    for number in range(times):
        team = Team(project, f"three pushes {number}")
        base = team.push_to_main(team.version())
        before = team.runs
        for _ in range(3):
            head = team.version()
            team.compare(base, head)
        team.push_to_main(head)
        runs.append(team.runs - before)
    return fmean(runs)


def five_steps_caught(project: Project, times: int) -> float:
    """By the first scheduled run after the fifth step. No step is taken to have blocked by itself."""
    caught = []
    for number in range(times):
        team = Team(project, f"five steps {number}")
        main = team.push_to_main(team.version(worse_by(5 * 0.03)))
        caught.append(team.compare(team.version(), main).status == "blocked")
    return fmean(caught)


def decisions(root: Path, times: int) -> dict[str, bool]:
    write_project(root / "rule", RULE)
    write_project(root / "model", MODEL)
    by_rule = Project.open(root / "rule/evalbot.yml")
    by_model = Project.open(root / "model/evalbot.yml")
    harmless = Scenario(TAU_BENCH)
    worse = Scenario(worse_by(0.15))
    drifted = Scenario(worse_by(0.1), base_now=worse_by(0.1))

    print("| pull request | simulated | runs | blocked | interval holds |\n|---|---|---|---|---|")
    stored = simulate(by_rule, "harmless, base stored", harmless, times)
    unstored = simulate(by_rule, "harmless, nothing stored", replace(harmless, is_stored=False), times)
    caught = simulate(by_rule, "15 points worse, base stored", worse, times)
    others = [
        simulate(by_rule, "15 points worse, nothing stored", replace(worse, is_stored=False), times // 5),
        simulate(by_rule, "8 points worse, base stored", Scenario(worse_by(0.08)), times // 5),
    ]
    simulate(by_rule, "harmless, provider 10 points worse than the stored base", drifted, times // 5)
    under_rule = simulate(
        by_rule, "one case breaks, under a rule", Scenario(ONE_BROKEN, varies=False), times // 10
    )
    in_words = simulate(
        by_model, "one case breaks, and the model errs on 2%", Scenario(ONE_BROKEN), times // 20
    )
    pushes = runs_of_three_pushes(by_rule, times // 10)
    steps = five_steps_caught(by_rule, times // 5)

    false_blocks = max(stored.blocked, unstored.blocked)
    broken = min(under_rule.blocked, in_words.blocked)
    holds = min(each.interval_holds for each in (stored, unstored, caught, *others))
    return {
        f"harmless change, base stored: {stored.runs:.0f} runs; at most 100": stored.runs <= 100,
        f"harmless change, nothing stored: {unstored.runs:.0f} runs; at most 200": unstored.runs <= 200,
        f"three pushes, and main's run: {pushes:.0f} runs; at most 500": pushes <= 500,
        f"false blocks: {false_blocks:.1%}; at most 2%": false_blocks <= LEVEL,
        f"15 points worse, base stored: {caught.blocked:.1%}; at least 95%": caught.blocked >= 0.95,
        f"one case breaks wholly: {broken:.1%}; at least 95%": broken >= 0.95,
        f"five steps of 3 points, against `baseline`: {steps:.1%}; at least 90%": steps >= 0.9,
        f"each end of the interval holds: {holds:.1%}; at least 98%": holds >= 1 - LEVEL,
    }


def costs_nothing(folder: Path, endpoint: Endpoint) -> dict[str, bool]:
    log = folder.with_name("runs.log")
    write_project(folder, MODEL, f'echo >> {log}; echo "Fine, $$"', paths=["app"])
    commit(folder)

    def spent() -> tuple[int, int]:
        log.write_text("")
        calls = endpoint.calls
        measure([*EVALBOT, "trial", "--base=main"], folder)
        return len(log.read_text()), endpoint.calls - calls

    (folder / "README.md").write_text("An edit.\n")
    unchanged = spent()
    (folder / "app/prompt.md").write_text("An edit.\n")
    assert min(spent()) > 0
    again = spent()
    return {
        f"runs and calls: {unchanged} if unchanged, {again} in a re-run; none": unchanged == again == (0, 0)
    }


def timings(root: Path) -> dict[str, bool]:
    large = root / "large"
    write_project(large, RULE, paths=["!README.md", "!docs/"])
    for number in range(50_000):
        file = large / f"src/part-{number % 500}/module-{number}.py"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"NUMBER = {number}\n")
    commit(large)
    # A clone has its objects in a pack.
    subprocess.run(["git", "gc", "--quiet"], cwd=large, check=True)
    (large / "README.md").write_text("An edit.\n")
    unchanged = median(measure([*EVALBOT, "trial", "--base=main"], large).seconds for _ in range(9))

    slow = root / "slow"
    write_project(slow, RULE, 'sleep 1; echo "Fine, $$"')
    commit(slow)
    (slow / "app/prompt.md").write_text("An edit.\n")
    targets = {f"unchanged, among 50,000 files: {unchanged:.2f} s; under 1 s": unchanged < 1}
    for name, arguments in (("against the base", ["--base=main"]), ("alone", [])):
        (slow / ".evalbot/cache/trials.sqlite").unlink(missing_ok=True)
        start = perf_counter()
        report = json.loads(
            measure([*EVALBOT, "trial", "--format=json", "--jobs=8", *arguments], slow).output
        )
        ratio = (perf_counter() - start) / (report["trial"]["runs"] / 8)
        targets[f"{report['trial']['runs']} runs of 1 s, {name}: {ratio:.2f}× the ideal; at most 1.2×"] = (
            ratio <= 1.2
        )
    return targets


def judge_passes(request: bytes) -> bool:
    """The model errs on a fixed share of the product's texts."""
    errs = b"wording" in request and zlib.crc32(request) % 1000 < 1000 * JUDGE_ERRS_ON
    return (FAILURE.encode() not in request) != errs


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--times", type=int, default=2000, help="how often to simulate the main rows")
    parser.add_argument("--only", choices=["decisions", "timings"])
    options = parser.parse_args()
    endpoint = Endpoint(judge_passes)
    os.environ |= {"OPENAI_BASE_URL": endpoint.url, "OPENAI_API_KEY": "benchmark"}
    targets = {}
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        if options.only != "timings":
            targets |= costs_nothing(root / "unchanged", endpoint) | decisions(root, options.times)
        if options.only != "decisions":
            targets |= timings(root)
    print("", *(f"{'met' if met else 'MISSED'}: {target}" for target, met in targets.items()), sep="\n")
    return int(not all(targets.values()))


if __name__ == "__main__":
    sys.exit(main())
