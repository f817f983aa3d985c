"""Counts how often a judge's edits have been evaluated on its `test` traces. Each time is called a look."""

import glob
import json
import posixpath
from typing import Literal

from pydantic import BaseModel, ValidationError

from evalbot.core.digest import digest
from evalbot.core.errors import InputError
from evalbot.files.text import decode
from evalbot.gate.text_index import identity
from evalbot.pipeline.looks import LOOKS
from evalbot.pipeline.project import Project

# Enough to know the same set again after most of it has changed.
_TRACES_NOTED = 32


class Look(BaseModel):
    """The note of one look. Each has a file of its own, so that two branches never conflict."""

    format: Literal[1]
    judge: str
    labels: list[str]
    """The fields that hold the labels, or the reference that gives them."""
    traces: list[str]
    """Digests of some of the traces' content."""


class Looks:
    """The committed looks at one judge's `test` traces."""

    def __init__(self, project: Project, name: str) -> None:
        self._tree = project.tree
        self._folder = project.files.resolve(LOOKS)
        self._noted: set[str] = set()
        judge = project.judge(name)
        held_out = [trace for trace in project.golden(name) if trace.split == "test"]
        self._traces = {digest(identity(judge.content(trace)), 8) for trace in held_out}
        labels = list(judge.config.label.field)
        if judge.config.reference:
            labels = [judge.config.reference]
        self._look = Look(format=1, judge=name, labels=labels, traces=sorted(self._traces)[:_TRACES_NOTED])

    def note(self, key: object) -> str:
        """Writes the note of a look, and returns its path. A look with the same key is the same look."""
        path = posixpath.join(self._folder, f"{digest([self._look.judge, key])}.json")
        # A note that counts is left alone, since changing a committed one needs acceptance.
        if not (self._tree.exists(path) and self._is_at_these_traces(path)):
            self._tree.write(path, f"{json.dumps(self._look.model_dump())}\n".encode())
        self._noted.add(path)
        return path

    def count(self) -> int:
        """How many looks there have been. Raises InputError for a note that cannot be read."""
        committed = self._tree.glob(posixpath.join(glob.escape(self._folder), "*.json"))
        return sum(map(self._is_at_these_traces, self._noted.union(committed)))

    def _is_at_these_traces(self, path: str) -> bool:
        """Whether the look counts here. It still does after the judge is renamed, or traces are added."""
        try:
            look = Look.model_validate_json(decode(self._tree.read(path) or b"", path))
        except ValidationError:
            cause = "`evalbot align` keeps its count of looks at `test` here, and cannot read this file."
            fix = "Restore it from git, or upgrade evalbot if a later version wrote it."
            raise InputError(cause, fix=fix, file=path) from None
        is_same_judge = look.judge == self._look.judge or look.labels == self._look.labels
        return is_same_judge and not self._traces.isdisjoint(look.traces)
