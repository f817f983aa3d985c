"""What `evalbot trial` did with the product, and what its follow-ups found."""

from typing import Literal

from pydantic import Field

from evalbot.gate.result.parts import Part, Usage, optional

Against = Literal["base", "since", "baseline"]
BaseUsed = Literal["stored", "pooled", "fresh"]
StopReason = Literal["dry_run", "no_key", "unjudged", "setup", "crash", "base", "outage", "not_handed_over"]


class BrokenCase(Part):
    """A case that passed on the base and fails on the head, over all its trials and follow-ups."""

    case: str
    judge: str
    base_failed: int
    base_trials: int
    head_failed: int
    head_trials: int
    """Failures that share one answer of a model count as one."""
    is_sure: bool
    """False where the texts repeat, so that one mistake of the model could explain it."""


class TrialSummary(Part):
    """What was run and reused, and why."""

    against: Against | None = None
    """The option that named an earlier version of the product."""
    ref: str | None = None
    unchanged: bool = False
    """The product is the same as at `ref`, so only new cases were tried."""
    changed_outside: int = 0
    """The changed files that are no part of the product."""
    unmatched_paths: list[str] = Field(default_factory=list)
    """The patterns in `paths` that match no file."""
    base_has_no_product: bool = False
    compared_cases: int = 0
    new_cases: int = 0
    """Those that were tried on the head alone."""
    rounds: int = 0
    most_rounds: int = 0
    runs: int = 0
    """How often the product was run, on either side."""
    reused: int = 0
    """The trials that came from the store."""
    base_used: BaseUsed = "stored"
    """Where a stored base was run again, both were `pooled`, or only the `fresh` one counts."""
    not_run: str | None = None
    """Why the trials are incomplete, as a sentence."""
    stopped_by: StopReason | None = None
    """The kind of cause that `not_run` tells of."""
    broken: list[BrokenCase] = Field(default_factory=list)
    own_changes: str | None = None
    """A digest of the change's own edits to the product."""
    usage: Usage | None = optional()
    """What judging the trials took, where an earlier job did that."""
