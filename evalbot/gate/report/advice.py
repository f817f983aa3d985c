"""What a report tells its reader to do next: each open finding's advice, and how to accept one."""

from evalbot.gate.report.items import Reader
from evalbot.gate.result import GateResult
from evalbot.gate.result.finding import Advice


def next_steps(result: GateResult, reader: Reader) -> list[str]:
    """Each step once, in the words that apply to this reader."""
    if result.status == "pass":
        return []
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
    codes = _offers(result)
    if not codes or not reader.on_pull_request:
        return ""
    return f"/evalbot accept {' '.join(codes)}"


def _worded(advice: Advice, reader: Reader) -> str:
    wordings = [
        (reader.bot_can_push, advice.with_bot_push),
        (reader.has_bot, advice.with_bot),
        (reader.on_pull_request, advice.on_pull_request),
        (reader.destination.on_github, advice.on_github),
    ]
    text = next((wording for applies, wording in wordings if applies and wording is not None), advice.text)
    return text.replace("`evalbot run", f"`{reader.run}")


def _how_to_accept(result: GateResult, reader: Reader) -> str:
    offers = _offers(result)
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


def _offers(result: GateResult) -> dict[str, str]:
    """Each code that nobody has accepted yet, and what it stands for."""
    still_open = [finding for finding in result.findings if finding.is_open]
    if any(finding.invalidates_run for finding in still_open):
        return {}
    offers = {}
    for finding in still_open:
        if finding.acceptance and finding.acceptance.code:
            offers[finding.acceptance.code] = finding.acceptance.what
    # Accepting that evidence is missing would not help a blocked judge.
    has_blocked_judge = any(each.about == "judge" and each.status == "blocked" for each in still_open)
    if result.missing and not result.missing.accepted_by and not has_blocked_judge:
        offers[result.missing.code] = "the missing evidence"
    return offers
