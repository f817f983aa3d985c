"""A project beside its base: which judges the change touched, and which goalposts it moved."""

import codecs
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from evalbot.config.schema import Config
from evalbot.core.errors import InputError
from evalbot.core.vocabulary import counted
from evalbot.files.git import LocalGit
from evalbot.files.tree import Snapshot, Unreachable
from evalbot.gate.cases import Detail
from evalbot.gate.comparison import compare, what_changed
from evalbot.gate.consent import AuthorMay, Consent, code_for_changes
from evalbot.gate.evidence import Evidence
from evalbot.gate.goalposts import clears_fatal, in_words, loosenings, moved, pair_judges
from evalbot.gate.lineage import Succession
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


def local_base(project: Project, ref: str) -> BaseSource:
    return BaseSource(ref, lambda: LocalGit(project.tree.root).files_at_fork(ref))


class Base:
    """The project as it is on the base of a change. With no `config`, there is nothing to compare with."""

    def __init__(self, source: BaseSource, head: Project, names: Collection[str]) -> None:
        """`names` are the judges that the head gates."""
        self.revision = BaseRevision(ref=source.ref)
        self.config: Config | None = None
        self.measurements: dict[str, Measurement] = {}
        self.looks: dict[str, bytes] = {}
        self.broken = False
        """Its files could be fetched, and are at fault."""
        try:
            files = source.open()
            project = (
                head.in_revision(files, head.path) if files.exists(head.path) else _moved_config(files, head)
            )
            self.revision.first_run = project is None
            if project:
                self.config, self.looks = project.config, project.looks()
                wanted = {*names, *self.config.guarded.difference(head.select())}
                self.measurements = {
                    n: Measurement(project, n, on_base=True) for n in project.select() if n in wanted
                }
        except (Unreachable, InputError) as error:
            self.revision.unreadable, self.broken = str(error), isinstance(error, InputError)


class ChangeReview:
    def __init__(self, source: BaseSource, project: Project, head: Mapping[str, Measurement]) -> None:
        """`head` is the project's judges as its files give them, before any model is asked."""
        self.base = base = Base(source, project, head)
        self._project = project
        self._pairs: dict[str, Succession | None] = {}
        self.touched: dict[str, list[str]] = {}
        if base.config and not base.revision.unreadable:
            before = {name: measurement.evidence() for name, measurement in base.measurements.items()}
            after = {name: measurement.evidence() for name, measurement in head.items()}
            if before.keys() - after.keys():
                # A judge that `--judge` leaves out may be one of the base's under a new name.
                others = (n for n in project.select() if n not in head and n not in base.config.judges)
                after |= {name: Measurement(project, name).evidence() for name in others}
            pairs = pair_judges(before, after, base.config, project.config)
            self._pairs = {n: pairs.get(n) for n in before if n not in pairs or pairs[n].head.name in head}
            self.touched = {name: ["new judge"] for name in head}
        self.successions = {pair.head.name: pair for pair in self._pairs.values() if pair}
        """By the head's name."""
        self.touched |= {name: what_changed(pair) for name, pair in self.successions.items()}

    @property
    def author_may(self) -> AuthorMay:
        """A lone maintainer must be able to mend a broken base."""
        if self.base.config and self.base.config.self_accept:
            return "yes"
        return "if admin" if self.base.broken else "no"

    def comparison(self, head: Evidence, detail: Detail) -> Comparison | None:
        pair = self.successions.get(head.name)
        return compare(replace(pair, head=head), detail) if pair else None

    def passes_on_the_base(self, name: str) -> set[str]:
        """The judge's traces that the base counts as a pass too."""
        pair = self.successions.get(name)
        return {now.id for old, now in pair.kept if old.label == "pass"} if pair else set()

    def goalposts(self, head: Mapping[str, Measurement], consent: Consent) -> Goalposts:
        if not (changes := self._changes({name: m.evidence() for name, m in head.items()})):
            return Goalposts(changes=[], code=None, reasons=[])
        author_may = self.author_may
        if author_may == "no" and {change.kind for change in changes} == {"self_accept_enabled"}:
            author_may = "if admin"
        # Whether a new pass needs acceptance rests on its verdict, so a run that skips the judge has no code.
        skipped = (p for p in self.successions.values() if p.head.config.python and not self._project.code())
        is_partial = any(clears_fatal(pair, trace) for pair in skipped for trace in pair.new)
        return Goalposts(
            changes=changes,
            code=None if is_partial else code_for_changes(changes),
            reasons=in_words(changes),
            accepted_by=consent.acceptance_of(changes, author_may),
        )

    def _changes(self, head: Mapping[str, Evidence]) -> list[Change]:
        project, base = self._project, self.base
        if base.revision.unreadable:
            # Nothing can be compared, so the acceptance covers all that the head demands.
            everything = [project.config.model_dump(mode="json"), *map(_all_of, head.values())]
            return [
                moved(
                    "base_unreadable", "the base cannot be read, so any goalpost may have moved", everything
                )
            ]
        if not base.config:
            return []
        pairs = {
            name: pair and replace(pair, head=head[pair.head.name]) for name, pair in self._pairs.items()
        }
        changes = list(loosenings(base.config, project.config, pairs))
        # With fewer looks on record, `align` would ask less of the next edit.
        looks = project.looks() if base.looks else {}
        if lost := [
            path for path, old in base.looks.items() if _content(looks.get(path, b"")) != _content(old)
        ]:
            description = f"{counted(len(lost), 'look')} at `test` removed from `{LOOKS}/`, or changed"
            changes.append(moved("look_removed", description, sorted(lost)))
        return changes


def _content(look: bytes) -> bytes:
    return b"".join(look.removeprefix(codecs.BOM_UTF8).split())


def _all_of(evidence: Evidence) -> object:
    content, cells = evidence.content, evidence.cells
    traces = {id: [content(t), t.severity, cells.get(id), t.label] for id, t in evidence.counted.items()}
    return evidence.definition, traces


def _moved_config(files: Snapshot, head: Project) -> Project | None:
    """A config that the base has and the head lacks, so that a move is no fresh start."""
    gone, endings = [], (".yml", ".yaml", f".{head.path.rpartition('.')[2]}")
    for path, blob in files.blobs.items():
        with suppress(InputError):
            if path.endswith(endings) and blob.size < _MOST_CANDIDATE_BYTES and not head.tree.exists(path):
                gone.append(head.in_revision(files, path))
    return max(gone, key=lambda old: len(old.config.judges.keys() & head.config.judges.keys()), default=None)
