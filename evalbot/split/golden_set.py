"""Reads the rows of all the golden files for `split`, and writes their new splits."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from evalbot.core.digest import digest
from evalbot.core.errors import InputError
from evalbot.core.vocabulary import Split
from evalbot.files.editing import set_fields
from evalbot.files.limits import read_whole
from evalbot.files.rewriting import replace_unchanged
from evalbot.files.rows import Row, read_rows
from evalbot.gate.text_index import identity
from evalbot.judges.base import BaseJudge, Declaration, absent_from_all, fields_hint
from evalbot.pipeline.project import Project
from evalbot.pipeline.undeclared import golden_paths, undeclared
from evalbot.split.assignment import Member
from evalbot.traces.fields import as_text, lookup
from evalbot.traces.golden import golden_traces
from evalbot.traces.trace import BOOKKEEPING_FIELDS, CONTENT_FIELDS, Trace, is_bookkeeping

# The fields that a judge sees. Traces that are equal in those are duplicates.
View = Sequence[str]


@dataclass
class _GoldenFile:
    name: str
    data: bytes
    members: dict[int, Member] = field(default_factory=dict)
    """By the row's index."""


@dataclass
class GoldenSet:
    """The rows of the golden files. Those outside `chosen` are not split, but still tie their duplicates."""

    chosen: dict[Path, str]
    """The files to split, with their names as given. Empty for all of them."""
    columns: Sequence[str]
    files: dict[Path, _GoldenFile] = field(default_factory=dict)
    examples: set[Member] = field(default_factory=set)
    """The rows that a rubric shows as worked examples."""
    gating: set[str] = field(default_factory=set)

    @classmethod
    def read(
        cls, project: Project | None, files: Sequence[Path], id_fields: Sequence[str], group: str | None
    ) -> Self:
        """`files` are those to split, by default all. `group` overrides the config's."""
        known = project.columns if project else (*BOOKKEEPING_FIELDS, *CONTENT_FIELDS)
        columns = [*known, *id_fields]
        if group:
            columns.append(group)
        golden = cls({file.resolve(): str(file) for file in files}, columns)
        if project:
            for name, config in project.config.judges.items():
                judge_group = group or config.group or project.config.group
                views = _views(project, name)
                golden._add(project.declaration(name), golden_paths(project, name), views, judge_group)
                if config.gate:
                    golden.gating.add(name)
            group = group or project.config.group
        undeclared_files = {path: name for path, name in golden.chosen.items() if path not in golden.files}
        if undeclared_files:
            golden._add(undeclared(id_fields), undeclared_files, [CONTENT_FIELDS], group)
        return golden

    def members(self, path: Path) -> list[Member]:
        return list(self.files[path].members.values())

    def save(self, splits: Mapping[Member, Split]) -> None:
        """Writes the new splits. All edits are made before any is saved, so a bad file changes nothing."""
        edited = {}
        for path, file in self.files.items():
            newly_split = {index: member for index, member in file.members.items() if member in splits}
            edits = {index: {"split": splits[member]} for index, member in newly_split.items()}
            if edits:
                edited[path] = set_fields(file.data, file.name, edits, self.columns)
        for path, new in edited.items():
            replace_unchanged(path, self.files[path].name, self.files[path].data, new)

    def _add(
        self, declaration: Declaration, paths: dict[Path, str], views: Sequence[View], group: str | None
    ) -> None:
        """Reads one judge's files, and gives their members that judge's ties and labels."""
        judge = BaseJudge(declaration)
        rows = {name: self._read_rows(path, name, judge, views, group) for path, name in paths.items()}
        traces = golden_traces(rows, judge.config, judge.name)
        is_chosen = not self.chosen or not self.chosen.keys().isdisjoint(paths)
        if group and is_chosen and absent_from_all(group, traces):
            cause = f"No trace has the field `{group}` to group by."
            raise InputError(cause, fix=fields_hint(traces), file=traces[0].file)

        files = {name: self.files[path] for path, name in paths.items()}
        for trace in traces:
            member = files[trace.file or ""].members[trace.index]
            member.id = member.id or trace.id
            member.split = trace.split
            member.strata.add((judge.name, trace.label))
            if group:
                value = as_text(lookup(trace.fields, group)).strip()
                if value:
                    member.ties.add((group, value))
            if trace.id in judge.config.example_ids:
                self.examples.add(member)

    def _read_rows(
        self, path: Path, name: str, judge: BaseJudge, views: Sequence[View], group: str | None
    ) -> list[Row]:
        """A file's rows without their text, which is hashed into each member's ties to save memory."""
        if path not in self.files:
            self.files[path] = _GoldenFile(name, read_whole(path, name))
        file = self.files[path]
        needed = set(judge.hidden)
        if group:
            needed.add(group)
        needed |= {dotted.partition(".")[0] for dotted in needed}

        rows = []
        for row in read_rows(io.BytesIO(file.data), name, self.columns):
            member = file.members.setdefault(row.index, Member())
            trace = Trace("", row.fields)
            for view in views:
                texts = identity(judge.pick(trace, view) or judge.content(trace))
                if any(texts):
                    member.ties.add(digest(texts, 32))
            unneeded = [key for key in row.fields if key not in needed and not is_bookkeeping(key)]
            row.fields = row.fields | dict.fromkeys(unneeded, "")
            rows.append(row)
        return rows


def _views(project: Project, name: str) -> list[View]:
    """What a judge, or each of its stages, sees."""
    config = project.config.judges[name]
    if config.cascade_stages:
        return [view for stage in config.cascade_stages for view in _views(project, stage.judge)]
    if config.rubric_file and project.rubrics[name].placed:
        return [tuple(project.rubrics[name].placed)]
    return [config.show or CONTENT_FIELDS]
