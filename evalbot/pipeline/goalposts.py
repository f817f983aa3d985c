"""Gathers the verdicts that the goalpost test needs, and puts the test to every judge."""

from collections.abc import Callable, Mapping

from evalbot.digest import digest
from evalbot.gate.evidence import Evidence
from evalbot.gate.goalposts import Revision, breaches_under_base, changes_to, code_for, raised_limits
from evalbot.gate.lineage import trace_lineage
from evalbot.gate.product import over_base_limits
from evalbot.judges.base import LocalJudge, ModelJudge
from evalbot.pipeline.asking import Asker
from evalbot.pipeline.base import Base
from evalbot.pipeline.judging import first_step, judge_all
from evalbot.pipeline.measurement import Measurement
from evalbot.pipeline.project import Project
from evalbot.result.goalposts import Change, Goalposts
from evalbot.result.judge import JudgeResult
from evalbot.result.product import ProductResult
from evalbot.traces.trace import GoldenTrace
from evalbot.verdicts import Outcome, Verdict

# Given the code, and whether the author may accept, says who accepted, if anyone has.
Acceptance = Callable[[str, bool], str | None]


class GoalpostReview:
    def __init__(self, base: Base, head: Project, asker: Asker | None) -> None:
        self._base, self._head, self._asker = base, head, asker
        self._changes = list(raised_limits(base.project.config, head.config))
        self._reasons: list[str] = []
        if base.project.path != head.path:
            moved = f"config moved: `{base.project.path}` → `{head.path}`"
            self._changes.insert(0, Change(kind="config_moved", description=moved))

    def add_removed_judges(self) -> None:
        for name in self._base.project.select():
            if name not in self._head.select():
                self._changes.append(Change(kind="judge_removed", judge=name, description="judge removed"))
                self._reasons.append(f"`{name}` was removed")

    def add_judge(self, head: Measurement, result: JudgeResult) -> None:
        base = self._base.measurements.get(head.name)
        if base is None or not base.config.gate or result.inherited:
            return
        revision = self._revision(base, head)
        changes = changes_to(revision)
        self._changes += changes
        if changes and result.verdict_on_merge == "pass" and (breaches := breaches_under_base(revision)):
            self._reasons.append(f"under the base's rules, `{head.name}` has {' and '.join(breaches)}")

    def add_product(self, product: ProductResult) -> None:
        breaches = over_base_limits(product, self._base.project.config)
        if self._changes and breaches and product.status != "blocked":
            self._reasons.append(f"under the base's rules, the product has {' and '.join(breaches)}")

    def conclude(self, acceptance: Acceptance) -> Goalposts:
        return _put_to(acceptance, self._changes, self._reasons, self._base.project.config.self_accept)

    def _revision(self, base: Measurement, head: Measurement) -> Revision:
        before, after = base.evidence(), head.evidence()
        lineage = trace_lineage(before, after)
        if base.config.kind != head.config.kind:
            # A judge of another kind can be made to agree with any labels, so the old one speaks.
            restored = {trace.id: before.outcomes[trace.id] for trace in lineage.displaced}
            return Revision(before, after, lineage, _by_the_base_judge(base, before, after), restored)
        restored = {t.id: verdict for t in lineage.displaced if (verdict := _recorded(t, base, head))}
        unknown = [trace for trace in lineage.displaced if trace.id not in restored]
        asked = judge_all([(head.judge, trace) for trace in unknown], self._asker)
        restored |= {trace.id: outcome for trace, outcome in zip(unknown, asked, strict=True)}
        return Revision(before, after, lineage, after.outcomes, restored)


def for_a_broken_base(head: Mapping[str, Measurement], project: Project, acceptance: Acceptance) -> Goalposts:
    """Nothing can be compared, yet the change that mends the base must be able to merge."""
    everything = digest([project.config.model_dump(mode="json"), [m.fingerprint for m in head.values()]], 32)
    description = "the base's files are broken, so any goalpost may have moved"
    change = Change(kind="base_unreadable", description=description, digest=everything)
    return _put_to(acceptance, [change], [description], self_accept=False)


def _put_to(
    acceptance: Acceptance, changes: list[Change], reasons: list[str], self_accept: bool
) -> Goalposts:
    code = code_for(changes)
    accepted_by = acceptance(code, self_accept) if code and reasons else None
    return Goalposts(changes=changes, code=code, reasons=reasons, accepted_by=accepted_by)


def _recorded(trace: GoldenTrace, base: Measurement, head: Measurement) -> Outcome | None:
    """Only the base's record is believed: a line for an uncounted trace is never verified."""
    if isinstance(head.judge, ModelJudge):
        return base.sheets[0].recorded(trace, head.judge)
    return None


def _by_the_base_judge(base: Measurement, before: Evidence, after: Evidence) -> dict[str, Outcome]:
    outcomes = {}
    for id, trace in after.counted.items():
        rerun = first_step(base.judge, trace) if isinstance(base.judge, LocalJudge) else None
        outcomes[id] = rerun if isinstance(rerun, Verdict) else before.outcomes.get(id, after.outcomes[id])
    return outcomes
