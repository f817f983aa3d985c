"""Sends the input of every known failure through today's app, and prints the traces for `--traces`."""

import json
from pathlib import Path

from app import answer

GOLDEN = Path(__file__).parent / "golden" / "support.jsonl"

for line in GOLDEN.read_text(encoding="utf-8").splitlines():
    known = json.loads(line)
    if "fail" in known["labels"].values():
        trace = {"id": f"replay-{known['id']}", "input": known["input"], "output": answer(known["input"])}
        print(json.dumps(trace))
