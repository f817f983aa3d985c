"""How fast `evalbot import` reads, with redaction, and how much memory it takes.

    python benchmarks/importing.py [--traces 100000]

Every tenth trace holds an e-mail address and a card number. Speeds are by CPU time, so a busy machine
changes them little.
"""

import argparse
import json
import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from random import Random
from time import perf_counter

from measuring import EVALBOT, WORDS

Rows = Callable[[int, str, str], list[dict]]


def exchanges(size: int) -> Iterator[tuple[int, str, str]]:
    """A number, a question and a reply, which take 1 KB together. No two texts are the same."""
    random = Random(0)
    texts = [" ".join(random.choices(WORDS, k=100))[:460] for _ in range(1000)]
    for number in range(size):
        private = f" I am user{number}@mail.test, card 4111 1111 1111 1111." * (number % 10 == 0)
        yield number, f"{number} {random.choice(texts)}{private}", f"{random.choice(texts)} {number}"


def plain(number: int, question: str, reply: str) -> list[dict]:
    return [{"id": f"t{number}", "input": question, "output": reply, "label": "pass"}]


def chat(number: int, question: str, reply: str) -> list[dict]:
    return [{"messages": [{"role": "user", "content": question}, {"role": "assistant", "content": reply}]}]


def provider(number: int, question: str, reply: str) -> list[dict]:
    request = {"model": "m", "messages": [{"role": "user", "content": question}]}
    choice = {"index": 0, "message": {"role": "assistant", "content": reply}}
    return [{"request": request, "response": {"id": f"r{number}", "choices": [choice]}}]


def spans(number: int, question: str, reply: str) -> list[dict]:
    trace_id = f"{Random(number).getrandbits(128):032x}"

    def span(name: str, parent: str, kind: str) -> dict:
        attributes = {"openinference.span.kind": kind, "input.value": question, "output.value": reply}
        ids = {"trace_id": trace_id, "span_id": name, "parent_span_id": parent}
        return ids | {"name": name, "start_time": len(name), "attributes": attributes}

    return [span("run", "", "CHAIN"), span("model", "run", "LLM")]


def events(number: int, question: str, reply: str) -> list[dict]:
    return [
        {"type": role, "sessionId": f"s{number // 20}", "uuid": f"{role}{number}", "parentUuid": None}
        | {"message": {"role": role, "content": [{"type": "text", "text": text}]}}
        for role, text in (("user", question), ("assistant", reply))
    ]


def write(path: Path, rows: Rows, size: int) -> Path:
    with path.open("w") as file:
        for exchange in exchanges(size):
            file.writelines(f"{json.dumps(row)}\n" for row in rows(*exchange))
    return path


def report(title: str, source: Path, output: str, exit_code: int = 0) -> None:
    start = perf_counter()
    command = [*EVALBOT, "import", source.name, "--output", output]
    process = subprocess.Popen(command, cwd=source.parent, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != exit_code:
        raise SystemExit(f"{title}: exit {process.returncode}")
    cpu = usage.ru_utime + usage.ru_stime
    size = source.stat().st_size / 1e6
    speed = f"{size / cpu:.1f}" if exit_code == 0 and size > 1 else ""
    cells = [title, f"{size:.1f}", f"{perf_counter() - start:.1f}", f"{cpu:.1f}", speed]
    print(f"| {' | '.join(cells)} | {usage.ru_maxrss / 1024:.0f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--traces", type=int, default=100_000)
    size = parser.parse_args().traces
    print("| input | MB | seconds | CPU seconds | MB a second | peak MB |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        report("100 plain rows", write(folder / "small.jsonl", plain, 100), "small-out.jsonl")
        large = write(folder / "large.jsonl", plain, size)
        report(f"{size:,} plain rows", large, "out.jsonl")
        report("the same again, which adds nothing", large, "out.jsonl")
        for title, rows in {
            "chats": chat,
            "requests": provider,
            "traces of spans": spans,
            "turns in logs": events,
        }.items():
            source = write(folder / "source.jsonl", rows, size)
            report(f"{size:,} {title}", source, f"{rows.__name__}.jsonl")
        report("300,000 plain rows, refused", write(large, plain, 300_000), "refused.jsonl", exit_code=2)


if __name__ == "__main__":
    main()
