"""`check` with 50 recorded LLM judges on 20,000 traces, against one judge on the same file."""

import json
import sys
import tempfile
from pathlib import Path
from statistics import median

from measuring import EVALBOT, measure, write_traces

from evalbot.core.verdicts import Verdict
from evalbot.pipeline import measurement
from evalbot.pipeline.project import Project

JUDGES, TRACES, ROUNDS = 50, 20_000, 3
MOST_TIMES, MOST_MEGABYTES = 12, 500
WHY = "The reply was read against the rubric, and this sentence is as long as a model's brief reasoning."


def set_up(folder: Path, own_labels: bool) -> None:
    """The first judge's record is written as `run` would write it, and the others' are copies of it."""
    write_traces(file := folder / "traces.jsonl", TRACES)
    names = [f"j{n}" for n in range(JUDGES)]
    if own_labels:
        rows = (json.loads(line) for line in file.read_text().splitlines())
        rows = (row | {"labels": dict.fromkeys(names, row.pop("label"))} for row in map(dict, rows))
        file.write_text(
            "".join(json.dumps({k: v for k, v in row.items() if k != "label"}) + "\n" for row in rows)
        )
    judges = {}
    for name in names:
        (folder / f"{name}.md").write_text(f"Fail a reply that apologises, as {name} sees it.")
        label = f"labels.{name}" if own_labels else "label"
        judges[name] = {"severity": "RISKY", "golden": file.name, "prompt": f"{name}.md", "label": label}
    (folder / "evalbot.yml").write_text(json.dumps({"model": "judge", "judges": judges}))
    project = Project.open(folder / "evalbot.yml")
    [recorded] = measurement.measure(project, "j0").records
    recorded.updated(
        {id: Verdict(t.label, f"{WHY} {id}", "judge") for id, t in recorded.counted.items()}
    ).save()
    first = (folder / recorded.path).read_text()
    for name in names[1:]:
        rubrics = (project.judge(judge).definition()["rubric"] for judge in ("j0", name))
        (folder / recorded.path).with_stem(name).write_text(first.replace(*rubrics))


def main() -> int:
    print(
        f"| `check` on {TRACES:,} traces | 1 judge | {JUDGES} judges | ratio | peak |\n|---|---|---|---|---|"
    )
    missed = False
    for what, own_labels in (("one label for all", False), ("a label for each judge", True)):
        with tempfile.TemporaryDirectory() as name:
            # In a process of its own, since a child's peak memory starts from its parent's.
            measure([sys.executable, Path(__file__).resolve(), name, str(int(own_labels))], Path(name))
            check = [*EVALBOT, "check", "--format", "json"]
            one = [measure([*check, "--judge", "j0"], Path(name)) for _ in range(ROUNDS)]
            every = [measure(check, Path(name)) for _ in range(ROUNDS)]
        assert [judge["counted"] for judge in json.loads(every[0].output)["judges"]] == [TRACES] * JUDGES
        alone, together = (median(cost.seconds for cost in costs) for costs in (one, every))
        peak = max(cost.megabytes for cost in every)
        print(f"| {what} | {alone:.2f} s | {together:.1f} s | {together / alone:.1f}× | {peak:.0f} MB |")
        missed |= together > MOST_TIMES * alone or peak > MOST_MEGABYTES
    return int(missed)


if __name__ == "__main__":
    sys.exit(set_up(Path(sys.argv[1]), sys.argv[2] == "1") if sys.argv[1:] else main())
