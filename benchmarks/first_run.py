"""Where the time of a first `run` goes, beside the floor that the endpoint's latency sets."""

import math
import os
import shutil
import sys
import tempfile
from pathlib import Path
from statistics import median
from time import perf_counter

from endpoint import Endpoint
from measuring import EVALBOT, measure, write_traces
from speed import CONCURRENCY, CONFIG, LATENCY, RUBRIC

TRACES = 1000
ROUNDS = 5
FLOOR = math.ceil(TRACES / int(CONCURRENCY)) * LATENCY
# As in a run, the garbage collector is kept out of the import.
TIME_THE_SDK = """
import gc, time, pydantic
gc.disable()
start = time.perf_counter()
import openai
print(time.perf_counter() - start)
"""


def one_round(folder: Path, endpoint: Endpoint) -> dict[str, float]:
    """The seconds of each phase, as the endpoint sees them."""
    sdk = float(measure([sys.executable, "-c", TIME_THE_SDK], folder).output)
    shutil.rmtree(folder / ".evalbot", ignore_errors=True)
    endpoint.arrivals.clear()
    start = perf_counter()
    whole = measure([*EVALBOT, "run", "--concurrency", CONCURRENCY, "--format=json"], folder).seconds
    first_call = endpoint.arrivals[0] - start
    last_answer = endpoint.arrivals[-1] + LATENCY - start
    return {
        "starting Python, loading evalbot and reading the files": first_call - sdk,
        "importing the openai SDK": sdk,
        "the endpoint's latency": FLOOR,
        "sending calls and reading answers, where that delays the next call": last_answer
        - first_call
        - FLOOR,
        "the record, the prices and the report": whole - last_answer,
        "all": whole,
    }


def main() -> None:
    endpoint = Endpoint()
    endpoint.latency = LATENCY
    os.environ |= {"OPENAI_BASE_URL": endpoint.url, "OPENAI_API_KEY": "benchmark"}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_traces(folder / "traces.jsonl", TRACES)
        (folder / "rubric.md").write_text(RUBRIC)
        (folder / "evalbot.yml").write_text(CONFIG)
        rounds = [one_round(folder, endpoint) for _ in range(ROUNDS)]
    medians = {phase: median(each[phase] for each in rounds) for phase in rounds[0]}
    print("| phase | median |\n|---|---|")
    for phase, seconds in medians.items():
        print(f"| {phase} | {seconds:.2f} s |")
    print(f"\nThat is {medians['all'] / FLOOR:.2f}× the floor.")


if __name__ == "__main__":
    main()
