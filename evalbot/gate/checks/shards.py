"""A run that was split into shards decides nothing until all of them are merged."""

from collections.abc import Iterator

from evalbot.gate.collected import GateEvidence
from evalbot.gate.result.finding import Advice, Finding


def check(evidence: GateEvidence) -> Iterator[Finding]:
    if evidence.lacks_shards:
        yield Finding(
            kind="missing_shards",
            status="undecided",
            about="change",
            headline="some of the run's shards are missing",
            reasons=[evidence.stopped or "A shard is missing from the merge."],
            advice=[Advice(text="Run the missing shards, and merge all of them again.")],
            invalidates_run=True,
        )
