"""A change that makes the gate demand less needs a second person's acceptance."""

from collections.abc import Iterator

from evalbot.gate.collected import GateEvidence
from evalbot.gate.result.finding import Acceptance, Advice, Finding

_HOW_TO_FETCH = Advice(
    text="Check the name after `--base`, or `git fetch` it.",
    on_github="Check that the job has `contents: read`, and run it again.",
)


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
        yield Finding(
            kind="base_unreadable",
            status="undecided",
            about="change",
            headline="the base cannot be read, so this change cannot be compared with it",
            reasons=[f"The base `{base.revision.ref}` cannot be read. {base.revision.unreadable}"],
            advice=[] if base.is_broken else [_HOW_TO_FETCH],
            acceptance=acceptance,
            offer_acceptance="anywhere" if base.is_broken else "on_github",
        )
        return
    yield Finding(
        kind="goalposts",
        status="blocked",
        about="change",
        headline="this change loosens the gate, and nobody has accepted that yet",
        reasons=['This change moves the goalposts, as listed under "Goalposts moved".'],
        acceptance=acceptance,
    )
