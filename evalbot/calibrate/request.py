"""What the user asked of `calibrate`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from evalbot.calibrate.scale import GradeScale
from evalbot.core.vocabulary import Quote
from evalbot.pipeline.project import Project


@dataclass(frozen=True)
class Request:
    """The command's options, as they were given."""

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
        if self.is_shared and self.config.is_file():
            return self.project.config.quote
        return "all"

    @property
    def columns(self) -> list[str]:
        """The columns that options name, apart from the raters'."""
        columns = list(self.ids)
        if self.query:
            columns.append(self.query)
        filtered = [condition.partition("=")[0].strip() for condition in self.where]
        return [*columns, *self.positions, *self.show, *filtered]
