"""What `evalbot probe` found."""

from typing import ClassVar

from evalbot.core.vocabulary import Quote, Status
from evalbot.gate.result.parts import Part, Quoted, Usage
from evalbot.gate.result.probe import ProbeResult


class ProbeWithExample(ProbeResult):
    example: Quoted | None
    """A failure that the probe hides, after its edit. It is never from `test`."""


class ProbedJudgeResult(Part):
    is_golden: ClassVar[bool] = True

    name: str
    status: Status
    record_format: int
    caught: int
    unjudged: int
    """How many labelled failures got no verdict, and so could not be probed."""
    is_gated: bool
    """Whether the config has all these probes already."""
    probes: list[ProbeWithExample]


class ProbingResult(Part):
    status: Status
    quote: Quote
    judges: list[ProbedJudgeResult]
    usage: Usage
    stopped: str | None
