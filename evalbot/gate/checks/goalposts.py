"""A change that makes the gate demand less needs a second person's acceptance."""

from collections.abc import Iterator

from evalbot.gate.collected import GateEvidence
from evalbot.gate.result.finding import Acceptance, Advice, Finding

KIND = "goalposts"


def check(evidence: GateEvidence) -> Iterator[Finding]:
    base = evidence.base
    moved = evidence.goalposts
    if base is None or moved is None or not moved.changes:
        return
    author_may = base.author_may
    # Otherwise a lone maintainer could never turn `self_accept` on.
    if author_may == "no" and all(change.kind == "self_accept_enabled" for change in moved.changes):
        author_may = "if admin"
    acceptance = Acceptance(
        code=moved.code, what="the moved goalposts", author_may=author_may, changes=moved.changes
    )
    if base.revision.unreadable:
        advice = Advice(
            text="Check the ref, or fetch it.",
            on_github="Check that the job has `contents: read`, and run it again.",
        )
        yield Finding(
            kind="base_unreadable",
            status="undecided",
            about="change",
            headline="the base cannot be read",
            reasons=[f"The base `{base.revision.ref}` cannot be read. {base.revision.unreadable}"],
            advice=[advice],
            acceptance=acceptance,
        )
        return
    yield Finding(
        kind=KIND,
        status="blocked",
        about="change",
        headline="the goalposts moved, and nobody has accepted that yet",
        reasons=["This change moves the goalposts, as listed below."],
        acceptance=acceptance,
    )
