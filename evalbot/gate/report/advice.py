"""What a report tells its reader to do next: each open finding's advice, and how to accept one."""

import re

from evalbot.gate.report.items import Reader
from evalbot.gate.result.finding import Advice, DecidedFinding
from evalbot.gate.result.gate import GateResult

_COMMAND = re.compile(r"(?<=`)evalbot (run|check|align|trial|probe|review)\b")


def next_steps(result: GateResult, reader: Reader) -> list[str]:
    """Each step once, in the words that apply to this reader."""
    if result.status == "pass":
        return _steps_after_pass(result, reader)
    steps = []
    advised_kinds = set()
    for finding in result.findings:
        # The first finding of a kind speaks for the others, so that many judges give no longer a list.
        if finding.is_open and finding.kind not in advised_kinds:
            advised_kinds.add(finding.kind)
            steps += [_worded(advice, reader) for advice in finding.advice]
    steps.append(_how_to_accept(result, reader))
    return [step for step in dict.fromkeys(steps) if step]


def accept_comment(result: GateResult, reader: Reader) -> str:
    """The comment that accepts all that is on offer. Empty where there is nothing, or nowhere to comment."""
    codes = _offers(result, reader)
    if not codes or not reader.on_pull_request:
        return ""
    return f"/evalbot accept {' '.join(codes)}"


def _steps_after_pass(result: GateResult, reader: Reader) -> list[str]:
    """A pass needs no step, unless it gated nothing and there is a product that could have been run."""
    gated_something = result.gating_judges or result.trial or result.traces
    if gated_something or not result.declares_product:
        return []
    return [f"To run the product and judge its outputs, run `{reader.command('trial')}`."]


def _worded(advice: Advice, reader: Reader) -> str:
    """The most specific wording that applies to this reader, with their config in its commands."""
    wordings = [
        (reader.bot_can_push, advice.with_bot_push),
        (reader.has_bot, advice.with_bot),
        (reader.on_pull_request, advice.on_pull_request),
        (reader.destination.on_github, advice.on_github),
    ]
    text = next((wording for applies, wording in wordings if applies and wording is not None), advice.text)
    return _COMMAND.sub(lambda match: reader.command(match[1]), text)


def _how_to_accept(result: GateResult, reader: Reader) -> str:
    offers = _offers(result, reader)
    if not offers:
        return ""
    what = " and ".join(dict.fromkeys(offers.values()))
    offer = f"A second person with write access can accept {what}, with the comment below."
    if reader.has_bot:
        return offer
    if reader.on_pull_request:
        return f"{offer} Then re-run this check."
    if reader.destination.on_github:
        return ""
    options = " ".join(f"--accept {code}" for code in offers)
    return f"To accept {what}, run again with `{options}`."


def _offers(result: GateResult, reader: Reader) -> dict[str, str]:
    """Each code that nobody has accepted yet and that this reader may need, with what it stands for."""
    still_open = [finding for finding in result.findings if finding.is_open]
    if any(finding.invalidates_run for finding in still_open):
        return {}
    offers = {}
    for finding in still_open:
        if finding.acceptance and finding.acceptance.code and _is_offered(finding, reader):
            offers[finding.acceptance.code] = finding.acceptance.what
    if result.missing and _needs_to_accept_gaps(still_open, reader):
        offers[result.missing.code] = "the missing evidence"
    return offers


def _needs_to_accept_gaps(still_open: list[DecidedFinding], reader: Reader) -> bool:
    """Whether evidence is missing that the reader may be unable to supply, and accepting that would help."""
    gaps = [finding for finding in still_open if finding.is_missing_evidence]
    on_judges = [finding for finding in still_open if finding.about == "judge"]
    if any(not finding.is_missing_evidence and not finding.acceptance for finding in on_judges):
        return False
    return bool(gaps) and all(_is_offered(finding, reader) for finding in gaps)


def _is_offered(finding: DecidedFinding, reader: Reader) -> bool:
    if finding.offer_acceptance == "on_github":
        return reader.destination.on_github
    return finding.offer_acceptance == "anywhere"
