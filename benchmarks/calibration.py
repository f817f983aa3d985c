"""Whole-process time of `evalbot calibrate` on 10,000 and 100,000 pairs. Exits 1 past 12 times as long."""

import json
import sys
import tempfile
from pathlib import Path
from random import Random
from statistics import median

from measuring import EVALBOT, measure

SIZES = (10_000, 100_000)
MOST_GROWTH = 12
REPEATS = 3
DOCUMENTS_A_QUERY = 50
SOURCES = {
    "qrels and a run": "--reference a.qrels --judge judge.qrels --run system.run",
    "table, three raters": "ratings.csv --reference a,b,c --judge judge --fail 0-1",
}


def write_ratings(folder: Path, size: int) -> None:
    random = Random(0)
    files = {"a.qrels": [], "judge.qrels": [], "system.run": [], "ratings.csv": ["id,a,b,c,judge"]}
    for number in range(size):
        query, rank = divmod(number, DOCUMENTS_A_QUERY)
        truth = random.randrange(4)
        a, b, c, judge = (truth if random.random() < 0.7 else random.randrange(4) for _ in range(4))
        files["a.qrels"].append(f"q{query} 0 d{number} {a}")
        files["judge.qrels"].append(f"q{query} 0 d{number} {judge}")
        files["system.run"].append(f"q{query} Q0 d{number} {rank} {truth + random.gauss(0, 2):.4f} system")
        files["ratings.csv"].append(f"d{number},{a},{b},{c},{judge}")
    for name, lines in files.items():
        (folder / name).write_text("\n".join(lines))


def seconds(folder: Path, arguments: str, size: int) -> float:
    cost = measure([*EVALBOT, "calibrate", *arguments.split(), "--scale=0-3", "--format=json"], folder)
    assert json.loads(cost.output)["judges"][0]["pairs"]["n"] == size
    return cost.seconds


def main() -> int:
    times = {source: [] for source in SOURCES}
    with tempfile.TemporaryDirectory() as name:
        for size in SIZES:
            write_ratings(Path(name), size)
            for source, arguments in SOURCES.items():
                times[source].append(median(seconds(Path(name), arguments, size) for _ in range(REPEATS)))
    print(f"| source | {SIZES[0]:,} pairs | {SIZES[1]:,} pairs | growth |\n|---|---|---|---|")
    for source, (small, large) in times.items():
        print(f"| {source} | {small:.2f} s | {large:.2f} s | {large / small:.1f}× |")
    return int(any(large > MOST_GROWTH * small for small, large in times.values()))


if __name__ == "__main__":
    sys.exit(main())
