"""One config with its files, golden traces and judges. It only wires these parts together."""

import os
from collections.abc import Sequence
from functools import partial
from typing import Self

from evalbot.config.files import ConfigFiles
from evalbot.core.errors import InputError
from evalbot.files.tree import Folder, Tree, in_repository
from evalbot.judges.base import BaseJudge, Declaration
from evalbot.judges.factory import JudgeFactory
from evalbot.judges.rubric import Rubrics
from evalbot.pipeline.golden_sets import GoldenSets
from evalbot.pipeline.golden_views import GoldenViews
from evalbot.pipeline.record_lookup import recorded_format
from evalbot.traces.trace import GoldenTrace


class Project:
    """What every command starts from. Each part reads its files once, when they are first needed."""

    def __init__(self, files: ConfigFiles, *, run_python: bool) -> None:
        self.files = files
        self.config = files.config
        self.tree = files.tree
        self.path = files.path
        self.run_python = run_python
        """Whether the repository's code may run."""
        self.rubrics = Rubrics(files)
        self.golden_sets = GoldenSets(files, self.rubrics)
        format_of = partial(recorded_format, files)
        self.judges = JudgeFactory(
            files, self.rubrics, self.golden_sets.traces, format_of, run_python=run_python
        )
        self.views = GoldenViews(self.golden_sets, self.judges)

    @classmethod
    def load(cls, tree: Tree, path: str, *, run_python: bool) -> Self:
        """Reads the config at `path` in a folder or a commit."""
        return cls(ConfigFiles.read(tree, path), run_python=run_python)

    @classmethod
    def open(cls, config: str | os.PathLike[str]) -> Self:
        """Reads a config on this machine."""
        root, path = in_repository(config)
        return cls.load(Folder(root), path.as_posix(), run_python=True)

    def with_config(self, data: object) -> "Project":
        """The same files, as if the config held `data`."""
        return Project(self.files.with_config(data), run_python=self.run_python)

    def in_revision(self, tree: Tree, path: str) -> "Project":
        """The project in another commit, whose code may run only if this one's may."""
        return Project.load(tree, path, run_python=self.run_python)

    def declaration(self, name: str) -> Declaration:
        return self.judges.declaration(name)

    def judge(self, name: str) -> BaseJudge:
        return self.judges.get(name)

    def golden(self, name: str) -> list[GoldenTrace]:
        return self.golden_sets.traces(name)

    @property
    def columns(self) -> list[str]:
        return self.golden_sets.columns

    def select(self, names: Sequence[str] = ()) -> list[str]:
        """The judges to gate, in the config's order: those named, or else all, and their references."""
        config = self.config
        for name in names:
            if not config.stands_alone(self.declaration(name).name):
                cause = f"`{name}` does not gate by itself: it is only a cascade's stage, or only grades."
                raise InputError(cause, fix="Give it `golden`, and a `cut` if it grades.")
        pending = list(names or filter(config.stands_alone, config.judges))
        chosen = set()
        while pending:
            name = pending.pop()
            chosen.add(name)
            reference = config.judges[name].reference
            if reference:
                pending.append(reference)
        return [name for name in config.judges if name in chosen]
