"""What a caller asks of the gate: which judges, against which base, and on which product."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Protocol

from evalbot.core.verdicts import Outcome
from evalbot.core.vocabulary import Verify
from evalbot.gate.cases import Detail
from evalbot.gate.collected import BaseBranches
from evalbot.gate.consent import Consent
from evalbot.gate.result.trial import TrialSummary
from evalbot.pipeline.measurement import Measurement
from evalbot.pipeline.project import Project

if TYPE_CHECKING:  # A plain `check` loads none of these.
    from evalbot.gate.product_evidence import GoldenJudge, ProductEvidence
    from evalbot.gate.trials import ProductCase
    from evalbot.pipeline.base import Base, BaseSource
    from evalbot.pipeline.model_caller import ModelCaller
    from evalbot.pipeline.record_writer import RecordWriter


class ProductSource(Protocol):
    """Where the product's traces and their verdicts come from: files, or trials that evalbot runs."""

    def validate(self, judges: Collection[Measurement]) -> None:
        """Raises InputError for bad input. It is called first, before anything is paid for."""

    def evidence(
        self, judges: "Sequence[GoldenJudge]", base: "Base | None", caller: "ModelCaller | None", fresh: bool
    ) -> "ProductEvidence":
        """The traces, with these judges' outcomes. There is no `caller` where no model may be asked."""


@dataclass(frozen=True)
class HandedOver:
    """What an earlier job found when it ran the old and the new judges on unlabelled traces."""

    stored_trials: "Sequence[ProductCase]" = ()
    outcomes: Mapping[str, Outcome] = field(default_factory=dict)
    """By the key of the model's job."""


@dataclass(frozen=True)
class GateRequest:
    """The options of one run of the gate."""

    judges: Sequence[str] = ()
    """The judges to gate. With none named, all."""
    detail: Detail = field(default_factory=Detail)
    fresh: bool = False
    fail_fast: bool = False
    writer: "RecordWriter | None" = None
    """Start one before any slow step, such as running the product, so that it notices a `git switch`."""
    committed_only: bool = False
    """Pass only on the record as it was committed."""
    base: "BaseSource | None" = None
    base_branches: BaseBranches | None = None
    previous: "BaseSource | None" = None
    """Where there is no base, the commit since which a verdict counts as changed."""
    consent: Consent = field(default_factory=Consent)
    verify: Verify = "none"
    product: ProductSource | None = None
    product_caller: "ModelCaller | None" = None
    """Is asked about the product's traces in place of the run's caller, also where the run has none."""
    trial: TrialSummary | None = None
    """What was run, where evalbot runs the product itself."""
    compares_unlabelled: bool = True
    """Run the old and the new version of an edited judge on unlabelled traces."""
    handed_over: HandedOver = field(default_factory=HandedOver)

    def with_traces(
        self,
        project: Project,
        head: Sequence[str],
        base: Sequence[str],
        warn: Callable[[str], None],
        files_in: Callable[[str], Sequence[str]] = lambda path: [path],
    ) -> "GateRequest":
        """Reads the product's traces from these paths. `files_in` may narrow or refuse each."""
        if not head and not base:
            return self
        from evalbot.pipeline.product_reader import read_trace_set
        from evalbot.pipeline.trace_files import TraceFiles

        product = TraceFiles.read(
            project, head, base, lambda path: read_trace_set(project, files_in(path), warn)
        )
        return replace(self, product=product)
