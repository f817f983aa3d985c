"""The product runs and model calls that twenty ordinary pull requests cost, with evalbot and with promptfoo.

Both really run: the same shell script as the product, 50 cases at tau-bench's rates, and one LLM judge on a
loopback endpoint. Each runs on every push, and on main after a merge. As on GitHub, evalbot's run on main
uses nothing that a pull request stored. promptfoo keeps one cache throughout, and is skipped where a push
touches neither the product, the cases nor the rubric, as a `paths` filter in its workflow would have it.
Run it in a network namespace with only loopback.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from endpoint import Endpoint
from measuring import EVALBOT, FAILURE
from product import MODEL, ONE_BROKEN, case_row, commit, git, worse_by, write_project
from regression import TAU_BENCH
from speed import NO_TELEMETRY

# What each push of each pull request changes. The harmful ones are closed, and the others are merged.
PULL_REQUESTS = [
    ["docs"],
    ["product"],
    ["tests"],
    ["product", "docs"],
    ["case"],
    ["docs", "docs"],
    ["product"],
    ["regression"],
    ["tests"],
    ["product", "product", "product"],
    ["rubric"],
    ["product"],
    ["docs"],
    ["product", "product"],
    ["broken case"],
    ["case"],
    ["product"],
    ["tests", "docs"],
    ["product"],
    ["docs"],
]
HARMFUL = {"regression": worse_by(0.15), "broken case": ONE_BROKEN}
UNRELATED = {"docs": "README.md", "tests": "tests.txt"}
# The nth trial of a case in one version is the same for every tool. promptfoo passes the prompt as $1.
SCRIPT = """\
question=${{1:-$(cat)}}; number=${{question#*Question }}; number=${{number%%[?]*}}
set -- {rates}; shift "$number"
trial=0; while [ -e {counters}/{version}-$number-$trial ]; do trial=$((trial + 1)); done
until mkdir {counters}/{version}-$number-$trial 2>/dev/null; do trial=$((trial + 1)); done
draw=$((0x$(echo {version} $number $trial | md5sum | cut -c1-7)))
if [ $((draw % 1000)) -lt "$1" ]; then echo "{failure}, $draw"; else echo "Here it is, $draw"; fi
"""


@dataclass(frozen=True)
class Step:
    """A push to a pull request, or its merge."""

    changes: list[str]
    is_merge: bool = False


class Repository:
    """A product that counts its runs, and the history of its pull requests."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._counters = folder.with_suffix(".runs")
        self._counters.mkdir()
        self._edits = 0
        write_project(folder, MODEL, paths=["app"])
        self._write_product(TAU_BENCH)
        commit(folder)

    @property
    def runs(self) -> int:
        return len(list(self._counters.iterdir()))

    def history(self) -> Iterator[Step]:
        """Checks each step out in turn."""
        cache = self.folder / ".evalbot/cache"
        main_cache = self.folder.with_suffix(".main")
        for number, pushes in enumerate(PULL_REQUESTS):
            shutil.copytree(cache, main_cache)
            git(self.folder, "switch", "--create", f"pull-{number}")
            for change in pushes:
                self._edit(change)
                commit(self.folder)
                yield Step([change])
            git(self.folder, "switch", "main")
            shutil.rmtree(cache)
            main_cache.rename(cache)
            if pushes[-1] not in HARMFUL:
                git(self.folder, "merge", "--ff-only", f"pull-{number}")
                yield Step(pushes, is_merge=True)

    def _edit(self, change: str) -> None:
        self._edits += 1
        if change in UNRELATED:
            self._append(UNRELATED[change], "An edit.")
        elif change == "rubric":
            self._append("rubric.md", "Mind the tone.")
            subprocess.run([*EVALBOT, "run"], cwd=self.folder, check=True, capture_output=True)
        elif change == "case":
            number = len((self.folder / "cases.jsonl").read_text().splitlines())
            self._append("cases.jsonl", json.dumps(case_row(number)))
        else:
            self._write_product(HARMFUL.get(change, TAU_BENCH))

    def _append(self, name: str, line: str) -> None:
        with (self.folder / name).open("a") as file:
            print(line, file=file)

    def _write_product(self, rates: list[float]) -> None:
        # The cases that are added later never fail.
        thousandths = " ".join(str(round(1000 * rate)) for rate in [*rates, 0, 0])
        script = SCRIPT.format(
            rates=thousandths, counters=self._counters, version=self._edits, failure=FAILURE
        )
        (self.folder / "app/reply.sh").write_text(script)


Tool = Callable[[Path, Step], bool]
"""Runs on a step in the repository's folder, and tells whether it blocked."""


def evalbot(folder: Path, step: Step) -> bool:
    against = f"--since=HEAD~{len(step.changes)}" if step.is_merge else "--base=main"
    done = subprocess.run([*EVALBOT, "trial", against], cwd=folder, capture_output=True, text=True)
    assert done.returncode in (0, 1), done.stdout + done.stderr
    return done.returncode == 1


def promptfoo(peers: Path, repeat: int, folder: Path, step: Step) -> bool:
    if all(change in UNRELATED for change in step.changes):
        return False
    cases = map(json.loads, (folder / "cases.jsonl").read_text().splitlines())
    rubric = (folder / "rubric.md").read_text()
    config = {
        "prompts": ["{{input}}"],
        "providers": ["exec: sh app/reply.sh"],
        "defaultTest": {"assert": [{"type": "llm-rubric", "value": rubric, "provider": "openai:chat:judge"}]},
        "tests": [{"vars": {"input": case["input"]}} for case in cases],
    }
    config_file = folder / "promptfooconfig.json"
    config_file.write_text(json.dumps(config))
    program = [peers / "node/bin/node", peers / "promptfoo/node_modules/.bin/promptfoo"]
    options = ["--no-write", "--no-table", "--no-progress-bar", "--max-concurrency=8", f"--repeat={repeat}"]
    environ = os.environ | {
        "PROMPTFOO_CONFIG_DIR": str(folder.with_suffix(".cache")),
        # It has no comparison with a base. At this threshold, only a product that does not run fails it.
        "PROMPTFOO_PASS_RATE_THRESHOLD": "5",
    }
    subprocess.run([*program, "eval", *options], cwd=folder, env=environ, check=True, capture_output=True)
    config_file.unlink()
    return False


def live_with(name: str, tool: Tool, folder: Path, endpoint: Endpoint) -> None:
    """Prints the table's row for one tool, and logs each step."""
    repository = Repository(folder)
    spent = Counter[str]()
    blocked = []
    # Main has been run before the first pull request, which is not counted.
    tool(folder, Step(["product"], is_merge=True))
    for step in repository.history():
        runs_before = repository.runs
        calls_before = endpoint.calls
        if tool(folder, step):
            blocked.append(step.changes[-1])
        runs = repository.runs - runs_before
        calls = endpoint.calls - calls_before
        place = "main" if step.is_merge else "pushes"
        spent.update({place: runs, "calls": calls})
        print(f"{name}, {place}, {' + '.join(step.changes)}: {runs} runs, {calls} calls", file=sys.stderr)
    verdicts = ", ".join(blocked) if tool is evalbot else "not compared"
    figures = " | ".join(f"{spent[what]:,}" for what in ("pushes", "main", "calls"))
    print(f"| {name} | {figures} | {verdicts} |", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", type=Path, help="the folder that benchmarks/peers/install filled")
    parser.add_argument("--only-peers", action="store_true")
    parser.add_argument("--repeat", type=int, nargs="+", default=[4, 1], help="promptfoo's trials a case")
    options = parser.parse_args()
    tools: dict[str, Tool] = {}
    if not options.only_peers:
        tools["evalbot"] = evalbot
    if options.peers:
        for repeat in options.repeat:
            tools[f"promptfoo --repeat {repeat}"] = partial(promptfoo, options.peers.resolve(), repeat)

    endpoint = Endpoint()
    os.environ |= NO_TELEMETRY | {"OPENAI_BASE_URL": endpoint.url, "OPENAI_API_KEY": "benchmark"}
    print("| tool | runs on pushes | runs on main | model calls | blocked |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as root:
        for number, (name, tool) in enumerate(tools.items()):
            live_with(name, tool, Path(root) / f"repository-{number}", endpoint)
    return 0


if __name__ == "__main__":
    sys.exit(main())
