"""evalbot and its fastest peers in turn, as whole processes on one endpoint. Exits 1 on a missed target.

Peers report home, so this runs only where the network is loopback alone: see docs/benchmarks.md.
"""

import argparse
import json
import os
import shutil
import socket
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import median

from endpoint import Endpoint
from measuring import EVALBOT, Cost, measure, write_traces

CONCURRENCY = "64"
LATENCY = 0.2
ROUNDS = 9
PEER_SCRIPTS = Path(__file__).resolve().parent / "peers"
RUBRIC = "Fail the reply if the assistant apologises, and pass it otherwise."
CONFIG = "judges: {apology: {severity: RISKY, golden: traces.jsonl, prompt: rubric.md, model: judge}}"
PROMPTFOO_CONFIG = {
    "prompts": ["{{input}}\n{{output}}"],
    "providers": ["echo"],
    "defaultTest": {"assert": [{"type": "llm-rubric", "value": RUBRIC, "provider": "openai:chat:judge"}]},
    "tests": "file://tests.jsonl",
}
NO_TELEMETRY = {"PHOENIX_TELEMETRY_ENABLED": "false"} | {
    f"PROMPTFOO_DISABLE_{what}": "1" for what in ("TELEMETRY", "UPDATE", "SHARING", "REMOTE_GENERATION")
}


class Workload:
    """A folder of traces, and each tool's way of judging them. A wrong count ends the benchmark."""

    def __init__(self, root: Path, size: int, peers: Path) -> None:
        self.size, self.folder, self.peers = size, root / str(size), peers
        self.folder.mkdir()
        write_traces(self.folder / "traces.jsonl", size)
        (self.folder / "rubric.md").write_text(RUBRIC)
        (self.folder / "evalbot.yml").write_text(CONFIG)
        (self.folder / "promptfooconfig.json").write_text(json.dumps(PROMPTFOO_CONFIG))
        with (
            (self.folder / "traces.jsonl").open() as traces,
            (self.folder / "tests.jsonl").open("w") as tests,
        ):
            tests.writelines(f'{{"vars": {line.rstrip()}}}\n' for line in traces)

    def check(self) -> Cost:
        return self._evalbot("check")

    def run(self) -> Cost:
        return self._evalbot("run", "--concurrency", CONCURRENCY)

    def first_run(self) -> Cost:
        shutil.rmtree(self.folder / ".evalbot", ignore_errors=True)
        return self.run()

    def bare_loop(self) -> Cost:
        return self._script(sys.executable, "bare_loop.py")

    def phoenix(self) -> Cost:
        return self._script(self.peers / "phoenix/bin/python", "phoenix_classifier.py")

    def promptfoo(self) -> Cost:
        program = [self.peers / "node/bin/node", self.peers / "promptfoo/node_modules/.bin/promptfoo"]
        options = ["--no-write", "--no-table", "--no-progress-bar", "--max-concurrency", CONCURRENCY]
        # It may exit before it prints its counts. At this threshold, one error changes the exit code.
        os.environ["PROMPTFOO_PASS_RATE_THRESHOLD"] = "90"
        return measure([*program, "eval", *options], self.folder)

    def _evalbot(self, *arguments: str) -> Cost:
        cost = measure([*EVALBOT, *arguments, "--format=json"], self.folder)
        matrix = json.loads(cost.output)["judges"][0]["matrix"]
        assert (matrix["caught"], matrix["cleared"]) == (self.size // 10, self.size - self.size // 10)
        return cost

    def _script(self, python: str | Path, name: str) -> Cost:
        cost = measure([python, PEER_SCRIPTS / name, CONCURRENCY], self.folder)
        assert int(cost.output.split()[-1]) == self.size // 10
        return cost


def in_turn(tools: dict[str, Callable[[], Cost]], endpoint: Endpoint) -> list[tuple[float, float, int]]:
    """Prints a row for each tool, and returns its median seconds, and its most memory and calls."""
    costs, calls = {name: [] for name in tools}, dict.fromkeys(tools, 0)
    for _ in range(ROUNDS):
        for name, tool in tools.items():
            endpoint.calls = 0
            costs[name].append(tool())
            calls[name] = max(calls[name], endpoint.calls)
    figures = []
    for name, rounds in costs.items():
        seconds, megabytes = [cost.seconds for cost in rounds], max(cost.megabytes for cost in rounds)
        times = f"{median(seconds):.2f} s | {min(seconds):.2f}-{max(seconds):.2f} s"
        print(f"| {name} | {times} | {megabytes:,.0f} MB | {calls[name]:,} |", flush=True)
        figures.append((median(seconds), megabytes, calls[name]))
    return figures


def first_runs(root: Path, peers: Path, endpoint: Endpoint) -> dict[str, bool]:
    work = Workload(root, 1000, peers)
    endpoint.latency = LATENCY
    tools = {"`run`": work.first_run, "bare loop": work.bare_loop, "Phoenix": work.phoenix}
    figures = in_turn({f"{name}, 1,000 new": tool for name, tool in tools.items()}, endpoint)
    ours, bare, phoenix = (seconds for seconds, _, _ in figures)
    return {
        f"`run` takes {ours / bare:.2f}× the bare loop's time; at most 1.1×": ours <= 1.1 * bare,
        f"`run` is {phoenix / ours:.2f}× as fast as Phoenix; at least 1.6×": phoenix >= 1.6 * ours,
    }


def unchanged_runs(root: Path, peers: Path, endpoint: Endpoint) -> dict[str, bool]:
    small, large = Workload(root, 10_000, peers), Workload(root, 100_000, peers)
    endpoint.latency = 0
    for fill in (small.first_run, small.promptfoo, large.first_run):
        fill()
    tools = {
        "promptfoo, 10,000 unchanged": small.promptfoo,
        "`check`, 10,000 unchanged": small.check,
        "`check`, 100,000 unchanged": large.check,
        "`run`, 10,000 unchanged": small.run,
        "`run`, 100,000 unchanged": large.run,
    }
    (peer, _, _), *ours = in_turn(tools, endpoint)
    targets = {"nothing unchanged costs a call": not any(calls for _, _, calls in ours)}
    for name, (short, little, _), (long, much, _) in (("`check`", *ours[:2]), ("`run`", *ours[2:])):
        targets |= {
            f"{name} is {peer / short:.0f}× as fast as promptfoo; at least 30×": peer >= 30 * short,
            f"{name} takes {long / short:.1f}× as long on 100,000; at most 11×": long <= 11 * short,
            f"{name} stays under 150 MB on 10,000, and 600 MB on 100,000": little < 150 and much < 600,
        }
    return targets


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", type=Path, required=True, help="the folder given to peers/install")
    peers = parser.parse_args().peers.resolve()
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        parser.error("run this inside `unshare -n`")
    endpoint = Endpoint()
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        os.environ |= NO_TELEMETRY | {"PROMPTFOO_CONFIG_DIR": str(root / "promptfoo")}
        os.environ |= {"OPENAI_BASE_URL": endpoint.url, "OPENAI_API_KEY": "benchmark"}
        print("| work | median | range | peak memory | calls |\n|---|---|---|---|---|")
        targets = first_runs(root, peers, endpoint) | unchanged_runs(root, peers, endpoint)
    print("", *(f"{'met' if met else 'MISSED'}: {target}" for target, met in targets.items()), sep="\n")
    return int(not all(targets.values()))


if __name__ == "__main__":
    sys.exit(main())
