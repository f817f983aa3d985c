"""The whole gate, from a project to its result. With no asker it is `check`; with one, `run`.

What serves only a base or the product's traces is imported when needed, to keep a plain `check` quick.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from evalbot.core.vocabulary import Verify
from evalbot.gate.alignment import assess, follow_chains, unfit_as_reference
from evalbot.gate.cases import Detail
from evalbot.gate.consent import Consent, code_for_gaps
from evalbot.gate.evidence import Evidence
from evalbot.gate.result import GateResult, MissingEvidence, judge_named, overall_severity, overall_status
from evalbot.gate.result.judge import JudgeResult
from evalbot.gate.result.parts import Usage
from evalbot.pipeline.asking import Asker
from evalbot.pipeline.measurement import Measurement
from evalbot.pipeline.project import Project
from evalbot.pipeline.renewal import FailFast, renew
from evalbot.pipeline.verification import verify

if TYPE_CHECKING:
    from evalbot.pipeline.base import BaseSource, ChangeReview
    from evalbot.pipeline.product import Product


@dataclass(frozen=True)
class GateRequest:
    judges: Sequence[str] = ()
    detail: Detail = field(default_factory=Detail)
    fresh: bool = False
    fail_fast: bool = False
    committed_only: bool = False
    """Pass only on the record as it was committed."""
    base: "BaseSource | None" = None
    previous: "BaseSource | None" = None
    """Where there is no base, the commit since which a verdict counts as changed."""
    consent: Consent = field(default_factory=Consent)
    verify: Verify = "none"
    product: "Product | None" = None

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
        from evalbot.pipeline.product import Product
        from evalbot.pipeline.product_reader import read_trace_set

        product = Product(project, head, base, lambda path: read_trace_set(project, files_in(path), warn))
        return replace(self, product=product)


def run_gate(project: Project, request: GateRequest, asker: Asker | None = None) -> GateResult:
    brief = not request.detail.every_trace and request.base is None
    found = {name: Measurement(project, name, brief=brief) for name in project.select(request.judges)}
    pairing = request.product.pairing(found.values()) if request.product else None
    review = None
    if request.base:
        from evalbot.pipeline.base import ChangeReview

        review = ChangeReview(request.base, project, found)
    inherited = {name for name in found if review and review.touched.get(name) == [] and not request.fresh}
    consent, author_may = request.consent, review.author_may if review else "no"

    fail_fast = FailFast(found.values(), inherited, request.fresh) if request.fail_fast else None
    head = _renewed(found, inherited, request, asker, fail_fast)
    stopped = (
        "Stopped by `--fail-fast`, since the gate is sure to block."
        if fail_fast and fail_fast.is_sure
        else None
    )
    still_asking = None if stopped else asker
    if (trusted := _trusted(project, head, review, request)) is not None:
        verified = verify(head.values(), trusted, still_asking)
        head = {name: measurement.with_records(verified) for name, measurement in head.items()}
    judges = follow_chains({name: _assess(head[name], review, request, name in inherited) for name in head})

    def may_clear(judge: Evidence) -> Collection[str] | None:
        """A pass in `train` merges with nobody's acceptance, so on a branch's own run it clears nothing."""
        if review:
            return review.passes_on_the_base(judge.name)
        return judge.counted if request.committed_only else None

    traces = None
    if product := request.product:
        from evalbot.gate.product import assess_product

        on_golden = [(head[judge.name].evidence(), judge) for judge in judges]
        ruled = product.judged(
            on_golden, pairing.paired if pairing else [], may_clear, still_asking, request.fresh
        )
        traces = assess_product(product.sets, ruled, pairing, project.config.limits, consent, author_may)
    result = GateResult(
        status="undecided",
        severity=overall_severity(judges),
        judges=judges,
        config=project.path,
        quote=project.config.quote,
        usage=asker.usage(project.config) if asker else Usage(),
        stopped=stopped or (asker.stopped if asker else None),
        records_written=[
            r.path for measurement in head.values() for r in measurement.records if r.was_written
        ],
        base=review and review.base.revision,
        goalposts=review and review.goalposts(found if request.committed_only else head, consent),
        traces=traces,
    )
    if code := code_for_gaps(judges, traces):
        result.missing = MissingEvidence(code=code, accepted_by=consent.acceptance(code, author_may))
    result.status = overall_status(result)
    return result


def distrust(project: Project, reference: str) -> str | None:
    """Why agreeing with this judge shows nothing, by its committed record and those above it."""
    return unfit_as_reference(judge_named(run_gate(project, GateRequest(judges=[reference])), reference))


def _renewed(
    found: dict[str, Measurement],
    inherited: set[str],
    request: GateRequest,
    asker: Asker | None,
    fail_fast: FailFast | None,
) -> dict[str, Measurement]:
    if asker is None:
        for recorded in (recorded for name in found.keys() - inherited for recorded in found[name].records):
            recorded.refuse_conflict()
        return found
    wanted = (r for name, m in found.items() if name not in inherited or m.lacks_verdicts for r in m.records)
    renewed = renew(wanted, asker, request.fresh, fail_fast)
    return {name: measurement.with_records(renewed) for name, measurement in found.items()}


def _trusted(
    project: Project, head: dict[str, Measurement], review: "ChangeReview | None", request: GateRequest
) -> Iterable[Measurement] | None:
    """Those whose verdicts need no verifying. With None, no verdict does."""
    if request.verify == "changed" and review:
        # A base that could not be fetched leaves the run undecided, and the next try may cost nothing.
        unreachable = review.base.revision.unreadable and not review.base.broken
        return None if unreachable else review.base.measurements.values()
    if request.verify == "changed" and request.previous and any(m.records for m in head.values()):
        from evalbot.pipeline.base import Base

        return Base(request.previous, project, head).measurements.values()
    return () if request.verify == "all" else None


def _assess(
    measurement: Measurement, review: "ChangeReview | None", request: GateRequest, inherited: bool
) -> JudgeResult:
    # What main lacks is not this change's to commit, so there the fresh answers decide.
    uncommitted = measurement.uncommitted if request.committed_only and not inherited else frozenset()
    evidence = replace(measurement.evidence(), uncommitted=uncommitted)
    result = assess(evidence, request.detail)
    if review:
        result.inherited, result.changes = inherited, review.touched.get(result.name, [])
        result.base = review.comparison(evidence, request.detail)
    return result
