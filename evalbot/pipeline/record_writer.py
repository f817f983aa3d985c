"""Saves a run's verdicts into the records, on the branch that the run started on and no other."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

from evalbot.core.errors import InputError
from evalbot.files.git import Checkout, branch_in_head_file, checked_out
from evalbot.files.tree import Folder, Tree
from evalbot.pipeline.record import RecordedVerdicts


@dataclass(frozen=True)
class RecordWriter:
    """Writes records into a tree, unless its branch has changed."""

    tree: Tree
    started_on: Checkout | None
    """None outside a git checkout."""

    @classmethod
    def start(cls, tree: Tree) -> Self:
        """Notes what is checked out. Call it before reading the files that the verdicts will be for."""
        return cls(tree, _checkout_of(tree))

    def save(self, records: Iterable[RecordedVerdicts]) -> list[RecordedVerdicts]:
        """Writes the records, and returns them with `was_written` set."""
        self.require_same_branch()
        return [replace(record, was_written=record.save() or record.was_written) for record in records]

    def require_same_branch(self) -> None:
        """Raises InputError if somebody has switched branches since the run started."""
        if self.started_on is None:
            return
        before = _name_of(self.started_on)
        now = _name_of(_checkout_of(self.tree))
        if now != before:
            cause = f"The checkout changed from {before} to {now} during the run, so no record was written."
            fix = f"Switch back to {before} and run the command again. It reuses the answers in the cache."
            raise InputError(cause, fix=fix)


def _checkout_of(tree: Tree) -> Checkout | None:
    if not isinstance(tree, Folder) or not (tree.root / ".git").exists():
        return None
    branch = branch_in_head_file(tree.root)
    if branch:
        return Checkout(branch, commit=None)
    return checked_out(tree.root)


def _name_of(checkout: Checkout | None) -> str:
    """The branch, so that a commit during the run is no switch. Without one, the commit."""
    if checkout is None:
        return "one that cannot be read"
    if checkout.branch:
        return f"`{checkout.branch}`"
    return f"commit `{(checkout.commit or '')[:12]}`"
