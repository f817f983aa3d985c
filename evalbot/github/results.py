"""What a job leaves of its result: files in the workspace, outputs, and marks on the golden lines."""

from evalbot.core.vocabulary import CELL_NAMES
from evalbot.gate.cases import worst_first
from evalbot.gate.report import render_gate
from evalbot.gate.report.headline import headline, obstacles
from evalbot.gate.report.items import checks_of
from evalbot.gate.result import GateResult
from evalbot.gate.result.judge import Case, JudgeResult
from evalbot.gate.result.parts import Part, optional
from evalbot.github.events import Pull
from evalbot.github.job import Job
from evalbot.github.runner import Annotation, Level
from evalbot.report.destination import Destination

_FOLDER = ".evalbot/results"
# A runner drops a step's further annotations of a level.
_MOST_OF_A_LEVEL = 10


class Origin(Part):
    number: int
    head_sha: str


class SavedResult(GateResult):
    pull_request: Origin | None = optional()


def save_result(job: Job, result: GateResult, destination: Destination, pull: Pull | None) -> dict[str, str]:
    """Returns the paths, by the names of their outputs."""
    origin = Origin(number=pull.number, head_sha=pull.head.sha) if pull else None
    saved = SavedResult(**{**dict(result), "pull_request": origin})
    paths = {"result": f"{_FOLDER}/{result.config}.json", "report": f"{_FOLDER}/{result.config}.html"}
    job.workspace.write(f"{_FOLDER}/.gitignore", b"*\n")
    job.workspace.write(paths["result"], f"{render_gate(saved, destination, 'json')}\n".encode())
    job.workspace.write(paths["report"], render_gate(result, destination, "html").encode())
    return paths


def outputs_for(result: GateResult) -> dict[str, object]:
    gating = [judge for judge in result.judges if judge.gate]
    return {
        "status": result.status,
        "fatal": result.severity["FATAL"] + (result.traces.severity["FATAL"] if result.traces else 0),
        "missed-failures": sum(judge.matrix.missed for judge in gating),
        "false-alarms": sum(judge.matrix.false_alarms for judge in gating),
        "record-changed": "true" if result.records_written else "false",
    }


def annotations_for(result: GateResult) -> list[Annotation]:
    """Errors for what blocks, and warnings for what this change broke within budget."""
    blocked = [judge for judge in result.judges if judge.verdict_on_merge == "blocked"]
    others = [judge for judge in result.judges if judge.verdict_on_merge != "blocked"]
    errors = _marks("error", [(judge, case) for judge in blocked for case in judge.disagreements])
    errors += [
        Annotation("error", leak.cause, f"{judge.name} was shown {leak.id}", leak.file, leak.line)
        for judge in blocked
        for leak in judge.leaked
    ]
    warnings = _marks("warning", [(j, shift) for j in others if j.base for shift in j.base.broken])
    verdict = Annotation("error", "\n".join([headline(result), *obstacles(result)]))
    # One place of each level is kept free: for the verdict, and for a comment that could not be posted.
    room = _MOST_OF_A_LEVEL - 1
    return [*errors[:room], *([] if result.status == "pass" else [verdict]), *warnings[:room]]


def _marks(level: Level, mistakes: list[tuple[JudgeResult, Case]]) -> list[Annotation]:
    marks = []
    for judge, case in sorted(mistakes, key=lambda pair: worst_first(pair[1])):
        if case.waiver is None:
            verdict = "pass" if case.cell == "missed" else "fail"
            why = case.reasoning or ", ".join(checks_of(case))
            message = f"{judge.name} says {verdict} on {case.id}, against its label.\n{why}"
            title = f"{case.severity}: {CELL_NAMES[case.cell]}"
            marks.append(Annotation(level, message.strip(), title, case.file, case.line))
    return marks
