"""A run that compared a pull request with a branch that is no longer its base says nothing about it."""

from collections.abc import Iterator

from evalbot.gate.collected import GateEvidence
from evalbot.gate.result.finding import Advice, Finding


def check(evidence: GateEvidence) -> Iterator[Finding]:
    branches = evidence.base_branches
    if branches is None or branches.compared == branches.current:
        return
    reason = (
        f"This run compared the pull request with `{branches.compared}`, "
        f"but it now merges into `{branches.current}`."
    )
    step = "Start a new run by pushing a commit. An empty one will do. A re-run keeps the old base."
    yield Finding(
        kind="retargeted",
        status="undecided",
        about="change",
        headline="the pull request has another base branch now",
        reasons=[reason],
        advice=[Advice(text=step)],
        invalidates_run=True,
    )
