"""What `evalbot split` is about to do, and how it says so."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from evalbot.core.errors import listed
from evalbot.core.vocabulary import SPLITS, Label, Split, pluralize
from evalbot.split.assignment import Member, assign, tied_groups
from evalbot.split.golden_set import GoldenSet


@dataclass(frozen=True)
class SplitPlan:
    members: Sequence[Member]
    """The rows of the files that are being split."""
    groups: Sequence[list[Member]]
    splits: dict[Member, Split]
    """The new split of each row that had none."""
    gating: set[str]

    @classmethod
    def of(cls, golden: GoldenSet, seed: int) -> Self:
        paths = golden.chosen or golden.files
        members = [member for path in paths for member in golden.members(path)]
        # A worked example is shown to the judge, so it can only be in `train`.
        examples = [member for member in members if member in golden.examples and not member.split]
        for member in examples:
            member.split = "train"
        placed_elsewhere = []
        for path in golden.files:
            if path not in paths:
                placed_elsewhere += [member for member in golden.members(path) if member.split]
        groups = tied_groups([*members, *placed_elsewhere])
        splits = assign(groups, seed)
        splits.update(dict.fromkeys(examples, "train"))
        return cls(members, groups, splits, golden.gating)

    def summary(self) -> Iterator[str]:
        """Lines that count each judge's traces by label and split, as they will stand."""
        kept = len(self.members) - len(self.splits)
        yield f"New splits: {pluralize(len(self.splits), 'trace')}. {kept:,} already had one."
        counts: Counter[tuple[str, Label | None, Split]] = Counter()
        for member in self.members:
            for judge, label in member.strata:
                counts[judge, label, member.split or self.splits[member]] += 1
        for judge in sorted({judge for judge, _, _ in counts}):
            width = max(len(judge), 10)
            yield f"\n{judge:<{width}}" + "".join(f"{split:>8}" for split in SPLITS)
            for label in ("fail", "pass", None):
                row = [counts[judge, label, split] for split in SPLITS]
                if label or any(row):
                    yield f"{label or 'unlabelled':<{width}}" + "".join(f"{count:>8,}" for count in row)

    def warnings(self) -> Iterator[str]:
        spread_ids = []
        for group in self.groups:
            placed = [member for member in group if member.split]
            if len({member.split for member in placed}) > 1:
                spread_ids += [member.id for member in placed]
        if spread_ids:
            ids = listed(sorted(spread_ids))
            yield f"Some duplicates or groups were already in different splits, and were not moved: {ids}."

        largest = max(map(len, self.groups), default=0)
        if self.splits and largest > max(len(self.members) / 4, 2):
            yield f"{largest:,} traces have to stay together, so the shares may be far from 15, 40 and 45%."

        new_in_train = [member for member, split in self.splits.items() if split == "train"]
        no_longer_counted = sum(map(self._is_counted_by_gate, new_in_train))
        if no_longer_counted:
            traces = pluralize(no_longer_counted, "labelled trace")
            yield (
                f"The gate does not count `train`, which gets {traces}. "
                "If the base branch counts any of them, a second person must accept this change on its "
                "pull request."
            )

    def _is_counted_by_gate(self, member: Member) -> bool:
        return any(label and judge in self.gating for judge, label in member.strata)
