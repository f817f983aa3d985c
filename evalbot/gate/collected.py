"""All that one run of the gate collected. From here on, nothing reads a file or asks a model."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from evalbot.core.vocabulary import Quote
from evalbot.gate.evidence import Evidence
from evalbot.gate.result.change import Goalposts
from evalbot.gate.result.parts import Usage
from evalbot.gate.result.trial import TrialSummary

if TYPE_CHECKING:  # A plain `check` loads neither.
    from evalbot.gate.base import BaseEvidence
    from evalbot.gate.product_evidence import ProductEvidence
    from evalbot.gate.unlabelled import UnlabelledEvidence


class BaseBranches(NamedTuple):
    """The branch that a run compares a pull request with, and the one that it merges into by now."""

    compared: str
    current: str


@dataclass(frozen=True)
class GateEvidence:
    """The judges, the base and the product, as `collect` found them."""

    config_path: str
    judges: Sequence[Evidence]
    quote: Quote = "golden"
    base: "BaseEvidence | None" = None
    base_branches: BaseBranches | None = None
    goalposts: Goalposts | None = None
    """What the change moved, where there is a base. Nobody's acceptance has been looked up yet."""
    product: "ProductEvidence | None" = None
    declares_product: bool = False
    trial: TrialSummary | None = None
    """Where evalbot runs the product itself. An unchanged one gives no other evidence."""
    unlabelled: "Sequence[UnlabelledEvidence]" = ()
    """Both versions of each edited judge, on unlabelled traces. No check reads it."""
    usage: Usage = field(default_factory=Usage)
    stopped: str | None = None
    """Why the model was not asked everything that it should have been."""
    lacks_shards: bool = False
    records_written: Sequence[str] = ()
