"""What `--apply` writes, for `compare` and `align`: the winner's files, and its verdicts into the record."""

from collections.abc import Mapping, Sequence
from os.path import relpath
from pathlib import Path

from evalbot.config.schema import Config
from evalbot.core.errors import InputError
from evalbot.core.verdicts import Outcome, Stale, Verdict
from evalbot.files.tree import Folder
from evalbot.pipeline.measurement import measure
from evalbot.pipeline.model_caller import ModelCaller
from evalbot.pipeline.project import Project


class Applier:
    """It is made before the first call is paid for, and notes how the files stand then."""

    def __init__(self, project: Project, name: str, rubrics: Sequence[str], caller: ModelCaller) -> None:
        # A file outside the repository would be missing from every other clone, and from CI.
        inside = Folder(project.tree.root, confined=True)
        self._files = [inside.locate(path) for path in (project.path, *rubrics)]
        self.project, self._name, self._cache = project, name, caller.cache
        self._at_first = self._times()
        self.reused = 0

    def write(
        self, files: Mapping[str, bytes], own: Mapping[str, Outcome], labels: Mapping[str, Outcome]
    ) -> list[str]:
        """Returns the files that it changed. In a chain, `labels` are the reference's outcomes.

        From then on, `project` is the project as it was written.
        """
        tree, written = self.project.tree, list(files)
        with self._cache.exclusive("records"):
            # An edit would be lost, or a verdict recorded for a rubric or a trace that it was not given on.
            if changed := self._times() ^ self._at_first:
                file = relpath(min(changed)[0], tree.root)
                fix = "Nothing was applied. Run the command again; the answers are cached."
                raise InputError("The file changed during the run.", fix=fix, file=file)
            for path, data in files.items():
                tree.write(path, data)
            self.project = self.project.in_revision(tree, self.project.path)
            for record in measure(self.project, self._name).records:
                known = own if record.name == self._name else labels
                stale = (id for id, outcome in record.outcomes.items() if isinstance(outcome, Stale))
                reusable = {id: known[id] for id in stale if isinstance(known.get(id), Verdict)}
                self.reused += len(reusable)
                written += [record.path] if record.updated(reusable).save() else []
        return written

    def _times(self) -> set[tuple[Path, int]]:
        files = (*self._files, *self.project.files.declared())
        return {(file, file.stat().st_mtime_ns) for file in files if file.is_file()}


def built_on(changed: set[str], config: Config) -> list[str]:
    judges = config.judges
    changed = changed | {n for n in judges if any(s.judge in changed for s in judges[n].cascade_stages)}
    return [n for n in judges if config.stands_alone(n) and (n in changed or judges[n].reference in changed)]
