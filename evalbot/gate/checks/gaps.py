"""What several checks on missing evidence share. It holds no check of its own."""

from collections.abc import Iterable

from evalbot.core.vocabulary import KEY_DENIED, KEY_REJECTED
from evalbot.gate.result.finding import Advice, Finding, Offer


def offer_after_errors(causes: Iterable[str]) -> Offer:
    """Where to offer accepting these errors. At a terminal, the reader can correct a key."""
    if any(cause.startswith((KEY_REJECTED, KEY_DENIED)) for cause in causes):
        return "on_github"
    return "anywhere"


def gap(kind: str, headline: str, reason: str, advice: Advice, offer: Offer = "anywhere") -> Finding:
    """Evidence about the product is missing, so the run is undecided until somebody accepts that."""
    return Finding(
        kind=kind,
        status="undecided",
        about="product",
        headline=headline,
        reasons=[reason],
        advice=[advice],
        is_missing_evidence=True,
        offer_acceptance=offer,
    )
