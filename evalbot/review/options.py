"""What the command line asked to review."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class ReviewOptions:
    config: Path
    files: Sequence[Path] = ()
    judges: Sequence[str] = ()
    rater: str | None = None
    id_fields: Sequence[str] = ()
    show: Sequence[str] = ()
    show_test: bool = False
    traces: Sequence[str] = ()
    base_traces: Sequence[str] = ()
    """With `traces`, where a run's product traces are."""
    is_drawing: bool = False
    """`draw` gives a file that no judge names to all of them, and need not know who will label it."""
