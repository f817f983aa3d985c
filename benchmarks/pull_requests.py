"""The product runs and model calls that twenty ordinary pull requests cost, with evalbot and with promptfoo.

Both really run: the same shell script as the product, 50 cases at tau-bench's rates, and one LLM judge on a
loopback endpoint. Each runs on every push, and on main after a merge, and keeps its cache throughout.
promptfoo is skipped where a push touches neither the product, the cases nor the rubric, as a `paths` filter
in its workflow would have it. Run it in a network namespace with only loopback.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from endpoint import Endpoint
from measuring import EVALBOT, FAILURE
from regression import TAU_BENCH
from speed import NO_TELEMETRY

from trial import MODEL, ONE_BROKEN, commit, worse_by, write_project

# Each is a list of pushes. A regression and a broken case are closed, and the others are merged.
PULL_REQUESTS = [
    *[["docs"], ["product"], ["tests"], ["product", "docs"], ["case"], ["docs", "docs"], ["product"]],
    *[["regression"], ["tests"], ["product", "product", "product"], ["rubric"], ["product"], ["docs"]],
    *[
        ["product", "product"],
        ["broken case"],
        ["case"],
        ["product"],
        ["tests", "docs"],
        ["product"],
        ["docs"],
    ],
]
HARMFUL = {"regression": worse_by(0.15), "broken case": ONE_BROKEN}
UNRELATED = {"docs": "README.md", "tests": "tests.txt"}
# The nth trial of a case in one version is the same for every tool. promptfoo passes the prompt as $1.
SCRIPT = """\
question=${{1:-$(cat)}}; number=${{question#*Question }}; number=${{number%%[?]*}}
set -- {rates}; shift "$number"
trial=0; until mkdir {counters}/{version}-$number-$trial 2>/dev/null; do trial=$((trial + 1)); done
draw=$((0x$(echo {version} $number $trial | md5sum | cut -c1-7)))
if [ $((draw % 1000)) -lt "$1" ]; then echo "{failure}, $draw"; else echo "Here it is, $draw"; fi
"""


@dataclass(frozen=True)
class Step:
    """A push to a pull request, or its merge."""

    kinds: list[str]
    is_merge: bool = False


class Repository:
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
        for number, pushes in enumerate(PULL_REQUESTS):
            self.git("switch", "--create", f"pull-{number}")
            for kind in pushes:
                self._edit(kind)
                commit(self.folder)
                yield Step([kind])
            self.git("switch", "main")
            if pushes[-1] not in HARMFUL:
                self.git("merge", "--ff-only", f"pull-{number}")
                yield Step(pushes, is_merge=True)

    def git(self, *arguments: str) -> None:
        subprocess.run(["git", *arguments], cwd=self.folder, check=True, capture_output=True)

    def _edit(self, kind: str) -> None:
        self._edits += 1
        if kind in UNRELATED:
            self._append(UNRELATED[kind], "An edit.")
        elif kind == "rubric":
            self._append("rubric.md", "Mind the tone.")
            subprocess.run([*EVALBOT, "run"], cwd=self.folder, check=True, capture_output=True)
        elif kind == "case":
            number = len((self.folder / "cases.jsonl").read_text().splitlines())
            self._append("cases.jsonl", json.dumps({"id": f"case-{number}", "input": f"Question {number}?"}))
        else:
            self._write_product(HARMFUL.get(kind, TAU_BENCH))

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


Tool = Callable[[Repository, Step], bool]
"""Runs on a step, and tells whether it blocked."""


def evalbot(repository: Repository, step: Step) -> bool:
    against = f"--since=HEAD~{len(step.kinds)}" if step.is_merge else "--base=main"
    done = subprocess.run([*EVALBOT, "trial", against], cwd=repository.folder, capture_output=True, text=True)
    assert done.returncode in (0, 1), done.stdout + done.stderr
    return done.returncode == 1


def promptfoo(peers: Path, repeat: int) -> Tool:
    def run(repository: Repository, step: Step) -> bool:
        if all(kind in UNRELATED for kind in step.kinds):
            return False
        folder = repository.folder
        cases = map(json.loads, (folder / "cases.jsonl").read_text().splitlines())
        rubric = {
            "type": "llm-rubric",
            "value": (folder / "rubric.md").read_text(),
            "provider": "openai:chat:judge",
        }
        config = {
            "prompts": ["{{input}}"],
            "providers": ["exec: sh app/reply.sh"],
            "defaultTest": {"assert": [rubric]},
            "tests": [{"vars": {"input": case["input"]}} for case in cases],
        }
        (folder / "promptfooconfig.json").write_text(json.dumps(config))
        program = [peers / "node/bin/node", peers / "promptfoo/node_modules/.bin/promptfoo"]
        options = [
            "--no-write",
            "--no-table",
            "--no-progress-bar",
            "--max-concurrency=8",
            f"--repeat={repeat}",
        ]
        # It has no comparison with a base. At this threshold, only a product that does not run fails it.
        environ = {
            "PROMPTFOO_CONFIG_DIR": str(folder.with_suffix(".cache")),
            "PROMPTFOO_PASS_RATE_THRESHOLD": "5",
        }
        subprocess.run(
            [*program, "eval", *options],
            cwd=folder,
            env=os.environ | environ,
            check=True,
            capture_output=True,
        )
        (folder / "promptfooconfig.json").unlink()
        return False

    return run


def live_with(name: str, tool: Tool, folder: Path, endpoint: Endpoint) -> None:
    repository = Repository(folder)
    spent: Counter[str] = Counter()
    blocked = []
    # Main has been run before the first pull request, which is not counted.
    tool(repository, Step(["product"], is_merge=True))
    for step in repository.history():
        runs = repository.runs
        calls = endpoint.calls
        if tool(repository, step):
            blocked.append(step.kinds[-1])
        spent["main" if step.is_merge else "pushes"] += repository.runs - runs
        spent["calls"] += endpoint.calls - calls
    verdicts = ", ".join(blocked) if tool is evalbot else "not compared"
    print(
        f"| {name} | {spent['pushes']:,} | {spent['main']:,} | {spent['calls']:,} | {verdicts} |", flush=True
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", type=Path, help="the folder that benchmarks/peers/install filled")
    parser.add_argument("--only-peers", action="store_true")
    options = parser.parse_args()
    tools: dict[str, Tool] = {} if options.only_peers else {"evalbot": evalbot}
    for repeat in (4, 1) if options.peers else ():
        tools[f"promptfoo --repeat {repeat}"] = promptfoo(options.peers.resolve(), repeat)

    endpoint = Endpoint()
    os.environ |= NO_TELEMETRY | {"OPENAI_BASE_URL": endpoint.url, "OPENAI_API_KEY": "benchmark"}
    print("| tool | runs on pushes | runs on main | model calls | blocked |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as root:
        for number, (name, tool) in enumerate(tools.items()):
            live_with(name, tool, Path(root) / f"repository-{number}", endpoint)
    return 0


if __name__ == "__main__":
    sys.exit(main())
