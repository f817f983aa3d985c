"""All of the gate's reading and asking: the judges, the base, the models and the product.

What serves only a model, a base or the product is imported when needed, to keep a plain `check` quick.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from evalbot.core.disclosure import stricter_quote
from evalbot.core.vocabulary import Quote
from evalbot.gate.collected import GateEvidence
from evalbot.gate.evidence import Evidence
from evalbot.gate.result.parts import Usage
from evalbot.pipeline.measurement import Measurement, measure
from evalbot.pipeline.project import Project
from evalbot.pipeline.record import RecordedVerdicts
from evalbot.pipeline.request import GateRequest

if TYPE_CHECKING:
    from evalbot.gate.product_evidence import ProductEvidence
    from evalbot.gate.unlabelled import UnlabelledEvidence
    from evalbot.pipeline.base import Base, BaseSource
    from evalbot.pipeline.model_caller import ModelCaller
    from evalbot.pipeline.renewal import Renewal

Judges = dict[str, Measurement]


class _Verdicts(NamedTuple):
    """The judges, with the verdicts that this run asked for."""

    judges: Judges
    stopped_early: bool = False


def collect(project: Project, request: GateRequest, caller: "ModelCaller | None") -> GateEvidence:
    """Gathers the evidence, and updates the records. Without a `caller`, it asks and writes nothing."""
    if request.fresh:
        project.judges.move_to_newest_format()
    renewal = None
    if caller:
        renewal = _start_renewal(project, request, caller)
    brief = not request.detail.every_trace and request.base is None
    committed = {name: measure(project, name, brief=brief) for name in project.select(request.judges)}
    if request.product:
        request.product.validate(committed.values())
    base = _read_base(request.base, project, committed) if request.base else None
    inherited = _inherited(committed, base, request)

    if renewal:
        verdicts = _renew(committed, inherited, request, renewal)
    else:
        _refuse_conflicts(committed, inherited)
        verdicts = _Verdicts(committed)
    measured = verdicts.judges
    if _should_verify(measured, base, request):
        from evalbot.pipeline.verification import verify, with_claims

        claimed = with_claims(measured.values(), _trusted(project, measured, base, request))
        if renewal and not verdicts.stopped_early:
            claimed = verify(claimed, renewal.caller, renewal.writer)
        measured = _with_records(measured, claimed)

    judges = [_evidence(judge, request, is_inherited=name in inherited) for name, judge in measured.items()]
    further_caller = None if verdicts.stopped_early else caller
    product = _product_evidence(judges, base, request, further_caller)
    # This decides nothing, so it gets only the calls that the rest has left.
    unlabelled = _unlabelled(project, measured, base, product, request, further_caller)
    to_merge = committed if request.committed_only else measured
    return GateEvidence(
        config_path=project.path,
        judges=judges,
        quote=_quote(project, base),
        base=base.evidence if base else None,
        base_branches=request.base_branches,
        goalposts=base.goalposts(project, to_merge.values()) if base else None,
        product=product,
        declares_product=project.config.product is not None,
        trial=request.trial,
        unlabelled=unlabelled,
        usage=caller.usage(project.config) if caller else Usage(),
        stopped=_why_stopped(verdicts, caller),
        lacks_shards=caller is not None and caller.is_partial,
        records_written=[record.path for record in _records(measured.values()) if record.was_written],
    )


def _start_renewal(project: Project, request: GateRequest, caller: "ModelCaller") -> "Renewal":
    from evalbot.pipeline.record_writer import RecordWriter
    from evalbot.pipeline.renewal import Renewal

    writer = request.writer or RecordWriter.start(project.tree)
    return Renewal(caller, writer, request.fresh)


def _read_base(source: "BaseSource", project: Project, judges: Judges) -> "Base":
    from evalbot.pipeline.base import read_base

    return read_base(source, project, judges)


def _inherited(judges: Judges, base: "Base | None", request: GateRequest) -> set[str]:
    """The judges that the change leaves as they are on the base. `--fresh` changes them all."""
    if base is None or request.fresh:
        return set()
    return {name for name in judges if base.evidence.is_unchanged(name)}


def _refuse_conflicts(judges: Judges, inherited: Collection[str]) -> None:
    """Only a run that writes the record can resolve a merge conflict in it."""
    for record in _records(judge for name, judge in judges.items() if name not in inherited):
        record.refuse_conflict()


def _renew(judges: Judges, inherited: Collection[str], request: GateRequest, renewal: "Renewal") -> _Verdicts:
    """Asks for the verdicts that the records lack."""
    from evalbot.pipeline.fail_fast import FailFast

    due = _records(judge for name, judge in judges.items() if name not in inherited or judge.needs_renewal)
    if not request.fail_fast:
        return _Verdicts(_with_records(judges, renewal.renew(due)))
    fail_fast = FailFast.watch(judges.values(), inherited, request.fresh)
    renewed = replace(renewal, fail_fast=fail_fast).renew(due)
    return _Verdicts(_with_records(judges, renewed), stopped_early=fail_fast.is_sure)


def _why_stopped(verdicts: _Verdicts, caller: "ModelCaller | None") -> str | None:
    if verdicts.stopped_early:
        return "Stopped by `--fail-fast`, since the gate is sure to block."
    return caller.stopped if caller else None


def _should_verify(judges: Judges, base: "Base | None", request: GateRequest) -> bool:
    if request.verify != "changed":
        return request.verify == "all"
    if base:
        # A base that could not be fetched leaves the run undecided, and the next try may cost nothing.
        return not base.evidence.revision.unreadable or base.evidence.is_broken
    return request.previous is not None and bool(_records(judges.values()))


def _trusted(
    project: Project, judges: Judges, base: "Base | None", request: GateRequest
) -> Sequence[Measurement]:
    """The earlier judges whose verdicts need no verifying."""
    if request.verify == "all":
        return []
    if base:
        return base.measurements
    assert request.previous
    return _read_base(request.previous, project, judges).measurements


def _evidence(judge: Measurement, request: GateRequest, *, is_inherited: bool) -> Evidence:
    # What the base lacks is not this change's to commit, so there the fresh answers decide.
    if is_inherited:
        return replace(judge.evidence(), inherited=True)
    if request.committed_only:
        return replace(judge.evidence(), uncommitted=judge.uncommitted)
    return judge.evidence()


def _quote(project: Project, base: "Base | None") -> Quote:
    """The stricter of the project's and the base's, also for a caller that skipped `with_base_quote`."""
    if base is None or base.evidence.revision.first_run:
        return project.config.quote
    if base.evidence.config is None:
        return "none"
    return stricter_quote(project.config.quote, base.evidence.config.quote)


def _product_evidence(
    judges: Sequence[Evidence], base: "Base | None", request: GateRequest, caller: "ModelCaller | None"
) -> "ProductEvidence | None":
    if request.product is None:
        return None
    from evalbot.gate.product_evidence import GoldenJudge

    on_golden = [GoldenJudge(judge, _clearing_passes(judge, base, request)) for judge in judges]
    return request.product.evidence(on_golden, base, request.product_caller or caller, request.fresh)


def _clearing_passes(judge: Evidence, base: "Base | None", request: GateRequest) -> Collection[str]:
    """The golden traces whose label of pass may clear an identical trace of the product."""
    if base:
        return base.evidence.passes(judge.name)
    # A pass in `train` merges with nobody's acceptance, so on a branch's own run it clears nothing.
    if request.committed_only:
        return judge.counted.keys()
    return {trace.id for trace in judge.traces}


def _unlabelled(
    project: Project,
    judges: Judges,
    base: "Base | None",
    product: "ProductEvidence | None",
    request: GateRequest,
    caller: "ModelCaller | None",
) -> "Sequence[UnlabelledEvidence]":
    if base is None or not request.compares_unlabelled:
        return ()
    from evalbot.pipeline.unlabelled import UnlabelledRun, edited_judges

    cases = product.trials.cases if product else ()
    return UnlabelledRun(project, caller, cases, request.handed_over).compare(edited_judges(base, judges))


def _records(judges: Iterable[Measurement]) -> list[RecordedVerdicts]:
    return [record for judge in judges for record in judge.records]


def _with_records(judges: Judges, records: list[RecordedVerdicts]) -> Judges:
    return {name: judge.with_records(records) for name, judge in judges.items()}
