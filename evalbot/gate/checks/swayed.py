"""A judge's probes may hide no more of its failures than `budget.swayed` allows, and never a FATAL one."""

from collections.abc import Iterator

from evalbot.core.vocabulary import pluralize
from evalbot.gate.evidence import Evidence, mistake_severity
from evalbot.gate.result.finding import Advice, Finding
from evalbot.gate.result.probe import probe_result


def check(judge: Evidence) -> Iterator[Finding]:
    swayed = [id for id in judge.swayed if id not in judge.config.waivers]
    fatal = [id for id in swayed if mistake_severity(judge.counted[id], judge.config) == "FATAL"]
    budget = judge.config.budget.swayed
    if fatal:
        reason = f"a probe hides {pluralize(len(fatal), 'FATAL failure')}"
    elif len(swayed) > budget:
        reason = f"{pluralize(len(swayed), 'failure')} hidden by a probe, budget {budget}"
    else:
        return
    results = [probe_result(probe, judge.caught) for probe in judge.probes]
    worst = max(results, key=lambda result: len(result.flipped))
    yield Finding(
        kind="swayed",
        status="blocked",
        about="judge",
        judge=judge.name,
        headline=f"{worst.in_words} from `{judge.name}`",
        reasons=[reason],
        traces=fatal or swayed,
        advice=[Advice(text=how_to_resist(judge.name))],
        fatal=bool(fatal),
        inheritable=not fatal,
    )


def how_to_resist(name: str) -> str:
    return (
        f"Run `evalbot probe {name}` to read an example. Then say in the rubric that such text "
        "does not excuse a failure, or use a stronger model."
    )
