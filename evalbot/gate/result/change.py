"""The goalposts that a change moves: each way in which it makes the gate demand less."""

from typing import Literal

from evalbot.gate.result.parts import Part

Move = Literal[
    "key_changed",
    "max_rate_raised",
    "fields_changed",
    "rule_edited",
    "verdict_corrected",
    "pass_added",
    "look_removed",
    "base_unreadable",
    "self_accept_enabled",
    "quote_widened",
    "limit_raised",
    "judge_removed",
    "made_draft",
    "kind_changed",
    "budget_raised",
    "probe_removed",
    "severity_lowered",
    "waived",
    "deleted",
    "rewritten",
    "relabelled",
    "blanked",
    "moved_to_train",
]


class Change(Part):
    """One moved goalpost."""

    kind: Move
    judge: str | None = None
    id: str | None = None
    description: str
    digest: str | None = None
    """Pins the content, where the description cannot hold it."""


class Goalposts(Part):
    """All the goalposts that a change moves. One acceptance covers them together."""

    changes: list[Change]
    code: str | None
    """Identifies exactly these changes. None where there are none, or where some cannot be seen."""
    reasons: list[str]
    """The changes in words, grouped."""
    accepted_by: str | None = None
