"""What to do about a result that is not a pass."""

import shlex
from collections.abc import Iterator

from evalbot.core.disclosure import may_quote
from evalbot.gate.report.against_base import comparisons
from evalbot.gate.report.headline import in_the_way, is_skipped
from evalbot.gate.result import GateResult, Goalposts, MissingEvidence
from evalbot.gate.result.product import AgainstBase, over_limits
from evalbot.report.destination import Destination


def next_steps(result: GateResult, destination: Destination) -> list[str]:
    if result.status == "pass":
        return []
    return [
        *_for_the_product(result, destination),
        *_for_mistakes(result, destination),
        *_for_the_record(result, destination),
        *_for_acceptance(result, destination),
    ]


def accept_command(result: GateResult, destination: Destination) -> str:
    """What accepts all that awaits it, if anything does and the reader can."""
    if not (codes := [code for code, _ in _awaiting(result)]):
        return ""
    if destination.on_github:
        return f"/evalbot accept {' '.join(codes)}" if takes_commands(result, destination) else ""
    return " ".join(f"--accept {code}" for code in codes)


def _awaiting(result: GateResult) -> list[tuple[str, str]]:
    """Each code that nobody has accepted yet, and what it stands for. Missing evidence lifts no block."""
    is_blocked = any(judge.verdict_on_merge == "blocked" for judge in result.judges)
    asked: list[tuple[Goalposts | MissingEvidence | AgainstBase | None, str]] = [
        (result.goalposts, "the moved goalposts"),
        *((judge, "the regression as a trade-off") for judge in comparisons(result)),
        (None if is_blocked else result.missing, "the missing evidence"),
    ]
    return [(each.code, what) for each, what in asked if each and each.code and not each.accepted_by]


def run_command(result: GateResult, destination: Destination) -> str:
    config = destination.config or result.config
    return "evalbot run" if config == "evalbot.yml" else f"evalbot run --config {shlex.quote(config)}"


def takes_commands(result: GateResult, destination: Destination) -> bool:
    """A run on a branch has no base, and no pull request to comment on."""
    return destination.on_github and result.base is not None


def _for_the_product(result: GateResult, destination: Destination) -> Iterator[str]:
    if not (product := result.traces):
        return
    if over_limits(product.severity, product.limits):
        yield "Fix the product, worst failure first."
        if takes_commands(result, destination):
            second = " (a FATAL takes a second person)" if product.severity["FATAL"] else ""
            yield f"For a false alarm, comment the `/evalbot dismiss` command beside it{second}."
        else:
            yield "For a false alarm, add the trace to the golden set as a pass."
    elif product.status == "blocked":
        yield "Read the newly failing cases, and fix the product."
    elif any(judge.gate and judge.unjudged for judge in product.judges):
        yield "Mend what kept the product's traces from being judged, and run again."
    elif not any(judge.gate for judge in product.judges):
        yield "Let a judge gate, or leave the product's traces out until one does."
    elif product.base and product.base.missing:
        yield "Check that the product ran every case to its end on both sides, and run it again."


def _for_mistakes(result: GateResult, destination: Destination) -> Iterator[str]:
    judges = in_the_way(result)
    if wrong := [j for j in judges if j.severity["FATAL"] or j.missed.exceeded or j.false_alarms.exceeded]:
        yield "Read the disagreements, then fix the judge, or the label if the judge was right."
        if result.severity["FATAL"]:
            yield "Only a waiver that names the trace lets a FATAL through."
        if any(judge.repeats == 1 for judge in wrong):
            yield "If its answers vary from run to run, set `repeats: auto`."
        if tunable := [j.name for j in wrong if j.kind == "prompt" and {"dev", "test"} <= j.splits.keys()]:
            by_bot = takes_commands(result, destination) and not destination.from_fork
            by_bot = by_bot and may_quote(result.quote, golden=True)
            how = "Comment `/evalbot fix" if by_bot else "Run `evalbot align"
            yield f"{how} {tunable[0]}` for a rubric edit that is measured on `test`."
    if any(judge.too_wide for judge in judges):
        yield "Lower the budget, or label more traces."
    if any(judge.leaked for judge in judges):
        yield "Move the traces that the judge was shown to `train`, or take them out of the rubric."


def _for_the_record(result: GateResult, destination: Destination) -> Iterator[str]:
    judges, run = in_the_way(result), run_command(result, destination)
    has_bot = takes_commands(result, destination)
    record = ", or comment `/evalbot record`" if has_bot and not destination.from_fork else ""
    if any(judge.errors and not is_skipped(judge) for judge in judges):
        yield f"Mend the cause of the errors, then `{run}` asks only for what is missing."
    elif any(judge.stale for judge in judges):
        yield f"Run `{run}` with a key and commit `.evalbot/records/`{record}."
        if has_bot and destination.from_fork:
            yield "Or a maintainer can comment `/evalbot run`, which asks with the repository's key."
    elif any(judge.uncommitted for judge in judges):
        # An overturned verdict is current, so a plain run would leave it as it is.
        run += " --verify all" if any(j.verification and j.verification.overturned for j in judges) else ""
        elsewhere = f" from the check's artifact, or run `{run}`{record}" if destination.on_github else ""
        yield f"Commit the fresh `.evalbot/records/`{elsewhere}."
    elif any(judge.verification and judge.verification.unverified for judge in judges):
        by_bot = "A maintainer can comment `/evalbot run`, which verifies them with the repository's key."
        yield by_bot if has_bot else "Run again with a key and a model that answers."


def _for_acceptance(result: GateResult, destination: Destination) -> Iterator[str]:
    if result.base and result.base.unreadable:
        on_github = "Check that the job has `contents: read`, and run it again."
        yield on_github if destination.on_github else "Check the ref, or fetch it."
    if not (command := accept_command(result, destination)):
        return
    what = " and ".join(dict.fromkeys(what for _, what in _awaiting(result)))
    if destination.on_github:
        yield f"A second person with write access can accept {what}, with the comment below."
    else:
        yield f"To accept {what}, run again with `{command}`."
