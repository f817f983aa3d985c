"""Time and peak memory of `evalbot monitor` sampling 1,000 traces of 1 KB. Exits 1 past 200 MB."""

import json
import sys
import tempfile
from pathlib import Path

from measuring import EVALBOT, FAILURE, measure, write_traces

SIZES = (10_000, 1_000_000)
SAMPLE = 1000
MOST_MEGABYTES = 200
CONFIG = {"judges": {"apology": {"severity": "HARMLESS", "rule": {"must_not_match": FAILURE}}}}


def main() -> int:
    print("| traces | file | time | peak memory |\n|---|---|---|---|")
    peaks = []
    with tempfile.TemporaryDirectory() as name:
        traces = Path(name) / "traces.jsonl"
        (Path(name) / "evalbot.yml").write_text(json.dumps(CONFIG))
        for size in SIZES:
            write_traces(traces, size)
            cost = measure([*EVALBOT, "monitor", traces, f"--sample={SAMPLE}", "--format=json"], Path(name))
            report = json.loads(cost.output)
            assert (report["sample"]["traces"], report["judges"][0]["sampled"]) == (size, SAMPLE)
            peaks.append(cost.megabytes)
            on_disk = traces.stat().st_size / 1e6
            print(f"| {size:,} | {on_disk:,.0f} MB | {cost.seconds:.1f} s | {cost.megabytes:.0f} MB |")
    return int(max(peaks) >= MOST_MEGABYTES)


if __name__ == "__main__":
    sys.exit(main())
