"""What the command line asked to review."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class ReviewOptions:
    """The options of `evalbot review` that say what is labelled, and by whom."""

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
    """Whether the command is `draw`, which needs no rater and gives an unlisted file to every judge."""

    def command(self, *more: str) -> str:
        """The command that reviews the same files as the same rater, with `more` arguments."""
        words = ["evalbot", "review", *map(str, self.files)]
        if self.config != Path("evalbot.yml"):
            words += ["--config", str(self.config)]
        for judge in self.judges:
            words += ["--judge", judge]
        if self.id_fields:
            words += ["--id", ",".join(self.id_fields)]
        if self.rater:
            words += ["--rater", self.rater]
        return shlex.join([*words, *more])
