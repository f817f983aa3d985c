"""Which cases a trial needs, from what a change does to the product. Nothing is run here."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from evalbot.core.errors import InputError, listed
from evalbot.files.git import LocalGit
from evalbot.files.tree import Unreachable
from evalbot.gate.result.trial import Against, TrialSummary
from evalbot.pipeline.base import BaseSource, project_in
from evalbot.pipeline.product_definition import read_definition
from evalbot.pipeline.project import Project
from evalbot.product.cases import Case
from evalbot.product.version import Listing, ProductChange, ProductDefinition, ProductVersion, listing_of
from evalbot.product.work_tree import list_work_tree


@dataclass(frozen=True)
class EarlierCommit:
    """A commit to set the head against."""

    against: Against
    """Under `since`, it only tells whether the product changed. No trial of it is run."""
    source: BaseSource
    commit: str = ""
    """Where git can check it out."""


@dataclass(frozen=True)
class TrialPlan:
    """The work tree's product, and what it is set against."""

    head: ProductVersion
    earlier: EarlierCommit | None = None
    change: ProductChange | None = None
    """None unless there is an earlier commit, with a product that can be read."""
    earlier_project: Project | None = None

    @property
    def commit(self) -> str:
        """The earlier commit, or "" if there is none."""
        return self.earlier.commit if self.earlier else ""

    @property
    def base_project(self) -> Project | None:
        """The earlier project if it is the base, whose judges the gate consults too."""
        if self.earlier and self.earlier.against == "base":
            return self.earlier_project
        return None

    @property
    def is_unchanged(self) -> bool:
        return self.change is not None and not self.change.changes_product

    @property
    def compared(self) -> Sequence[Case]:
        """The cases to run on both sides."""
        if not self.change or not self.earlier or self.earlier.against == "since" or self.is_unchanged:
            return []
        return self.change.shared_cases

    @property
    def alone(self) -> Sequence[Case]:
        """The cases to run on the head alone."""
        if self.change and (self.is_unchanged or self.compared):
            return self.change.new_cases
        return self.head.cases

    @property
    def needs_trials(self) -> bool:
        return bool(self.compared or self.alone)

    def summary(self) -> TrialSummary:
        """The summary as it stands before any trial."""
        summary = TrialSummary(
            unchanged=self.is_unchanged,
            compared_cases=len(self.compared),
            new_cases=len(self.alone),
            most_rounds=self.head.config.trials,
        )
        summary.unmatched_paths = [pattern.written for pattern in self.head.unmatched_patterns]
        if self.earlier:
            summary.against = self.earlier.against
            summary.ref = self.earlier.source.ref
            summary.base_has_no_product = self.change is None
        if self.change:
            summary.changed_outside = len(self.change.changed_files) - len(self.change.changed_product_files)
        return summary


def plan_work_tree(
    project: Project,
    against: Against | None,
    ref: str = "",
    *,
    committed: bool = False,
    report: Path | None = None,
) -> TrialPlan:
    """The plan for the product as it is on disk. With `committed`, that must be as HEAD has it.

    Under `baseline`, the config gives the ref.
    `report` is a file that this run writes, which must not make the next see a changed product.
    """
    definition = require_definition(project)
    git = LocalGit(project.tree.root)
    ignored = []
    if report:
        ignored.append(Path(os.path.relpath(report, git.root)).as_posix())
    try:
        listing = list_work_tree(
            git.root, definition.paths.select, with_untracked=not committed, ignored=ignored
        )
    except Unreachable as error:
        cause = f"`evalbot trial` asks git which files are the product, and that failed. {error}"
        raise InputError(cause, fix="Install git, and run `git init` if this is no repository.") from None
    if committed:
        _require_committed(git, ProductVersion(definition, listing))
    if against == "baseline":
        if not definition.config.baseline:
            fix = "Name a release's tag there, as in `baseline: v1.4.0`."
            raise project.files.document.error(("product",), "`product` has no `baseline`.", fix)
        ref = definition.config.baseline
    if against is None:
        return plan_for(project, definition, listing, earlier=None)
    return plan_for(project, definition, listing, _earlier(git, against, ref))


def plan_for(
    project: Project, definition: ProductDefinition, listing: Listing, earlier: EarlierCommit | None
) -> TrialPlan:
    """The plan for a head with these files. Raises Unreachable if the earlier commit cannot be fetched."""
    head = ProductVersion(definition, listing)
    _refuse_mistaken_paths(project, head)
    if earlier is None:
        return TrialPlan(head)
    files = earlier.source.open()
    old = None
    before = None
    # A change cannot repair its base. The gate reports that the base cannot be read.
    with suppress(InputError):
        old = project_in(files, project)
        if old:
            before = read_definition(old)
    if before and old:
        change = ProductChange(ProductVersion(before, listing_of(files)), head)
        return TrialPlan(head, earlier, change, old)
    if earlier.against == "baseline":
        cause = (
            f"`{earlier.source.ref}` has no config with a `product` that can be read, so it cannot be run."
        )
        raise project.files.document.error(("product", "baseline"), cause, "Name a later tag or commit.")
    return TrialPlan(head, earlier, earlier_project=old)


def require_definition(project: Project) -> ProductDefinition:
    """The config's product. Raises InputError if it has none."""
    definition = read_definition(project)
    if definition is None:
        fix = "Add `product:` with the `command` that runs it and its `cases`."
        raise InputError("The config does not say how to run the product.", fix=fix, file=project.path)
    return definition


def _refuse_mistaken_paths(project: Project, head: ProductVersion) -> None:
    """Raises InputError for a mistyped pattern, which would hide every change to what it meant.

    One that resembles nothing may be meant for files to come, so the report only names it.
    """
    for pattern in head.unmatched_patterns:
        meant = pattern.likely_meant(head.listing)
        if meant or not head.files:
            cause = f"No file matches `{pattern.written}`, so no change there would be tried."
            fix = "Patterns are relative to the config file, and leave out what git ignores."
            if meant:
                fix = f"The repository has `{meant}`. {fix}"
            raise project.files.document.error(("product", "paths"), cause, fix)


def _earlier(git: LocalGit, against: Against, ref: str) -> EarlierCommit | None:
    try:
        commit = git.commit_of(ref)
    except Unreachable:
        if against == "since":
            return None  # As on a branch's first push.
        raise InputError(
            f"git has no commit `{ref}` to compare with.", fix="Check the name, or fetch it."
        ) from None
    if against == "base":
        commit = git.fork_point(commit)
    return EarlierCommit(against, BaseSource(ref, cache(partial(git.files, commit))), commit)


def _require_committed(git: LocalGit, head: ProductVersion) -> None:
    """Raises InputError for an uncommitted edit, since the gate takes trials only of the commit's product."""
    commit = ProductVersion(head.definition, listing_of(git.files("HEAD")))
    edited = sorted(ProductChange(commit, head).changed_product_files)
    if edited:
        cause = f"The product differs from the checked-out commit, in {listed(edited, 3)}."
        raise InputError(cause, fix="Move the step that edits it into `setup`, or exclude it with `paths`.")
