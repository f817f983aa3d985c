"""What an edit to a judge does to its verdicts on traces that nobody labelled."""

from pydantic import Field

from evalbot.core.disclosure import Quotable
from evalbot.gate.result.parts import Part, Quoted, optional


class ChangedVerdict(Quoted):
    """An unlabelled trace on which the old and the new judge differ. `reasoning` is the new judge's."""

    reasoning_before: Quotable[str | None] = None
    is_golden: bool
    """It is a row of a golden file. Otherwise it is a trace of the product."""
    held_out: bool = False
    """It belongs to the `test` split, so it has neither text nor reasoning."""


class UnlabelledChanges(Part):
    """The old and the new version of one judge, on the same unlabelled traces."""

    judge: str
    sampled: int
    compared: int
    """The sampled traces on which both versions gave a verdict."""
    from_product: int
    """The sampled traces that came from the product, and not from a golden file."""
    now_pass: list[ChangedVerdict] = Field(default_factory=list)
    now_fail: list[ChangedVerdict] = Field(default_factory=list)
    incomplete: str | None = optional()
    """Why some traces were not compared, as a sentence."""
