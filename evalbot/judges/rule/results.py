"""How a rule's single checks come out, and the verdict that they add up to."""

from collections.abc import Iterable
from typing import NamedTuple

from evalbot.core.verdicts import Failure, Location, Verdict
from evalbot.traces.conversation import ToolCall, Turn


class Place(NamedTuple):
    """A position in a trace. `Location` says what the numbers count."""

    field: str
    turn: int | None = None
    call: int | None = None


NOWHERE = Place("")


class PlacedReply(NamedTuple):
    turn: Turn
    place: Place


class PlacedCall(NamedTuple):
    call: ToolCall
    place: Place


class Breach(NamedTuple):
    """Why a check does not hold, and where. What is missing from a trace has no place."""

    reason: str
    place: Place = NOWHERE
    matched: str | None = None


class CheckResult(NamedTuple):
    """How one check came out on the part of a trace that could be read."""

    check: str
    """In the config's words alone, so that it may be shown where the trace may not."""
    breach: Breach | None
    is_final: bool = False
    """Whether nothing in a part that could not be read would change it."""
    obstacle: str | None = None
    """Why the check could not be made at all."""


def wanted(check: str, breach: Breach | None) -> CheckResult:
    """The result of a check that something is there. Once it holds, no more of the trace can change that."""
    return CheckResult(check, breach, is_final=breach is None)


def unwanted(check: str, breach: Breach | None) -> CheckResult:
    """The result of a check that something is absent. Once it fails, no more of the trace can change that."""
    return CheckResult(check, breach, is_final=breach is not None)


def despite_unread(unread: str | None, results: list[CheckResult]) -> list[CheckResult]:
    """The results, with an obstacle on each that an unread part might change. `unread` names that part."""
    if unread is None:
        return results
    obstacle = f"the trace holds {unread}, which evalbot cannot read"
    marked = []
    for result in results:
        if not result.is_final and not result.obstacle:
            result = result._replace(obstacle=obstacle)
        marked.append(result)
    return marked


def as_doubts(results: Iterable[CheckResult], why: str) -> list[CheckResult]:
    """The results of another possible reading of the trace. A breach there neither fails nor passes it."""
    doubts = []
    for result in results:
        if result.breach:
            result = result._replace(obstacle=why)
        doubts.append(result)
    return doubts


def conclude(results: list[CheckResult]) -> Verdict | Failure:
    """One sure breach fails the trace. Otherwise it passes only if every check could be made."""
    checks = []
    reasons = []
    locations = []
    for result in results:
        breach = result.breach
        if breach is None or result.obstacle:
            continue
        checks.append(result.check)
        reasons.append(breach.reason)
        place = breach.place
        if place != NOWHERE:
            locations.append(Location(result.check, place.field, place.turn, place.call, breach.matched))
    if checks:
        reasoning = " ".join(dict.fromkeys(reasons))
        return Verdict("fail", reasoning, failed_checks=list(dict.fromkeys(checks)), locations=locations)
    for result in results:
        if result.obstacle:
            detail = f"{result.obstacle[0].upper()}{result.obstacle[1:]}."
            return Failure(f"the rule cannot read what `{result.check}` needs", detail)
    return Verdict("pass", "Every check holds.")
