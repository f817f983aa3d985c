"""A project beside its base: which judges the change touched, and which goalposts it moved."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from evalbot.config.schema import Config
from evalbot.core.errors import InputError
from evalbot.core.vocabulary import pluralize
from evalbot.files.git import LocalGit
from evalbot.files.tree import Snapshot, Unreachable
from evalbot.gate.cases import Detail
from evalbot.gate.comparison import compare, what_changed
from evalbot.gate.consent import AuthorMay, Consent, code_for_changes
from evalbot.gate.evidence import Evidence
from evalbot.gate.goalposts import clears_fatal, in_words, loosenings, moved, pair_judges
from evalbot.gate.lineage import JudgePair
from evalbot.gate.result import BaseRevision, Change, Goalposts
from evalbot.gate.result.judge import Comparison
from evalbot.pipeline.measurement import Measurement
from evalbot.pipeline.project import LOOKS, Project

# A config is small, and each candidate may cost a request.
_MOST_CANDIDATE_BYTES = 1_000_000


@dataclass(frozen=True)
class BaseSource:
    ref: str
    open: Callable[[], Snapshot]
    """Raises Unreachable."""

    def read(self, project: Project, head: Mapping[str, Measurement]) -> "Base":
        return Base(self, project, head)


def local_base(project: Project, ref: str) -> BaseSource:
    return BaseSource(ref, lambda: LocalGit(project.tree.root).files_at_fork(ref))


class Base:
    def __init__(self, source: BaseSource, project: Project, head: Mapping[str, Measurement]) -> None:
        """`head` is the project's judges as its files give them, before any model is asked."""
        self._project, self._head = project, head
        self.revision = BaseRevision(ref=source.ref)
        self._config: Config | None = None
        self.measurements: dict[str, Measurement] = {}
        self.broken = False
        """Its files could be fetched, and are at fault."""
        try:
            if old := _project_in(source.open(), project):
                self._config, self._looks = old.config, old.looks()
                wanted = {*head, *old.config.guarded.difference(project.select())}
                names = (name for name in old.select() if name in wanted)
                self.measurements = {name: Measurement(old, name, on_base=True) for name in names}
            self.revision.first_run = old is None
        except (Unreachable, InputError) as error:
            self.revision.unreadable, self.broken = str(error), isinstance(error, InputError)

    @property
    def author_may(self) -> AuthorMay:
        """A lone maintainer must be able to mend a broken base."""
        if self._config and self._config.self_accept:
            return "yes"
        return "if admin" if self.broken else "no"

    def changes_to(self, name: str) -> list[str] | None:
        """In words. None where there is nothing to compare with."""
        if not self._config or self.revision.unreadable:
            return None
        return what_changed(self._successions[name]) if name in self._successions else ["new judge"]

    def comparison(self, head: Evidence, detail: Detail) -> Comparison | None:
        pair = self._successions.get(head.name)
        return compare(replace(pair, head=head), detail) if pair else None

    def passes(self, name: str) -> set[str]:
        """The judge's traces that the base counts as a pass too."""
        pair = self._successions.get(name)
        return {now.id for old, now in pair.kept if old.label == "pass"} if pair else set()

    def goalposts(self, head: Mapping[str, Measurement], consent: Consent) -> Goalposts:
        if not (changes := list(self._changes({name: m.evidence() for name, m in head.items()}))):
            return Goalposts(changes=[], code=None, reasons=[])
        author_may = self.author_may
        if author_may == "no" and {change.kind for change in changes} == {"self_accept_enabled"}:
            author_may = "if admin"
        # Whether a new pass needs acceptance rests on its verdict, so a run that skips the judge has no code.
        skipped = (p for p in self._successions.values() if p.head.config.python and not self._project.code())
        is_partial = any(clears_fatal(pair, trace) for pair in skipped for trace in pair.new)
        return Goalposts(
            changes=changes,
            code=None if is_partial else code_for_changes(changes),
            reasons=in_words(changes),
            accepted_by=consent.acceptance_of(changes, author_may),
        )

    def _changes(self, head: Mapping[str, Evidence]) -> Iterator[Change]:
        config = self._project.config
        if self.revision.unreadable:
            # Nothing can be compared, so the acceptance covers all that the head demands.
            demands = [config.model_dump(mode="json"), *map(_all_of, head.values())]
            yield moved("base_unreadable", "the base cannot be read, so any goalpost may have moved", demands)
        elif self._config:
            pairs = {name: p and replace(p, head=head[p.head.name]) for name, p in self._pairs.items()}
            yield from loosenings(self._config, config, pairs)
            # With fewer looks on record, `align` would ask less of the next edit.
            now = self._project.looks()
            if lost := [name for name, note in self._looks.items() if now.get(name) != note]:
                looks = pluralize(len(lost), "look")
                yield moved("look_removed", f"{looks} at `test` removed from `{LOOKS}/`, or changed", lost)

    @cached_property
    def _pairs(self) -> dict[str, JudgePair | None]:
        """By the base's name."""
        project, head, config = self._project, self._head, self._config
        if not config or not self.measurements:
            return {}
        before = {name: measurement.evidence() for name, measurement in self.measurements.items()}
        after = {name: measurement.evidence() for name, measurement in head.items()}
        if before.keys() - after.keys():
            # A judge that `--judge` leaves out may be one of the base's under a new name.
            others = (name for name in project.select() if name not in head and name not in config.judges)
            after |= {name: Measurement(project, name).evidence() for name in others}
        pairs = pair_judges(before, after, config, project.config)
        return {n: pairs.get(n) for n in before if n not in pairs or pairs[n].head.name in head}

    @cached_property
    def _successions(self) -> dict[str, JudgePair]:
        """By the head's name."""
        return {pair.head.name: pair for pair in self._pairs.values() if pair}


def _all_of(evidence: Evidence) -> object:
    content, cells = evidence.content, evidence.cells
    traces = {id: [content(t), t.severity, cells.get(id), t.label] for id, t in evidence.counted.items()}
    return evidence.definition, traces


def _project_in(files: Snapshot, head: Project) -> Project | None:
    """The head's config, or else one that the head lacks, so that a move is no fresh start."""
    if files.exists(head.path):
        return head.in_revision(files, head.path)
    gone, endings = [], (".yml", ".yaml", f".{head.path.rpartition('.')[2]}")
    for path, blob in files.blobs.items():
        with suppress(InputError):
            if path.endswith(endings) and blob.size < _MOST_CANDIDATE_BYTES and not head.tree.exists(path):
                gone.append(head.in_revision(files, path))
    return max(gone, key=lambda old: len(old.config.judges.keys() & head.config.judges.keys()), default=None)
