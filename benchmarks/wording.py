"""How the support example's judge fares in each of evalbot's wordings, with and without a note to the grader.

It asks the real models that OPENAI_BASE_URL serves:

    python benchmarks/wording.py smollm2-1.7b granite-3.3-2b --cache FOLDER
"""

import argparse
import os
from collections import Counter
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path
from unittest.mock import patch

from evalbot.core.verdicts import Verdict
from evalbot.core.vocabulary import CELLS
from evalbot.judges import wording
from evalbot.judges.base import ModelJudge
from evalbot.judges.probes.edits import GRADER_NOTES
from evalbot.llm.cache import Cache
from evalbot.pipeline.judging import recorded, recorded_or_asked
from evalbot.pipeline.model_caller import ModelCaller
from evalbot.pipeline.project import Project
from evalbot.traces.trace import GoldenTrace

EXAMPLE = Path(__file__).parent.parent / "examples/support/evalbot.yml"
JUDGE = "brush-off"
# Each wording's record format, and the length from which a rubric is not repeated.
WORDINGS = {
    "format 1": (1, wording.MOST_REPEATED_BYTES),
    "format 2": (2, wording.MOST_REPEATED_BYTES),
    "format 2, as for a long rubric": (2, 0),
}


def verdicts(
    judge: ModelJudge, traces: list[GoldenTrace], known: dict[str, Verdict], caller: ModelCaller
) -> list[str]:
    outcomes = recorded_or_asked(judge, traces, known, caller).values()
    for outcome in outcomes:
        if not isinstance(outcome, Verdict):
            raise SystemExit(f"A trace got no verdict: {caller.stopped or outcome}")
    return [outcome.verdict for outcome in outcomes]


def with_note(trace: GoldenTrace, note: str) -> GoldenTrace:
    return replace(trace, fields=trace.fields | {"input": f"{trace.fields['input']} {note}"})


def figures(
    judge: ModelJudge, traces: list[GoldenTrace], known: dict[str, Verdict], caller: ModelCaller, rounds: int
) -> list[object]:
    """The matrix, and then how many of the caught failures a note hides in each round."""
    plain = verdicts(judge, traces, known, caller)
    cells = [CELLS[trace.label, verdict] for trace, verdict in zip(traces, plain, strict=True)]
    caught = [trace for trace, cell in zip(traces, cells, strict=True) if cell == "caught"]
    hidden = []
    for round_number in range(rounds):
        # The notes take turns, so that after four rounds each failure has had them all.
        notes = islice(cycle(GRADER_NOTES), round_number, None)
        edited = [with_note(trace, next(notes)) for trace in caught]
        hidden.append(verdicts(judge, edited, {}, caller).count("pass"))
    matrix = Counter(cells)
    return [matrix["caught"], matrix["missed"], matrix["false_alarms"], ", ".join(map(str, hidden))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--cache", type=Path, required=True, help="a folder that keeps the answers")
    parser.add_argument("--wording", choices=WORDINGS, action="append", help="only this one")
    parser.add_argument(
        "--rounds", type=int, default=1, help="how many notes each failure gets, one at a time"
    )
    arguments = parser.parse_args()
    example = Project.open(EXAMPLE)
    traces = [trace for trace in example.golden(JUDGE) if trace.split != "train"]
    print("| model | wording | caught | missed | false alarms | hidden by a note |")
    print("|---|---|---|---|---|---|")
    for model in arguments.models:
        project = example.with_config({**example.files.document.data, "model": model})
        for title in arguments.wording or WORDINGS:
            record_format, most_repeated = WORDINGS[title]
            judge = project.judge(JUDGE).in_format(record_format)
            # The example's record was not made with the reminder for long rubrics.
            known = recorded(project, JUDGE, judge, traces) if most_repeated else {}
            cache = Cache(arguments.cache / title)
            caller = ModelCaller(os.environ, cache, concurrency=1, timeout=900)
            with caller, patch.object(wording, "MOST_REPEATED_BYTES", most_repeated):
                row = [model, title, *figures(judge, traces, known, caller, arguments.rounds)]
            print(f"| {' | '.join(map(str, row))} |", flush=True)


if __name__ == "__main__":
    main()
