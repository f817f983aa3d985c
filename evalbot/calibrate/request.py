"""What the command line said."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from evalbot.calibrate.scale import GradeScale
from evalbot.core.vocabulary import Quote
from evalbot.pipeline.project import Project


@dataclass(frozen=True)
class Request:
    config: Path
    table: Path | None
    reference: Sequence[str]
    judges: Sequence[str]
    scale: GradeScale | None
    fail: str | None
    cells: Sequence[str]
    runs: Sequence[Path]
    where: Sequence[str]
    ids: Sequence[str]
    query: str | None
    positions: Sequence[str]
    show: Sequence[str]
    queries: Path | None
    passages: Path | None
    sample: int | None
    seed: int
    show_test: bool
    is_shared: bool
    """Whether the report may be posted or logged. Only then does `quote` apply."""

    @cached_property
    def project(self) -> Project:
        return Project.open(self.config)

    @property
    def quote(self) -> Quote:
        return self.project.config.quote if self.is_shared and self.config.is_file() else "all"

    @property
    def columns(self) -> list[str]:
        """Those that options name, beside the raters'."""
        filtered = (condition.partition("=")[0].strip() for condition in self.where)
        return [*self.ids, *filter(None, [self.query]), *self.positions, *self.show, *filtered]
