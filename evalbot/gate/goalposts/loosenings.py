"""A change to what the gate demands needs a second person, unless it is listed here as free.

Only the two revisions' files count, so the answer is the same with and without a key. An acceptance code is a
digest of the changes, with their descriptions. So rewording one voids the acceptances that people have given.
"""

from collections.abc import Iterator

from evalbot.config.schema import Config
from evalbot.gate.goalposts.chains import reference_changes, stage_changes
from evalbot.gate.goalposts.changes import Pairs
from evalbot.gate.goalposts.method import method_changes
from evalbot.gate.goalposts.settings import (
    threshold_changes,
    top_level_changes,
    unlisted_judge_changes,
    weaker_defences,
)
from evalbot.gate.goalposts.traces import trace_changes
from evalbot.gate.lineage import JudgePair
from evalbot.gate.result.change import Change


def loosenings(base: Config, head: Config, pairs: Pairs) -> Iterator[Change]:
    """Every way in which the head's config and judges demand less than the base's."""
    yield from top_level_changes(base, head)
    guarded = base.guarded
    for name, pair in pairs.items():
        if name not in guarded:
            continue
        if pair is None:
            yield Change(kind="judge_removed", judge=name, description="judge removed")
            continue
        changes = [*judge_loosenings(pair), *stage_changes(pair, pairs), *reference_changes(pair, pairs)]
        for change in changes:
            yield change.model_copy(update={"judge": pair.head.name})


def judge_loosenings(pair: JudgePair) -> Iterator[Change]:
    """What one judge demands less, apart from its stages and its reference."""
    yield from unlisted_judge_changes(pair.base.config, pair.head.config)
    yield from threshold_changes(pair)
    yield from weaker_defences(pair)
    yield from method_changes(pair)
    yield from trace_changes(pair)
