"""What a job leaves of its result: files in the workspace, outputs, and marks on the golden lines."""

from evalbot.core.disclosure import disclosed
from evalbot.core.vocabulary import CELL_NAMES
from evalbot.gate.cases import worst_first
from evalbot.gate.report import render_gate
from evalbot.gate.report.headline import headline, obstacles
from evalbot.gate.report.items import why
from evalbot.gate.result import GateResult
from evalbot.gate.result.judge import Case, JudgeResult
from evalbot.gate.result.parts import Part, optional
from evalbot.github.events import Pull
from evalbot.github.job import Job
from evalbot.github.runner import SUMMARY_CHARACTERS, Runner

_FOLDER = ".evalbot/results"
# A runner keeps ten annotations of a level. The tenth is for the verdict, or for a comment that failed.
_MOST_MARKS = 9


class Origin(Part):
    number: int
    head_sha: str


class SavedResult(GateResult):
    pull_request: Origin | None = optional()


def publish(job: Job, result: GateResult, pull: Pull | None) -> GateResult:
    """Returns what it showed. Secrets go first, since rendering changes a key past recognition."""
    result, destination = disclosed(result, result.quote, job.runner.redact), job.destination(pull)
    origin = Origin(number=pull.number, head_sha=pull.head.sha) if pull else None
    saved = SavedResult(**{**dict(result), "pull_request": origin})
    paths = {"result": f"{_FOLDER}/{result.config}.json", "report": f"{_FOLDER}/{result.config}.html"}
    job.workspace.write(f"{_FOLDER}/.gitignore", b"*\n")
    job.workspace.write(paths["result"], f"{render_gate(saved, destination, 'json')}\n".encode())
    job.workspace.write(paths["report"], render_gate(result, destination, "html").encode())
    job.runner.log(render_gate(result, destination, "text"))
    _annotate(job.runner, result)
    job.runner.summarize(render_gate(result, destination, "markdown", limit=SUMMARY_CHARACTERS))
    job.runner.set_outputs(outputs_for(result) | paths)
    return result


def outputs_for(result: GateResult) -> dict[str, object]:
    gating = [judge for judge in result.judges if judge.gate]
    return {
        "status": result.status,
        "fatal": result.severity["FATAL"] + (result.traces.severity["FATAL"] if result.traces else 0),
        "missed-failures": sum(judge.matrix.missed for judge in gating),
        "false-alarms": sum(judge.matrix.false_alarms for judge in gating),
        "record-changed": "true" if result.records_written else "false",
    }


def _annotate(runner: Runner, result: GateResult) -> None:
    """Errors for what blocks, and warnings for what this change broke within budget."""
    blocked = [judge for judge in result.judges if result.status_of(judge.name) == "blocked"]
    others = [judge for judge in result.judges if result.status_of(judge.name) != "blocked"]
    errors = _marks([(judge, case) for judge in blocked for case in judge.disagreements])
    errors += [(k.cause, f"{j.name} was shown {k.id}", k.file, k.line) for j in blocked for k in j.leaked]
    for mark in errors[:_MOST_MARKS]:
        runner.annotate("error", *mark)
    if result.status != "pass":
        runner.annotate("error", "\n".join([headline(result), *obstacles(result)]))
    for mark in _marks([(j, shift) for j in others if j.base for shift in j.base.broken])[:_MOST_MARKS]:
        runner.annotate("warning", *mark)


def _marks(mistakes: list[tuple[JudgeResult, Case]]) -> list[tuple[str, str, str | None, int | None]]:
    marks = []
    for judge, case in sorted(mistakes, key=lambda pair: worst_first(pair[1])):
        if case.waiver is None:
            verdict = "pass" if case.cell == "missed" else "fail"
            message = f"{judge.name} says {verdict} on {case.id}, against its label.\n{why(case)}"
            marks.append((message.strip(), f"{case.severity}: {CELL_NAMES[case.cell]}", case.file, case.line))
    return marks
