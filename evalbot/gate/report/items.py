"""What the sections of a report share: its reader, and the traces of a result as items of its lists."""

import shlex
from collections.abc import Sequence

from evalbot.core.vocabulary import CELL_NAMES
from evalbot.gate.result import GateResult
from evalbot.gate.result.judge import Case, Shift
from evalbot.gate.result.parts import Problem, Quoted
from evalbot.report.blocks import Item
from evalbot.report.destination import Destination


class Reader:
    """What someone who reads this result there can do."""

    def __init__(self, result: GateResult, destination: Destination) -> None:
        self.destination, config = destination, destination.config or result.config
        self.run = "evalbot run" if config == "evalbot.yml" else f"evalbot run --config {shlex.quote(config)}"
        # A run on a branch has no base, and no pull request to comment on.
        self.on_pull_request = destination.on_github and result.base is not None
        self.has_bot = self.on_pull_request and destination.bot_installed
        self.bot_can_push = self.has_bot and not destination.from_fork


def case_item(case: Case, keys: Sequence[str] = (), destination: Destination | None = None) -> Item:
    """It is listed under its cell, and under `keys`."""
    remarks, before = [CELL_NAMES[case.cell]], None
    if isinstance(case, Shift):
        remarks, before = [f"{CELL_NAMES[case.was]} → {CELL_NAMES[case.cell]}"], case.reasoning_before
    if case.waiver:
        remarks.append(f"waived: {case.waiver}")
    if case.raters_split:
        remarks.append("the raters split too, so the label is as suspect as the judge")
    if case.split:
        remarks.append(f"`{case.split}` split{', so id only' if case.held_out else ''}")
    remarks += checks_of(case)
    texts = (("reasoning", case.reasoning), ("reasoning before", before), *case.text.items())
    badges = (case.severity,) if case.severity else ()
    return Item(case.id, (case.cell, *keys), badges, tuple(remarks), texts, *place_of(case, destination))


def checks_of(trace: Quoted) -> list[str]:
    """A rule's reasoning names the checks that failed. Where it is withheld, they stand in."""
    return [] if trace.reasoning else [f"fails `{check}`" for check in trace.failed_checks or ()]


def why(trace: Quoted) -> str:
    return trace.reasoning or ", ".join(checks_of(trace))


def problem_item(problem: Problem, key: str = "errors", destination: Destination | None = None) -> Item:
    texts = [("detail", problem.detail)]
    return Item(problem.id, [key], (), [problem.cause], texts, *place_of(problem, destination))


def place_of(
    trace: Quoted | Problem, destination: Destination | None = None
) -> tuple[str | None, str | None]:
    """Its file and line, and their address at the destination."""
    if not trace.file:
        return None, None
    url = destination.link(trace.file, trace.line) if destination else None
    return f"{trace.file}:{trace.line}", url
