"""A changed product passes only if its trials ran until the answer was sure."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from evalbot.gate.collected import GateEvidence
from evalbot.gate.result.finding import Advice, Finding
from evalbot.gate.result.trial import StopReason


class _Wording(NamedTuple):
    headline: str
    advice: Advice
    offer_acceptance: Literal["anywhere", "on_github", "nowhere"] = "on_github"


def _run_again(when: str) -> Advice:
    """Running only the failed job again would repeat the gate, on the same trials."""
    return Advice(
        text=f"{when}, run again. The finished trials are kept.",
        on_github=f"{when}, re-run all the workflow's jobs. The finished trials are kept.",
        with_bot=f"{when}, comment `/evalbot run`. The finished trials are kept.",
    )


_WORDINGS: dict[StopReason, _Wording] = {
    "dry_run": _Wording(
        "this is a dry run, so the product was not run", Advice(text="Run it without `--dry-run`."), "nowhere"
    ),
    "no_key": _Wording(
        "the product was not run, since its judges have no key",
        Advice(text="Set the key, and run again.", on_github=""),
    ),
    "unjudged": _Wording("the trials stopped before the answer was sure", Advice()),
    "setup": _Wording(
        "the product was not run, since `setup` failed",
        Advice(
            text="Fix `setup`. The end of its stderr is printed above this report.",
            on_github="Fix `setup`. The `trial` job's log has its stderr, except under `quote: none`.",
        ),
    ),
    "crash": _Wording("the product does not run", Advice()),
    "base": _Wording(
        "the base does not run, so nothing was compared",
        Advice(text="The base runs in a clean checkout, so its `setup` must install all that git ignores."),
        "anywhere",
    ),
    "outage": _Wording("the product stopped answering", _run_again("Once it answers")),
    "not_handed_over": _Wording("the product's trials did not reach the gate", Advice()),
}


def check(evidence: GateEvidence) -> Iterator[Finding]:
    trial = evidence.trial
    if trial is None or trial.not_run is None:
        return
    wording = _WORDINGS[trial.stopped_by or "not_handed_over"]
    clause = trial.not_run[0].lower() + trial.not_run[1:].removesuffix(".")
    yield Finding(
        kind="product_not_run",
        status="undecided",
        about="product",
        headline=wording.headline,
        reasons=[clause],
        advice=[wording.advice],
        is_missing_evidence=True,
        offer_acceptance=wording.offer_acceptance,
    )
