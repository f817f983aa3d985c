"""What the benchmarks share: traces of 1 KB, and the cost of a whole process."""

import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from random import Random
from time import perf_counter

EVALBOT = [sys.executable, "-m", "evalbot"]
FAILURE = "sorry"
WORDS = ("order", "refund", "flight", "booking", "please", "thanks", "today", "account", "change", "seat")


@dataclass
class Cost:
    seconds: float
    megabytes: float
    output: str


def write_traces(path: Path, size: int) -> None:
    """All are different, and every tenth is a failure."""
    random = Random(0)
    texts = [" ".join(random.choices(WORDS, k=100))[:480] for _ in range(1000)]
    with path.open("w") as file:
        for number in range(size):
            ending, label = (FAILURE, "fail") if number % 10 == 0 else ("there", "pass")
            question, reply = f"{number} {random.choice(texts)}", f"{random.choice(texts)} {ending}"
            trace = {"id": f"t{number}", "input": question, "output": reply, "label": label}
            print(json.dumps(trace), file=file)


def measure(command: list, folder: Path) -> Cost:
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as log:
        start = perf_counter()
        process = subprocess.Popen(command, cwd=folder, stdin=subprocess.DEVNULL, stdout=output, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        if process.returncode:
            log.seek(0)
            sys.exit(f"{command} exited {process.returncode}:\n{output.read()[-2000:]}{log.read()[-2000:]}")
        # macOS counts bytes, and Linux kilobytes.
        megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
        return Cost(seconds, megabytes, output.read())
