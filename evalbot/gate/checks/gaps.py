"""The finding that several of the product's checks share. It holds no check of its own."""

from evalbot.gate.result.finding import Advice, Finding, Offer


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
