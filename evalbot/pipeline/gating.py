"""The whole gate, from a project to its result. With no caller it is `check`; with one, `run`.

What serves only a base or the product's traces is imported when needed, to keep a plain `check` quick.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from evalbot.core.vocabulary import Verify
from evalbot.gate.alignment import assess, follow_chains, unfit_as_reference
from evalbot.gate.cases import Detail
from evalbot.gate.consent import Consent, code_for_gaps
from evalbot.gate.result import GateResult, MissingEvidence, judge_named, overall_severity, overall_status
from evalbot.gate.result.judge import JudgeResult
from evalbot.gate.result.parts import Usage
from evalbot.pipeline.measurement import Measurement
from evalbot.pipeline.model_caller import ModelCaller
from evalbot.pipeline.project import Project
from evalbot.pipeline.record import RecordedVerdicts
from evalbot.pipeline.renewal import FailFast, renew, verify

if TYPE_CHECKING:
    from evalbot.pipeline.base import Base, BaseSource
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


def run_gate(project: Project, request: GateRequest, caller: ModelCaller | None = None) -> GateResult:
    brief = not request.detail.every_trace and request.base is None
    found = {name: Measurement(project, name, brief=brief) for name in project.select(request.judges)}
    pairing = request.product.pairing(found.values()) if request.product else None
    base = request.base.read(project, found) if request.base else None
    changes = {name: base.changes_to(name) if base else None for name in found}
    inherited = {name for name in found if changes[name] == [] and not request.fresh}
    consent, author_may = request.consent, base.author_may if base else "no"

    head, still_asking, stopped = found, caller, None
    if caller:
        fail_fast = FailFast(found.values(), inherited, request.fresh) if request.fail_fast else None
        due = (r for m in found.values() if m.name not in inherited or m.lacks_verdicts for r in m.records)
        head = _with_records(head, renew(due, caller, request.fresh, fail_fast))
        if fail_fast and fail_fast.is_sure:
            still_asking, stopped = None, "Stopped by `--fail-fast`, since the gate is sure to block."
    else:
        for recorded in (r for m in found.values() if m.name not in inherited for r in m.records):
            recorded.refuse_conflict()
    if (trusted := _trusted(project, head, base, request)) is not None:
        head = _with_records(head, verify(head.values(), trusted, still_asking))

    def assessed(name: str) -> JudgeResult:
        evidence = head[name].evidence()
        # What main lacks is not this change's to commit, so there the fresh answers decide.
        if request.committed_only and name not in inherited:
            evidence = replace(evidence, uncommitted=head[name].uncommitted)
        result = assess(evidence, request.detail)
        result.inherited, result.changes = name in inherited, changes[name] or []
        result.base = base.comparison(evidence, request.detail) if base else None
        return result

    def may_clear(name: str) -> set[str] | None:
        """A pass in `train` merges with nobody's acceptance, so on a branch's own run it clears nothing."""
        if base:
            return base.passes(name)
        return {trace.id for trace in head[name].counted} if request.committed_only else None

    judges, traces = follow_chains({name: assessed(name) for name in head}), None
    if product := request.product:
        from evalbot.gate.product import assess_product

        on_golden = [(head[judge.name].evidence(), judge, may_clear(judge.name)) for judge in judges]
        ruled = product.judged(on_golden, pairing, still_asking, request.fresh)
        traces = assess_product(product.sets, ruled, pairing, project.config.limits, consent, author_may)
    result = GateResult(
        status="undecided",
        severity=overall_severity(judges),
        judges=judges,
        config=project.path,
        quote=project.config.quote,
        usage=caller.usage(project.config) if caller else Usage(),
        stopped=stopped or (caller.stopped if caller else None),
        records_written=[r.path for m in head.values() for r in m.records if r.was_written],
        base=base and base.revision,
        goalposts=base and base.goalposts(found if request.committed_only else head, consent),
        traces=traces,
    )
    if code := code_for_gaps(judges, traces):
        result.missing = MissingEvidence(code=code, accepted_by=consent.acceptance(code, author_may))
    result.status = "undecided" if caller and caller.is_partial else overall_status(result)
    return result


def distrust(project: Project, reference: str) -> str | None:
    """Why agreeing with this judge shows nothing, by its committed record and those above it."""
    return unfit_as_reference(judge_named(run_gate(project, GateRequest(judges=[reference])), reference))


def _with_records(judges: dict[str, Measurement], records: list[RecordedVerdicts]) -> dict[str, Measurement]:
    return {name: measurement.with_records(records) for name, measurement in judges.items()}


def _trusted(
    project: Project, head: dict[str, Measurement], base: "Base | None", request: GateRequest
) -> Iterable[Measurement] | None:
    """Those whose verdicts need no verifying. With None, no verdict does."""
    if request.verify == "changed" and base:
        # A base that could not be fetched leaves the run undecided, and the next try may cost nothing.
        return None if base.revision.unreadable and not base.broken else base.measurements.values()
    if request.verify == "changed" and request.previous and any(m.records for m in head.values()):
        return request.previous.read(project, head).measurements.values()
    return () if request.verify == "all" else None
