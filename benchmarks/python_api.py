"""The Python API's processor time on small and large inputs, and what single calls cost at the provider."""

import asyncio
import json
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from time import process_time

import pandas
from cost import GPT, write_work
from endpoint import Endpoint
from measuring import write_traces

import evalbot

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from tests.standins.model import Model

SIZES = (20, 20_000)
CALLS = 200
CONFIG = """\
judges:
  rule: {severity: RISKY, golden: traces.jsonl, rule: {must_not_match: sorry}}
  llm: {severity: RISKY, golden: traces.jsonl, prompt: rubric.md, model: judge}
"""


def timed(name: str, work: Callable[[], object], times: int = 1) -> None:
    start = process_time()
    work()
    print(f"| {name} | {(process_time() - start) / times * 1000:,.2f} ms |", flush=True)


def new_traces(name: str, count: int = CALLS) -> list[dict]:
    return [{"input": f"{name} {number}", "output": "Your seat is booked. " * 40} for number in range(count)]


async def at_once(judge: evalbot.Judge, traces: list[dict]) -> None:
    await asyncio.gather(*map(judge.judge_async, traces))


def time_rules(folder: Path, size: int) -> None:
    write_traces(folder / "traces.jsonl", size)
    config = folder / "evalbot.yml"
    timed(f"`check`, {size:,} golden traces", lambda: evalbot.check(config, judges=["rule"]))
    timed(f"`load_judge`, {size:,} golden traces", lambda: evalbot.load_judge("rule", config))
    judge = evalbot.load_judge("rule", config)
    traces = new_traces("rule", size)
    timed(f"a rule's `judge`, each of {size:,}", lambda: list(map(judge.judge, traces)), size)
    frame = pandas.DataFrame(traces)
    timed(f"a rule's `judge_frame`, each of {size:,} rows", lambda: judge.judge_frame(frame), size)


def time_models(folder: Path) -> None:
    """The endpoint answers at once, from a thread of this process."""
    endpoint = Endpoint()
    os.environ |= {"OPENAI_BASE_URL": endpoint.url, "OPENAI_API_KEY": "benchmark"}
    judge = evalbot.load_judge("llm", folder / "evalbot.yml", require_aligned=False)
    [first] = new_traces("first", 1)
    timed("an LLM's first `judge`", lambda: judge.judge(first))
    ways = {
        "`judge`": lambda: list(map(judge.judge, new_traces("in turn"))),
        "`judge`, cached": lambda: list(map(judge.judge, new_traces("in turn"))),
        "`judge_async`": lambda: asyncio.run(at_once(judge, new_traces("at once"))),
        "`judge_frame`": lambda: judge.judge_frame(pandas.DataFrame(new_traces("frame"))),
    }
    for name, work in ways.items():
        before = endpoint.connections
        timed(f"an LLM's {name}, each of {CALLS}", work, CALLS)
        print(f"| connections that it opened | {endpoint.connections - before} |")


def count_cache_writes(folder: Path) -> None:
    write_work(folder, GPT)
    traces = list(map(json.loads, (folder / "traces.jsonl").read_text().splitlines()))
    with Model() as model:
        model.delay = 0.2
        os.environ |= model.env
        judge = evalbot.load_judge("apology", folder / "evalbot.yml", require_aligned=False)
        asyncio.run(at_once(judge, traces[:32]))
    print(f"| times that 32 `judge_async` at once pay to cache a long rubric | {model.bill.writes} |")


def main() -> None:
    print("| work | figure |\n|---|---|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "evalbot.yml").write_text(CONFIG)
        (folder / "rubric.md").write_text("Fail the reply if the assistant apologises.")
        for size in SIZES:
            time_rules(folder, size)
        time_models(folder)
        count_cache_writes(folder)


if __name__ == "__main__":
    main()
