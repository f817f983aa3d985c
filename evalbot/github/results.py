"""What a job leaves of its result: files in the workspace, outputs, and notes on the golden lines."""

from collections.abc import Iterable
from dataclasses import dataclass

from evalbot.core.disclosure import disclosed
from evalbot.core.vocabulary import CELL_NAMES
from evalbot.gate.cases import worst_first
from evalbot.gate.report import draw_gate
from evalbot.gate.report.headline import headline, obstacles
from evalbot.gate.report.items import why
from evalbot.gate.result.gate import GateResult
from evalbot.gate.result.judge import Case
from evalbot.gate.result.parts import Part, optional
from evalbot.github.events import Pull
from evalbot.github.job import Job
from evalbot.github.runner import SUMMARY_CHARACTERS, Annotation, Runner
from evalbot.report import as_shown

_FOLDER = ".evalbot/results"
# A runner keeps ten annotations of a level. The tenth is for the headline, or for a comment that failed.
_MOST_ANNOTATIONS = 9


class Origin(Part):
    """The pull request and head that a result is for."""

    number: int
    head_sha: str


class SavedResult(GateResult):
    """The result as the Action saves it, with what the relay needs to post it."""

    pull_request: Origin | None = optional()
    bot_installed: bool = False


@dataclass(frozen=True)
class _Mistake:
    judge: str
    case: Case


def publish(job: Job, result: GateResult, pull: Pull | None, *, bot_installed: bool) -> str:
    """Writes the result everywhere but on the pull request. Returns the Markdown for a comment there."""
    # The job's keys are hidden first, since rendering changes a key past recognition.
    result = disclosed(result, result.quote, job.runner.hide_credentials)
    shown = as_shown(result, "markdown", result.quote)
    destination = job.destination(pull, bot_installed)
    saved = SavedResult(**dict(shown), bot_installed=bot_installed)
    if pull:
        saved.pull_request = Origin(number=pull.number, head_sha=pull.head.sha)

    paths = {"result": f"{_FOLDER}/{result.config}.json", "report": f"{_FOLDER}/{result.config}.html"}
    job.workspace.write(f"{_FOLDER}/.gitignore", b"*\n")
    job.workspace.write(paths["result"], f"{draw_gate(saved, destination, 'json')}\n".encode())
    job.workspace.write(paths["report"], draw_gate(shown, destination, "html").encode())

    job.runner.log_report(draw_gate(shown, destination, "text"))
    _annotate(job.runner, shown)
    job.runner.summarize(draw_gate(shown, destination, "markdown", limit=SUMMARY_CHARACTERS))
    job.runner.set_outputs(outputs_for(result) | paths)
    return draw_gate(shown, destination, "markdown")


def outputs_for(result: GateResult) -> dict[str, object]:
    """The step's outputs, but for the paths of its files."""
    gating = [judge for judge in result.judges if judge.gate]
    fatal = result.severity["FATAL"]
    if result.traces:
        fatal += result.traces.severity["FATAL"]
    return {
        "status": result.status,
        "fatal": fatal,
        "missed-failures": sum(judge.matrix.missed for judge in gating),
        "false-alarms": sum(judge.matrix.false_alarms for judge in gating),
        "record-changed": "true" if result.records_written else "false",
    }


def _annotate(runner: Runner, result: GateResult) -> None:
    """Errors for what blocks, and warnings for what this change broke within budget."""
    blocking: list[_Mistake] = []
    newly_wrong: list[_Mistake] = []
    leaks = []
    for judge in result.judges:
        if result.status_of(judge.name) == "blocked":
            blocking += [_Mistake(judge.name, case) for case in judge.disagreements]
            for leak in judge.leaked:
                leaks.append(
                    Annotation(leak.cause, f"{judge.name} was shown {leak.id}", leak.file, leak.line)
                )
        elif judge.base:
            newly_wrong += [_Mistake(judge.name, case) for case in judge.base.broken]

    errors = _annotations(blocking) + leaks
    for error in errors[:_MOST_ANNOTATIONS]:
        runner.annotate("error", error)
    if result.status != "pass":
        lines = [headline(result), *obstacles(result), *(result.not_counted or [])]
        runner.annotate("error", Annotation("\n".join(lines)))
    for warning in _annotations(newly_wrong)[:_MOST_ANNOTATIONS]:
        runner.annotate("warning", warning)


def _annotations(mistakes: Iterable[_Mistake]) -> list[Annotation]:
    """One for each mistake that is not waived, the worst first."""
    annotations = []
    for mistake in sorted(mistakes, key=lambda mistake: worst_first(mistake.case)):
        case = mistake.case
        if case.waiver is not None:
            continue
        verdict = "pass" if case.cell == "missed" else "fail"
        message = f"{mistake.judge} says {verdict} on {case.id}, against its label.\n{why(case)}"
        title = f"{case.severity}: {CELL_NAMES[case.cell]}"
        annotations.append(Annotation(message.strip(), title, case.file, case.line))
    return annotations
