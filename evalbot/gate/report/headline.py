"""The ten-second reading of a result: may it merge, and why not. `Backticks` are the only markup."""

from evalbot.core.errors import listed
from evalbot.core.vocabulary import PYTHON_SKIPPED, SEVERITIES, STATUSES, Cell, pluralize
from evalbot.gate.report.product import change_in_words, comparisons
from evalbot.gate.result import GateResult
from evalbot.gate.result.judge import JudgeResult
from evalbot.gate.result.parts import by_reason


def headline(result: GateResult) -> str:
    """It claims only what was measured."""
    if result.status == "pass":
        return _why_pass(result)
    why = _why_blocked(result) if result.status == "blocked" else _why_undecided(result)
    return f"{result.status.capitalize()}: {why}"


def obstacles(result: GateResult) -> list[str]:
    """Everything that stands between this change and a pass, or else what a pass was let off."""
    found = []
    if result.traces and result.traces.reasons:
        found.append(f"The product's outputs: {'; '.join(result.traces.reasons)}.")
    shared = by_reason((judge.name, _reasons(judge)) for judge in in_the_way(result))
    found += [f"{names}: {reasons}." for names, reasons in shared]
    if result.base and result.base.unreadable:
        found.append(f"The base `{result.base.ref}` cannot be read. {result.base.unreadable}")
    elif result.goalposts and result.goalposts.awaits_acceptance:
        found.append("This change moves the goalposts, as listed below.")
    return found + ([result.stopped] if result.stopped else [])


def worst_first(judges: list[JudgeResult]) -> list[JudgeResult]:
    def rank(judge: JudgeResult) -> tuple[object, ...]:
        counts = [-judge.severity[severity] for severity in SEVERITIES]
        status, on_merge = STATUSES.index(judge.status), STATUSES.index(judge.verdict_on_merge)
        return on_merge, not judge.changes, not judge.gate, status, counts

    return sorted(judges, key=rank)


def in_the_way(result: GateResult) -> list[JudgeResult]:
    return [judge for judge in worst_first(result.judges) if judge.verdict_on_merge != "pass"]


def fatal_ids(judge: JudgeResult, cell: Cell | None = None) -> list[str]:
    fatal = (case for case in judge.disagreements if case.severity == "FATAL" and case.waiver is None)
    return [case.id for case in fatal if cell in (None, case.cell)]


def is_skipped(judge: JudgeResult) -> bool:
    return judge.kind == "python" and any(problem.cause == PYTHON_SKIPPED for problem in judge.problems)


def _reasons(judge: JudgeResult) -> str:
    """A FATAL is always the first reason, and a reviewer wants its trace."""
    if is_skipped(judge):
        return "skipped here, so only the check itself measures it"
    first, *rest = judge.reasons or [""]
    return "; ".join([f"{first}, on {listed(fatal, 3)}" if (fatal := fatal_ids(judge)) else first, *rest])


def _why_blocked(result: GateResult) -> str:
    blocked = [judge for judge in in_the_way(result) if judge.verdict_on_merge == "blocked"]
    if result.traces and (fatal := result.traces.severity["FATAL"]):
        new = sum(f.counts and f.severity == "FATAL" and not f.on_base for f in result.traces.failures)
        age = f", {new:,} new" if new else ", also on the base"
        compared = result.traces.base and not result.traces.base.unreadable
        return f"{pluralize(fatal, 'FATAL failure')} in the product's outputs{age if compared else ''}"
    if fatal := result.severity["FATAL"]:
        return (
            f"{_named([j for j in blocked if j.severity['FATAL']])} made {pluralize(fatal, 'FATAL mistake')}"
        )
    if len(blocked) > 1:
        return f"{len(blocked)} of {len(result.judges)} judges cannot be trusted"
    if blocked:
        return _why_not_trusted(blocked[0])
    if worse := [judge for judge in comparisons(result) if judge.blocks]:
        return change_in_words(worse[0])
    if result.traces and result.traces.status == "blocked":
        return "the product's outputs fail more often than the limits allow"
    return "the goalposts moved, and nobody has accepted that yet"


def _why_not_trusted(judge: JudgeResult) -> str:
    if judge.missed.exceeded:
        return (
            f"`{judge.name}` missed {judge.matrix.missed:,} of {pluralize(judge.matrix.failures, 'failure')}"
        )
    if judge.false_alarms.exceeded:
        return f"`{judge.name}` raised {pluralize(judge.matrix.false_alarms, 'false alarm')}"
    if judge.too_wide:
        return f"the budget of `{judge.name}` is too wide to mean anything"
    return f"`{judge.name}` was shown traces that it is measured on"


def _why_undecided(result: GateResult) -> str:
    judges = in_the_way(result)
    if erring := [judge for judge in judges if judge.errors and not is_skipped(judge)]:
        judged, total = sum(judge.matrix.total for judge in erring), sum(judge.counted for judge in erring)
        return f"{_named(erring)} judged only {judged:,} of {pluralize(total, 'trace')}"
    if stale := sum(judge.stale for judge in judges):
        return f"{pluralize(stale, 'verdict is', 'verdicts are')} stale"
    if unverified := sum(judge.verification.unverified for judge in judges if judge.verification):
        return f"{pluralize(unverified, 'verdict is', 'verdicts are')} unverified"
    if overturned := sum(len(judge.verification.overturned) for judge in judges if judge.verification):
        return (
            f"{pluralize(overturned, 'verdict in the record was', 'verdicts in the record were')} overturned"
        )
    if any(judge.uncommitted for judge in judges):
        return "the fresh verdicts are not committed yet"
    if skipped := list(filter(is_skipped, judges)):
        return f"the bot skipped {_named(skipped)}"
    if result.base and result.base.unreadable:
        return "the base cannot be read"
    if judges:
        return f"the reference of {_named(judges)} is not trusted"
    if not (result.traces and result.traces.reasons):
        return "the run is incomplete"
    base = result.traces.base
    return next(iter(base.gaps if base else ()), "the product's outputs are not cleared")


def _why_pass(result: GateResult) -> str:
    gating = [judge for judge in result.judges if judge.gate and judge.counted]
    if result.missing and result.missing.accepted_by:
        return f"Pass, without evidence: `{result.missing.accepted_by}` accepted that it is missing"
    if compared := comparisons(result):
        accepted = f", which `{compared[0].accepted_by}` accepted" if compared[0].accepted_by else ""
        return f"Pass{', though' if compared[0].worse else ':'} {change_in_words(compared[0])}{accepted}"
    if result.traces:
        return f"Pass: nothing blocks in {pluralize(result.traces.total, 'product trace')}"
    if failing := [judge for judge in gating if judge.status != "pass"]:
        left = f"Pass: this change leaves {_named(failing)} failing as on the base"
        return f"{left}; product outputs not judged"
    if not gating:
        return "Nothing was gated: every judge is a draft or has no golden traces"
    return (
        f"Pass: {pluralize(len(gating), 'judge is', 'judges are')} within budget; product outputs not judged"
    )


def _named(judges: list[JudgeResult]) -> str:
    return f"`{judges[0].name}`" if len(judges) == 1 else f"{len(judges)} judges"
