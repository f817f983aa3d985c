"""A judge must get every FATAL trace right. No budget covers one, and only a waiver lets it through."""

from collections.abc import Iterator

from evalbot.core.vocabulary import pluralize
from evalbot.gate.checks.budget import how_to_fix
from evalbot.gate.evidence import Evidence
from evalbot.gate.result.finding import Advice, Finding


def check(judge: Evidence) -> Iterator[Finding]:
    unwaived = [*judge.unwaived_mistakes("missed"), *judge.unwaived_mistakes("false_alarms")]
    fatal = [id for id in unwaived if judge.mistakes[id] == "FATAL"]
    if not fatal:
        return
    mistakes = pluralize(len(fatal), "FATAL mistake")
    first_step, *other_steps = how_to_fix(judge)
    waive = Advice(text="To merge with a FATAL mistake, name its trace under the judge's `waivers`.")
    yield Finding(
        kind="fatal",
        status="blocked",
        about="judge",
        judge=judge.name,
        headline=f"`{judge.name}` made {mistakes}",
        reasons=[mistakes],
        traces=fatal,
        advice=[first_step, waive, *other_steps],
        fatal=True,
    )
