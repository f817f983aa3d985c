"""What the sections of a report share: its reader, and the traces of a result as items of its lists."""

import shlex
from collections.abc import Sequence
from typing import NamedTuple

from evalbot.core.vocabulary import CELL_NAMES
from evalbot.gate.result.gate import GateResult
from evalbot.gate.result.judge import Case, Shift
from evalbot.gate.result.parts import Problem, Quoted
from evalbot.report.blocks import Conversation, Item
from evalbot.report.destination import Destination
from evalbot.traces.conversation import as_turns


class Reader(NamedTuple):
    """What someone who reads this result at this destination can do."""

    result: GateResult
    destination: Destination

    @property
    def run(self) -> str:
        """`evalbot run`, as they would type it."""
        return self.command("run")

    @property
    def on_pull_request(self) -> bool:
        """Whether they can comment. A run on a branch has no base, and no pull request."""
        return self.destination.on_github and self.result.base is not None

    @property
    def has_bot(self) -> bool:
        return self.on_pull_request and self.destination.bot_installed

    @property
    def bot_can_push(self) -> bool:
        return self.has_bot and not self.destination.from_fork

    def command(self, name: str) -> str:
        """One of evalbot's commands, with `--config` where that is needed."""
        config = self.destination.config or self.result.config
        if config == "evalbot.yml":
            return f"evalbot {name}"
        return f"evalbot {name} --config {shlex.quote(config)}"


class Place(NamedTuple):
    """Where a trace is, as `file:line`, and the address of that at the destination."""

    text: str | None = None
    url: str | None = None


def case_item(case: Case, keys: Sequence[str] = (), destination: Destination | None = None) -> Item:
    """A golden trace, to be listed under its cell and under `keys`."""
    remarks = [CELL_NAMES[case.cell]]
    reasoning_before = None
    if isinstance(case, Shift):
        remarks = [f"{CELL_NAMES[case.was]} → {CELL_NAMES[case.cell]}"]
        reasoning_before = case.reasoning_before
    if case.waiver:
        remarks.append(f"waived: {case.waiver}")
    if case.raters_split:
        remarks.append("the raters disagree too, so the label may be wrong")
    if case.held_out:
        remarks.append(f"`{case.split}` split, so id only")
    elif case.split:
        remarks.append(f"`{case.split}` split")
    remarks += checks_of(case)
    if not case.held_out:
        remarks += withheld_remark(case)
    place = place_of(case, destination)
    return Item(
        case.id,
        keys=(case.cell, *keys),
        badges=(case.severity,) if case.severity else (),
        remarks=tuple(remarks),
        texts=(("reasoning", case.reasoning), ("reasoning before", reasoning_before), *case.text.items()),
        place=place.text,
        url=place.url,
        conversations=conversation_of(case),
    )


def conversation_of(trace: Quoted) -> list[Conversation]:
    """The trace as a page draws it if it has turns, opened where it failed. Otherwise nothing."""
    if not any(map(as_turns, trace.content.values())):
        return []
    return [Conversation(trace.content, trace.locations)]


def problem_item(problem: Problem, key: str = "errors", destination: Destination | None = None) -> Item:
    """A trace with no verdict, to be listed under `key`."""
    place = place_of(problem, destination)
    texts = [("detail", problem.detail)]
    return Item(problem.id, [key], remarks=[problem.cause], texts=texts, place=place.text, url=place.url)


def checks_of(trace: Quoted) -> list[str]:
    """The checks that a rule failed, where its reasoning, which names them too, is withheld."""
    if trace.reasoning:
        return []
    return [f"fails `{check}`" for check in trace.failed_checks or ()]


def withheld_remark(trace: Quoted) -> list[str]:
    """Tells a reader why a row has no text under it."""
    if trace.text or trace.reasoning:
        return []
    return ["text withheld"]


def why(trace: Quoted) -> str:
    """The judge's reasoning, or as much of it as may be shown."""
    return trace.reasoning or ", ".join(checks_of(trace))


def place_of(trace: Quoted | Problem, destination: Destination | None = None) -> Place:
    """The trace's file and line, linked where the destination has links."""
    if not trace.file:
        return Place()
    url = destination.link(trace.file, trace.line) if destination else None
    return Place(f"{trace.file}:{trace.line}", url)
