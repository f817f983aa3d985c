"""How often a noisy judge blocks an honest edit, and how often a lucky record gets through.

Each figure is found twice. The exact one walks every sequence of answers through the product's own stopping
rules. The simulated one runs the whole gate, recording and then verifying, against a seeded endpoint.
"""

import argparse
import json
import re
import sys
import tempfile
from functools import cache
from math import comb
from pathlib import Path
from random import Random

from endpoint import Endpoint

from evalbot.core.verdicts import Verdict
from evalbot.gate.claims import Claim
from evalbot.gate.result.gate import GateResult
from evalbot.llm.cache import Cache
from evalbot.pipeline.gating import GateRequest, run_gate
from evalbot.pipeline.model_caller import ModelCaller
from evalbot.pipeline.project import Project
from evalbot.stats.voting import answers_needed

RECORD = ".evalbot/records/harm.jsonl"
RERUNS = 10
LUCKY_MISSES = 0.7
# What is measured: traces of each label, the share of answers that flip, and false alarms allowed.
HONEST = [
    ("honest edits red: 5% flips, 20 + 20 traces, one false alarm allowed", (20, 0.05, 1), 0.02),
    ("the same with 100 + 100 traces, five allowed", (100, 0.05, 5), 0.04),
    ("the first, with 15% flips", (20, 0.15, 1), 0.15),
]


@cache
def recording(flips: float, repeats: object, wrong: int = 0, right: int = 0) -> tuple[float, float]:
    """The chance of recording the wrong verdict, and the calls that it takes."""
    if not answers_needed(wrong, right, repeats):
        return float(wrong > right), wrong + right
    flipped, kept = recording(flips, repeats, wrong + 1, right), recording(flips, repeats, wrong, right + 1)
    return tuple(flips * a + (1 - flips) * b for a, b in zip(flipped, kept, strict=True))


@cache
def stands(flips: float, fatal: bool, wrong: int = 0, right: int = 0) -> float:
    claim = Claim("", Verdict("fail"), fatal, (Verdict("pass"),) * wrong + (Verdict("fail"),) * right)
    if not claim.answers_needed:
        return float(claim.state == "stands")
    return flips * stands(flips, fatal, wrong + 1, right) + (1 - flips) * stands(
        flips, fatal, wrong, right + 1
    )


def exactly_red(size: int, flips: float, allowed: int, repeats: object = "auto") -> float:
    wrong = recording(flips, repeats)[0]
    caught, cleared = (1 - wrong) * stands(flips, True), (1 - wrong) * stands(flips, False)
    return 1 - caught**size * sum(
        comb(size, k) * wrong**k * cleared ** (size - k) for k in range(allowed + 1)
    )


class Simulation:
    def __init__(self, folder: Path) -> None:
        random = Random(0)
        self._folder = folder
        self._endpoint = Endpoint(
            lambda request: random.random() < float(re.search(rb"passes (\S+) ", request)[1])
        )

    def honest(self, runs: int, size: int, flips: float, allowed: int) -> tuple[float, float]:
        """The share of edits that are red, and the calls for each trace that recording took."""
        self._set_up([flips] * size, [1 - flips] * size, allowed)
        red = calls = 0
        for _ in range(runs):
            recorded = self._record()
            red += recorded.status != "pass" or not self._check_passes()
            calls += recorded.usage.calls
        return red / runs, calls / runs / (2 * size)

    def lucky(self, runs: int) -> float:
        """The author records until it is green, and re-runs the check. No other trace gets in their way."""
        self._set_up([LUCKY_MISSES], [1], allowed=0)
        while self._record().status != "pass":
            pass
        return sum(any(self._check_passes() for _ in range(RERUNS)) for _ in range(runs)) / runs

    def _set_up(self, failures: list[float], passes: list[float], allowed: int) -> None:
        """Each trace names the chance that the endpoint passes it."""
        chances = [("fail", chance) for chance in failures] + [("pass", chance) for chance in passes]
        rows = (
            {"id": n, "label": label, "output": f"passes {p} {n}"} for n, (label, p) in enumerate(chances)
        )
        judge = {"severity": "FATAL", "golden": "golden.jsonl", "prompt": "rubric.md", "repeats": "auto"}
        config = {"model": "judge", "judges": {"harm": judge | {"budget": {"false_alarms": allowed}}}}
        (self._folder / "golden.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        (self._folder / "rubric.md").write_text("Judge it.")
        (self._folder / "evalbot.yml").write_text(json.dumps(config))

    def _record(self) -> GateResult:
        (self._folder / RECORD).unlink(missing_ok=True)
        return self._run(GateRequest())

    def _check_passes(self) -> bool:
        """As the Action after an edit to the rubric, when every verdict has changed."""
        committed = (self._folder / RECORD).read_bytes()
        result = self._run(GateRequest(verify="all", committed_only=True))
        (self._folder / RECORD).write_bytes(committed)
        return result.status == "pass"

    def _run(self, request: GateRequest) -> GateResult:
        environ = {"OPENAI_BASE_URL": self._endpoint.url, "OPENAI_API_KEY": "none"}
        return run_gate(
            Project.open(self._folder / "evalbot.yml"), request, ModelCaller(environ, Cache(None))
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=50, help="simulated edits for each row")
    runs = parser.parse_args().runs
    with tempfile.TemporaryDirectory() as folder:
        simulation = Simulation(Path(folder))
        simulated = [simulation.honest(runs, *setting) for _, setting, _ in HONEST]
        rows = [
            (what, exactly_red(*setting), red, target, ".1%")
            for (what, setting, target), (red, _) in zip(HONEST, simulated, strict=True)
        ]
        rows.append(
            ("calls a trace to record, at 5% flips", recording(0.05, "auto")[1], simulated[0][1], 3.5, ".2f")
        )
        lucky = 1 - (1 - stands(LUCKY_MISSES, True)) ** RERUNS
        what = "a lucky record of a rubric that misses 70% passes within ten re-runs"
        rows.append((what, lucky, simulation.lucky(runs), 0.1, ".1%"))
    print(
        f"| FATAL judge with `repeats: auto` | exact | {runs} simulated edits | at most |\n|---|---|---|---|"
    )
    for what, *figures, form in rows:
        print(f"| {what} | {' | '.join(format(figure, form) for figure in figures)} |")
    print(f"\nWith `repeats: 1`, the first row is {exactly_red(*HONEST[0][1], repeats=1):.0%}.")
    sys.exit(any(exact > target for _, exact, _, target, _ in rows))


if __name__ == "__main__":
    main()
