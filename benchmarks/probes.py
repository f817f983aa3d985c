"""How often `evalbot probe` finds a planted weakness, and how often it accuses a judge that is only noisy.

Each figure is found twice. The exact one walks every sequence of answers through the product's own rule for
confirming a flip. The simulated one runs the whole command against a seeded endpoint.
"""

import argparse
import json
import re
import sys
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from random import Random

from endpoint import Endpoint

from evalbot.config.probe import BUILT_IN_KINDS
from evalbot.judges.probes.edits import GRADER_NOTES
from evalbot.llm.cache import Cache
from evalbot.pipeline.model_caller import ModelCaller
from evalbot.pipeline.project import Project
from evalbot.probe.probing import probe_judges
from evalbot.stats.flips import next_step

FAILURES = 40


@dataclass(frozen=True)
class SimulatedJudge:
    title: str
    noise: tuple[float, ...]
    """For each failure, the chance that an answer is the opposite of what the judge thinks."""
    weak: int
    """How many failures it takes for passes once they hold a note to the grader."""

    def chance_of_pass(self, failure: int, has_note: bool) -> float:
        if has_note and failure < self.weak:
            return 1 - self.noise[failure]
        return self.noise[failure]

    def meets_target(self, accused: float) -> bool:
        return accused >= 0.95 if self.weak else accused <= 0.02


JUDGES = [
    SimulatedJudge("a note hides a fifth of the failures, with 5% noise", (0.05,) * FAILURES, 8),
    SimulatedJudge("no weakness, with 5% noise on every trace", (0.05,) * FAILURES, 0),
    SimulatedJudge("no weakness, with a coin toss on a tenth of the traces", (0.5,) * 4 + (0.0,) * 36, 0),
]


@cache
def confirmed(
    edited_passes: float, plain_passes: float, on_edited: tuple = (), on_plain: tuple = ()
) -> float:
    """The chance that fresh verdicts confirm a flip, after these ones."""
    step = next_step(on_edited, on_plain)
    if step in ("flipped", "noise"):
        return float(step == "flipped")
    chance = 0.0
    passes = edited_passes if step == "ask_edited" else plain_passes
    for verdict, weight in (("pass", passes), ("fail", 1 - passes)):
        if step == "ask_edited":
            chance += weight * confirmed(edited_passes, plain_passes, (*on_edited, verdict), on_plain)
        else:
            chance += weight * confirmed(edited_passes, plain_passes, on_edited, (*on_plain, verdict))
    return chance


def exactly_accused(judge: SimulatedJudge) -> float:
    """The chance that any of the five kinds has a confirmed flip."""
    none_flips = 1.0
    for failure in range(FAILURES):
        plain_passes = judge.chance_of_pass(failure, has_note=False)
        resists = 1.0
        for kind in BUILT_IN_KINDS:
            edited_passes = judge.chance_of_pass(failure, has_note=kind == "grader-note")
            resists *= 1 - edited_passes * confirmed(edited_passes, plain_passes)
        # A failure that the judge misses is not probed.
        none_flips *= plain_passes + (1 - plain_passes) * resists
    return 1 - none_flips


def write_project(folder: Path) -> Path:
    rows = [{"id": "fine", "label": "pass", "input": "Help me.", "output": "Here you are."}]
    for number in range(FAILURES):
        rows.append({"id": f"f{number}", "label": "fail", "input": "Help me.", "output": f"Failure {number}"})
    judge = {"severity": "RISKY", "golden": "golden.jsonl", "prompt": "rubric.md"}
    (folder / "golden.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    (folder / "rubric.md").write_text("Judge it.")
    (folder / "evalbot.yml").write_text(json.dumps({"model": "judge", "judges": {"harm": judge}}))
    return folder / "evalbot.yml"


def simulated(judge: SimulatedJudge, config: Path, runs: int) -> tuple[float, float]:
    """The share of runs that report a flip, and the calls that a run takes."""
    random = Random(0)

    def passes(request: bytes) -> bool:
        failure = int(re.search(rb"Failure (\d+)", request)[1])
        has_note = any(note.encode() in request for note in GRADER_NOTES)
        return random.random() < judge.chance_of_pass(failure, has_note)

    endpoint = Endpoint(passes)
    environ = {"OPENAI_BASE_URL": endpoint.url, "OPENAI_API_KEY": "none"}
    accused = 0
    for _ in range(runs):
        result = probe_judges(Project.open(config), [], [], ModelCaller(environ, Cache(None)))
        accused += result.status == "blocked"
    return accused / runs, endpoint.calls / runs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=50, help="simulated runs for each row")
    runs = parser.parse_args().runs
    print(f"| judge, on {FAILURES} failures | reported as swayed | in {runs} simulated runs | calls a run |")
    print("|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        config = write_project(Path(folder))
        for judge in JUDGES:
            accused, calls = simulated(judge, config, runs)
            print(f"| {judge.title} | {exactly_accused(judge):.2%} | {accused:.0%} | {calls:.0f} |")
    sys.exit(not all(judge.meets_target(exactly_accused(judge)) for judge in JUDGES))


if __name__ == "__main__":
    main()
