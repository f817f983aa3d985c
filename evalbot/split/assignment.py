"""Which split each trace gets. Nothing here reads or writes a file."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

from evalbot.core.digest import digest
from evalbot.core.vocabulary import SPLITS, Label, Split

SHARES: dict[Split, float] = {"train": 0.15, "dev": 0.40, "test": 0.45}
# A judge's name, and the trace's label for it.
Stratum = tuple[str, Label | None]


@dataclass(eq=False)
class Member:
    """One row of a golden file, however many judges read it."""

    id: str = ""
    split: Split | None = None
    strata: set[Stratum] = field(default_factory=set)
    ties: set[Hashable] = field(default_factory=set)
    """Its group, and digests of its content. Members that share one of these get the same split."""


def tied_groups(members: Sequence[Member]) -> list[list[Member]]:
    """The members in groups that must stay together, since a chain of shared ties joins them."""
    holders: defaultdict[Hashable, list[Member]] = defaultdict(list)
    for member in members:
        for tie in member.ties:
            holders[tie].append(member)
    groups = []
    seen: set[Member] = set()
    for first in members:
        if first in seen:
            continue
        seen.add(first)
        group = [first]
        for member in group:  # It grows while it is walked.
            for tie in member.ties:
                joined = [other for other in holders.pop(tie, ()) if other not in seen]
                seen.update(joined)
                group += joined
        groups.append(group)
    return groups


def assign(groups: Sequence[list[Member]], seed: int) -> dict[Member, Split]:
    """A split for each member that has none. The order of the rows plays no part."""
    sizes: Counter[Stratum] = Counter()
    for group in groups:
        sizes.update(_strata(group))
    placed: defaultdict[Stratum, Counter[Split]] = defaultdict(Counter)
    chosen: dict[Member, Split] = {}

    def turn(group: list[Member]) -> tuple[bool, int, str]:
        """A sort key. Groups with no choice go first, and small ones last to even out the shares."""
        return _inherited(group) is None, -len(group), digest([seed, min(member.id for member in group)])

    def shortfall(split: Split, strata: Counter[Stratum]) -> float:
        """How far a split is below its share in these strata.

        A trace weighs more in a small stratum, so that rare failures are shared out first.
        """
        weighted = []
        for stratum, count in sorted(strata.items(), key=str):
            due = SHARES[split] * (placed[stratum].total() + count)
            weighted.append(count / sizes[stratum] * (due - placed[stratum][split]))
        return sum(weighted)

    for group in sorted(groups, key=turn):
        strata = _strata(group)
        split = _inherited(group) or max(SPLITS, key=lambda split: shortfall(split, strata))
        for member in group:
            if member.split is None:
                chosen[member] = split
            for stratum in member.strata:
                placed[stratum][member.split or split] += 1
    return chosen


def _strata(group: list[Member]) -> Counter[Stratum]:
    return Counter(stratum for member in group for stratum in member.strata)


def _inherited(group: list[Member]) -> Split | None:
    """The split that a group has already. Of several it takes the first of train, dev and test.

    A duplicate of a trace that people have tuned on would be no test.
    """
    return min((member.split for member in group if member.split), key=SPLITS.index, default=None)
