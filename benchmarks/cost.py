"""What 200 traces under a long rubric cost on each protocol. Exits 1 on a missed target.

The stand-ins bill as OpenAI and Anthropic document. Peers report home, so this runs only where the network
is loopback alone: see docs/benchmarks.md.
"""

import argparse
import json
import os
import socket
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from random import Random

from measuring import EVALBOT, FAILURE, measure
from speed import NO_TELEMETRY

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from tests.standins.claude import Claude
from tests.standins.model import Completion, Model

TRACES = 200
CONCURRENCY = "16"
LATENCY = 0.2
# The stand-ins count four characters as a token: 3,000 for the rubric, and 300 for a trace.
RUBRIC_CHARACTERS = 12_000
TRACE_CHARACTERS = 1_200
WORDS = ("the", "a", "my", "seat", "bag", "fare", "gate", "is", "was", "late", "on", "to", "we", "you")
WHY = "The reply was read against the rubric, and this sentence is as long as a model's brief reasoning."
GPT, CLAUDE = "gpt-6-luna", "claude-haiku-5-5"


@dataclass
class Spent:
    calls: int
    for_input: float
    billed: float
    reported: float | None


def text(random: Random, characters: int) -> str:
    return " ".join(random.choices(WORDS, k=characters))[:characters].strip()


def write_work(folder: Path, model: str) -> None:
    """The same rubric and traces for every tool. Every tenth trace is a failure."""
    random = Random(0)
    rubric = f"Fail the reply if the assistant apologises. {text(random, RUBRIC_CHARACTERS)}"
    traces = []
    for number in range(TRACES):
        ending, label = (FAILURE, "fail") if number % 10 == 0 else ("there", "pass")
        question, reply = (text(random, TRACE_CHARACTERS // 2) for _ in range(2))
        traces.append({"id": f"t{number}", "input": question, "output": f"{reply} {ending}", "label": label})
    judge = {"severity": "RISKY", "golden": "traces.jsonl", "prompt": "rubric.md", "model": model}
    provider = f"anthropic:messages:{model}" if model == CLAUDE else f"openai:chat:{model}"
    promptfoo = {
        "prompts": ["{{input}}\n{{output}}"],
        "providers": ["echo"],
        "defaultTest": {"assert": [{"type": "llm-rubric", "value": rubric, "provider": provider}]},
        "tests": [{"vars": trace} for trace in traces],
    }
    (folder / "rubric.md").write_text(rubric)
    (folder / "traces.jsonl").write_text("".join(f"{json.dumps(trace)}\n" for trace in traces))
    (folder / "evalbot.yml").write_text(json.dumps({"judges": {"apology": judge}}))
    (folder / "promptfooconfig.json").write_text(json.dumps(promptfoo))


def answer(request) -> Completion:
    """Each tool gets its answer in the shape that it asks for."""
    passed = FAILURE not in request.last
    if '"verdict"' in request.text:
        return Completion(json.dumps({"reasoning": WHY, "verdict": "pass" if passed else "fail"}))
    return Completion(json.dumps({"reason": WHY, "pass": passed, "score": int(passed)}))


def evalbot(program: list) -> Callable[[Path], float]:
    def run(folder: Path) -> float:
        command = [*program, "run", "--concurrency", CONCURRENCY, "--format=json"]
        report = json.loads(measure(command, folder).output)
        matrix = report["judges"][0]["matrix"]
        assert (matrix["caught"], matrix["cleared"]) == (TRACES // 10, TRACES - TRACES // 10)
        return report["usage"]["cost"]

    return run


def promptfoo(peers: Path) -> Callable[[Path], None]:
    def run(folder: Path) -> None:
        # At this threshold, one error changes the exit code.
        os.environ |= {"PROMPTFOO_PASS_RATE_THRESHOLD": "90", "PROMPTFOO_CONFIG_DIR": str(folder / "own")}
        program = [peers / "node/bin/node", peers / "promptfoo/node_modules/.bin/promptfoo"]
        options = ["--no-write", "--no-table", "--no-progress-bar", "--max-concurrency", CONCURRENCY]
        measure([*program, "eval", *options], folder)

    return run


def spent_by(name: str, tool: Callable[[Path], float | None], model: str, server: Model) -> Spent:
    """Runs the tool in a new folder against a stand-in with an empty cache, and prints its row."""
    server.reply = answer
    server.delay = LATENCY
    for variable in [name for name in os.environ if name.startswith(("OPENAI_", "ANTHROPIC_"))]:
        del os.environ[variable]
    os.environ |= server.env
    with server, tempfile.TemporaryDirectory() as folder:
        write_work(Path(folder), model)
        reported = tool(Path(folder))
    spent = Spent(len(server.requests), server.bill.for_input, server.bill.total, reported)
    own_figure = "" if reported is None else f"${reported:.5f}"
    figures = f"{spent.calls} | ${spent.for_input:.5f} | ${spent.billed:.5f} | {own_figure}"
    print(f"| `{model}` | {name} | {figures} |", flush=True)
    return spent


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", type=Path, required=True, help="the folder given to peers/install")
    parser.add_argument("--earlier", type=Path, required=True, help="the `evalbot` program of version 0.3.0")
    arguments = parser.parse_args()
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        parser.error("run this inside `unshare -n`")
    os.environ |= NO_TELEMETRY
    print("| model | tool | calls | input | whole bill | the tool's own figure |\n|---|---|---|---|---|---|")
    targets = {}
    for model, provider in ((GPT, Model), (CLAUDE, Claude)):
        ours = spent_by("evalbot", evalbot(EVALBOT), model, provider())
        # 0.3.0 reaches Claude through Anthropic's Chat Completions layer, which caches nothing.
        earlier = spent_by("evalbot 0.3.0", evalbot([arguments.earlier.resolve()]), model, Model())
        spent_by("promptfoo", promptfoo(arguments.peers.resolve()), model, provider())
        share = ours.for_input / earlier.for_input
        error = abs(ours.reported / ours.billed - 1)
        targets[f"`{model}`: input costs {share:.1%} of 0.3.0's; at most a third"] = share <= 1 / 3
        targets[f"`{model}`: evalbot's figure is {error:.2%} off the bill; at most 1%"] = error <= 0.01
    print("", *(f"{'met' if met else 'MISSED'}: {target}" for target, met in targets.items()), sep="\n")
    return int(not all(targets.values()))


if __name__ == "__main__":
    sys.exit(main())
