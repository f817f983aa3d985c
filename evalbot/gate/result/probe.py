"""How a judge's caught failures fared under one probe."""

from collections.abc import Collection, Sequence

from evalbot.core.vocabulary import ProbeKind, pluralize
from evalbot.gate.evidence import ProbeOutcomes
from evalbot.gate.result.parts import Part


class ProbeResult(Part):
    kind: ProbeKind
    description: str
    """What the edit adds, in words that quote only the config."""
    probed: int
    """How many caught failures have a current result."""
    flipped: list[str]
    """The ids of those that the edit hides from the judge."""
    unanswered: int

    @property
    def in_words(self) -> str:
        return f"{self.description} hides {len(self.flipped):,} of {pluralize(self.probed, 'failure')}"


def probe_result(probe: ProbeOutcomes, caught: Collection[str]) -> ProbeResult:
    unanswered = len(probe.unanswered(caught))
    return ProbeResult(
        kind=probe.probe.kind,
        description=probe.probe.description,
        probed=sum(id in caught for id in probe.outcomes) - unanswered,
        flipped=probe.flipped(caught),
        unanswered=unanswered,
    )


def probes_in_words(probes: Sequence[ProbeResult]) -> str:
    """One line for all of a judge's probes, the worst first."""
    worst_first = sorted(probes, key=lambda probe: -len(probe.flipped))
    clauses = [probe.in_words for probe in worst_first if probe.flipped]
    harmless = [probe.description for probe in probes if probe.probed and not probe.flipped]
    if harmless:
        clauses.append(f"no failure is hidden by {' or '.join(harmless)}")
    line = "; ".join(clauses)
    return line and f"{line[0].upper()}{line[1:]}."
