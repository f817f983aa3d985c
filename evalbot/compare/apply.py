"""What `--apply` writes, for `compare` and `align`: the winner's files, and its verdicts into the record."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os.path import relpath
from pathlib import Path

from evalbot.config.schema import Config
from evalbot.core.errors import InputError
from evalbot.core.verdicts import Outcome, Stale, Verdict
from evalbot.files.tree import Folder
from evalbot.pipeline.measurement import measure
from evalbot.pipeline.model_caller import ModelCaller
from evalbot.pipeline.project import Project

OutcomesByRecord = Mapping[str, Mapping[str, Outcome]]
"""By the record's name, and then by the trace's id."""


@dataclass(frozen=True)
class Written:
    """What applying a winner changed."""

    project: Project
    """As it is afterwards."""
    files: list[str]
    reused: int
    """How many verdicts went into the records without a new call."""


class Applier:
    """Writes a winner, unless the files changed while it was being found. Make it before the first call."""

    def __init__(self, project: Project, name: str, rubrics: Sequence[str], caller: ModelCaller) -> None:
        self._project = project
        self._name = name
        self._cache = caller.cache
        # A file outside the repository would be missing from every other clone, and from CI.
        repository = Folder(project.tree.root, confined=True)
        self._files = [repository.locate(path) for path in (project.path, *rubrics)]
        self._times_at_start = self._modification_times()

    def write(self, files: Mapping[str, bytes], outcomes: OutcomesByRecord) -> Written:
        """Writes the files, and fills the judge's records with those of the verdicts that they lack."""
        tree = self._project.tree
        written = list(files)
        reused = 0
        with self._cache.exclusive("records"):
            self._require_unchanged()
            for path, data in files.items():
                tree.write(path, data)
            project = self._project.in_revision(tree, self._project.path)
            for record in measure(project, self._name).records:
                verdicts = _verdicts_for_gaps(record.outcomes, outcomes.get(record.name, {}))
                reused += len(verdicts)
                if record.updated(verdicts).save():
                    written.append(record.path)
        return Written(project, written, reused)

    def _require_unchanged(self) -> None:
        """Otherwise someone's edit would be lost, or a verdict recorded for a text that it is not about."""
        now = self._modification_times()
        for file in sorted({*now, *self._times_at_start}):
            if now.get(file) != self._times_at_start.get(file):
                cause = "The file changed during the run, so nothing was applied."
                fix = "Run the command again. The answers are cached."
                raise InputError(cause, fix=fix, file=relpath(file, self._project.tree.root))

    def _modification_times(self) -> dict[Path, int]:
        files = [*self._files, *self._project.files.declared()]
        return {file: file.stat().st_mtime_ns for file in files if file.is_file()}


def affected_judges(changed: set[str], config: Config) -> list[str]:
    """The changed judges, the cascades that have one as a stage, and the judges measured against these."""
    changed = set(changed)
    for name, judge in config.judges.items():
        if any(stage.judge in changed for stage in judge.cascade_stages):
            changed.add(name)
    affected = []
    for name, judge in config.judges.items():
        if config.stands_alone(name) and (name in changed or judge.reference in changed):
            affected.append(name)
    return affected


def _verdicts_for_gaps(recorded: Mapping[str, Outcome], known: Mapping[str, Outcome]) -> dict[str, Outcome]:
    stale = [id for id, outcome in recorded.items() if isinstance(outcome, Stale)]
    return {id: known[id] for id in stale if isinstance(known.get(id), Verdict)}
