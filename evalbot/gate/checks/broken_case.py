"""One case may not go from passing to failing, even if the rate over all the cases hides it."""

from collections.abc import Iterator

from evalbot.gate.collected import GateEvidence
from evalbot.gate.consent import code_for_case
from evalbot.gate.result.finding import Acceptance, Advice, Finding


def check(evidence: GateEvidence) -> Iterator[Finding]:
    trial = evidence.trial
    if trial is None:
        return
    for judge in evidence.judges:
        for broken in trial.broken:
            if broken.judge != judge.name or not broken.is_sure:
                continue
            on_head = f"{broken.head_failed} of {broken.head_trials} trials"
            on_base = f"{broken.base_failed} of {broken.base_trials} on the base"
            code = code_for_case(judge.name, judge.definition, broken.case, trial.own_changes)
            yield Finding(
                kind="broken_case",
                status="blocked",
                about="product",
                judge=judge.name,
                headline=f"the case `{broken.case}` broke: `{judge.name}` fails {on_head}, and {on_base}",
                reasons=[f"`{judge.name}` now fails the case `{broken.case}`"],
                traces=[broken.case],
                advice=[Advice(text="Read the newly failing cases, and fix the product.")],
                acceptance=Acceptance(code=code, what="the broken case as a trade-off"),
            )
