"""The rows of all the golden files, each one member however many judges read it, and their new splits."""

import io
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from evalbot.core.digest import digest
from evalbot.core.errors import InputError, listed
from evalbot.core.vocabulary import SPLITS, Split, pluralize
from evalbot.files.editing import set_fields
from evalbot.files.limits import read_whole
from evalbot.files.rewriting import replace_unchanged
from evalbot.files.rows import Row, read_rows
from evalbot.gate.leakage import identity
from evalbot.judges.base import BaseJudge, Declaration, absent_from_all, fields_hint
from evalbot.pipeline.project import Project
from evalbot.pipeline.undeclared import golden_paths, undeclared
from evalbot.split.assignment import Member, assign, tied_groups
from evalbot.traces.fields import as_text, lookup
from evalbot.traces.golden import golden_traces
from evalbot.traces.trace import BOOKKEEPING_FIELDS, CONTENT_FIELDS, Trace, is_bookkeeping


class GoldenSet:
    def __init__(
        self, project: Project | None, files: Sequence[Path], id_fields: Sequence[str], group: str | None
    ) -> None:
        """`files` are those to split, by default all. `group` overrides the config's."""
        self._group = group
        self.chosen = {file.resolve(): str(file) for file in files}
        known = project.columns if project else (*BOOKKEEPING_FIELDS, *CONTENT_FIELDS)
        self._columns = [*known, *id_fields, *([group] if group else [])]
        self._files: dict[Path, tuple[str, bytes]] = {}
        self.members: dict[Path, dict[int, Member]] = {}
        self.examples: set[Member] = set()
        self.gating: set[str] = set()
        if project:
            self.gating = {name for name, judge in project.config.judges.items() if judge.gate}
            for name in project.config.judges:
                self._add(project.declaration(name), golden_paths(project, name), _views(project, name))
        if loose := {path: name for path, name in self.chosen.items() if path not in self.members}:
            self._group = group or (project.config.group if project else None)
            self._add(undeclared(id_fields), loose, [CONTENT_FIELDS])

    def save(self, splits: Mapping[Member, Split]) -> None:
        """Every edit is made before any is saved, so that one bad file leaves all as they were."""
        edited = {}
        for path, members in self.members.items():
            if edits := {index: {"split": splits[m]} for index, m in members.items() if m in splits}:
                name, old = self._files[path]
                edited[path] = name, old, set_fields(old, name, edits, self._columns)
        for path, (name, old, new) in edited.items():
            replace_unchanged(path, name, old, new)

    def _add(self, declaration: Declaration, files: dict[Path, str], views: Sequence[Sequence[str]]) -> None:
        judge = BaseJudge(declaration)
        group = self._group or judge.config.group or declaration.whole.group
        needed = {*judge.hidden, *([group] if group else [])}
        needed |= {path.partition(".")[0] for path in needed}
        members = {name: self.members.setdefault(path, {}) for path, name in files.items()}
        rows: dict[str, list[Row]] = {name: [] for name in members}
        for path, name in files.items():
            if path not in self._files:
                self._files[path] = name, read_whole(path, name)
            for row in read_rows(io.BytesIO(self._files[path][1]), name, self._columns):
                whole = Trace("", row.fields)
                contents = (identity(judge.pick(whole, view) or judge.content(whole)) for view in views)
                member = members[name].setdefault(row.index, Member())
                member.ties |= {digest(texts, 32) for texts in contents if any(texts)}
                # A trace's text is dropped once it is hashed, so that memory follows the file's size.
                row.fields = {k: v if k in needed or is_bookkeeping(k) else "" for k, v in row.fields.items()}
                rows[name].append(row)
        traces = golden_traces(rows, judge.config, judge.name)
        is_chosen = not self.chosen or not self.chosen.keys().isdisjoint(files)
        if group and is_chosen and absent_from_all(group, traces):
            cause = f"No trace has the field `{group}` to group by."
            raise InputError(cause, fix=fields_hint(traces), file=traces[0].file)
        for trace in traces:
            member = members[trace.file or ""][trace.index]
            member.id, member.split = member.id or trace.id, trace.split
            member.strata.add((judge.name, trace.label))
            if group and (value := as_text(lookup(trace.fields, group)).strip()):
                member.ties.add((group, value))
            if trace.id in judge.config.example_ids:
                self.examples.add(member)


def _views(project: Project, name: str) -> list[Sequence[str]]:
    """The fields that a judge, or each of its stages, sees. Traces equal in those are duplicates."""
    config = project.config.judges[name]
    if config.cascade_stages:
        return [view for stage in config.cascade_stages for view in _views(project, stage.judge)]
    placed = tuple(project.rubrics[name].placed) if config.rubric_file else ()
    return [placed or config.show or CONTENT_FIELDS]


class SplitPlan:
    """What `evalbot split` is about to do, and how the golden set stands afterwards."""

    def __init__(self, golden: GoldenSet, seed: int) -> None:
        """Traces in files that are not being split still hold their duplicates and groups."""
        files, self._gating = (golden.chosen or golden.members).keys(), golden.gating
        self._members = [member for path in files for member in golden.members[path].values()]
        examples = [member for member in self._members if member in golden.examples and not member.split]
        for member in examples:
            member.split = "train"
        elsewhere = (m for path in golden.members if path not in files for m in golden.members[path].values())
        self._groups = tied_groups([*self._members, *(member for member in elsewhere if member.split)])
        self.splits = assign(self._groups, seed)
        self.splits.update(dict.fromkeys(examples, "train"))

    def summary(self) -> Iterator[str]:
        kept = len(self._members) - len(self.splits)
        yield f"New splits: {pluralize(len(self.splits), 'trace')}. {kept:,} already had one."
        counts = Counter(
            (judge, label, member.split or self.splits[member])
            for member in self._members
            for judge, label in member.strata
        )
        for judge in sorted({judge for judge, _, _ in counts}):
            width = max(len(judge), 10)
            yield f"\n{judge:<{width}}" + "".join(f"{split:>8}" for split in SPLITS)
            for label in ("fail", "pass", None):
                row = [counts[judge, label, split] for split in SPLITS]
                if label or any(row):
                    yield f"{label or 'unlabelled':<{width}}" + "".join(f"{count:>8,}" for count in row)

    def warnings(self) -> Iterator[str]:
        spread = [g for g in self._groups if len({member.split for member in g if member.split}) > 1]
        if spread:
            ids = listed(sorted(member.id for group in spread for member in group if member.split))
            yield f"Some duplicates or groups were already in different splits, and were not moved: {ids}."
        largest = max(map(len, self._groups), default=0)
        if self.splits and largest > max(len(self._members) / 4, 2):
            yield f"{largest:,} traces have to stay together, so the shares may be far from 15, 40 and 45%."
        trained = [member for member, split in self.splits.items() if split == "train"]
        if uncounted := sum(any(label and name in self._gating for name, label in m.strata) for m in trained):
            yield (
                f"The gate does not count `train`, which gets {pluralize(uncounted, 'labelled trace')}. "
                "If the base branch counts any of them, a second person must accept this change on its "
                "pull request."
            )
