"""Reads the base revision, and pairs its judges with the head's."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from evalbot.config.loader import load_config
from evalbot.config.schema import Config
from evalbot.core.errors import InputError
from evalbot.files.git import LocalGit
from evalbot.files.tree import Snapshot, Unreachable
from evalbot.gate.base import BaseEvidence
from evalbot.gate.lineage import JudgePair
from evalbot.gate.pairing import pair_judges
from evalbot.gate.result.change import Change, Goalposts
from evalbot.gate.result.gate import BaseRevision
from evalbot.pipeline.looks import read_looks
from evalbot.pipeline.measurement import Measurement, measure
from evalbot.pipeline.project import Project

if TYPE_CHECKING:  # Only a config with a `product` loads it.
    from evalbot.product.version import ProductDefinition

# A config is small, and each candidate may cost a request.
_MOST_CANDIDATE_BYTES = 1_000_000


@dataclass(frozen=True)
class BaseSource:
    """Where to get the base's files."""

    ref: str
    fetch: Callable[[], Snapshot]

    def open(self) -> Snapshot:
        """The files. They are fetched once, so that every step sees the same. Raises Unreachable."""
        if isinstance(self._fetched, Unreachable):
            raise self._fetched
        return self._fetched

    @cached_property
    def _fetched(self) -> Snapshot | Unreachable:
        try:
            return self.fetch()
        except Unreachable as error:
            return error


@dataclass(frozen=True)
class Base:
    """The base, as it was read."""

    evidence: BaseEvidence
    measurements: Sequence[Measurement] = ()
    files: Snapshot | None = None

    def goalposts(self, project: Project, judges: Iterable[Measurement]) -> Goalposts:
        """What the project, with these judges, demands less than this base."""
        # The project's own config may have been held to the base's `quote`.
        declared = load_config(project.files.document)
        return self.evidence.moved_goalposts(declared, [judge.evidence() for judge in judges])


def local_base(project: Project, ref: str) -> BaseSource:
    """The commit at which the checked-out branch left `ref`."""
    return BaseSource(ref, lambda: LocalGit(project.tree.root).files_at_fork(ref))


def read_base(source: BaseSource, project: Project, head: Mapping[str, Measurement]) -> Base:
    """Reads the base's judges. `head` is the project's as its files give them, before any model is asked.

    A change cannot repair its base, so a fault there is reported in the evidence, and not raised.
    """
    config = None
    try:
        files = source.open()
        old = project_in(files, project)
        if old is None:
            return Base(BaseEvidence(BaseRevision(ref=source.ref, first_run=True)), files=files)
        config = old.config
        old_looks = read_looks(old.files)
        # A judge that is gone from the head is read too, since removing it moves a goalpost.
        wanted = {*head, *config.guarded.difference(project.select())}
        measurements = [measure(old, name, on_base=True) for name in old.select() if name in wanted]
        old_product = _product_of(old)
    except (Unreachable, InputError) as error:
        revision = BaseRevision(ref=source.ref, unreadable=str(error))
        return Base(BaseEvidence(revision, config, is_broken=isinstance(error, InputError)))

    looks = read_looks(project.files)
    evidence = BaseEvidence(
        BaseRevision(ref=source.ref),
        config,
        pairs=_pairs(config, measurements, project, head),
        lost_looks=[name for name, note in old_looks.items() if looks.get(name) != note],
        product_changes=_product_changes(old_product, old, project) if old_product else (),
        runs_python=project.run_python,
    )
    return Base(evidence, measurements, files)


def moved_goalposts(source: BaseSource, project: Project) -> Goalposts:
    """What the project's files move against this base, with no model call and nobody's acceptance."""
    head = {name: measure(project, name) for name in project.select()}
    return read_base(source, project, head).goalposts(project, head.values())


def _product_of(project: Project) -> "ProductDefinition | None":
    if project.config.product is None:
        return None
    from evalbot.pipeline.product_definition import read_definition

    return read_definition(project)


def _product_changes(before: "ProductDefinition", base: Project, head: Project) -> list[Change]:
    from evalbot.product.goalposts import product_loosenings

    return list(product_loosenings(before, _product_of(head), base.tree.exists))


def _pairs(
    base_config: Config, base: Sequence[Measurement], project: Project, head: Mapping[str, Measurement]
) -> dict[str, JudgePair | None]:
    """Each of the base's judges beside its successor among `head`, or None where it was removed."""
    before = {measurement.name: measurement.evidence() for measurement in base}
    after = {name: measurement.evidence() for name, measurement in head.items()}
    if before.keys() - after.keys():
        # A judge that `--judge` leaves out may be one of the base's under a new name.
        for name in project.select():
            if name not in head and name not in base_config.judges:
                after[name] = measure(project, name).evidence()
    paired = pair_judges(before, after, base_config, project.config)
    pairs: dict[str, JudgePair | None] = {}
    for name in before:
        is_removed = name not in paired
        if is_removed or paired[name].head.name in head:
            pairs[name] = paired.get(name)
    return pairs


def project_in(files: Snapshot, head: Project) -> Project | None:
    """The base's config at the head's path, or else one that the head lacks: a move is no fresh start."""
    if files.exists(head.path):
        return head.in_revision(files, head.path)
    endings = (".yml", ".yaml", f".{head.path.rpartition('.')[2]}")
    gone = []
    for path, blob in files.blobs.items():
        with suppress(InputError):
            if path.endswith(endings) and blob.size < _MOST_CANDIDATE_BYTES and not head.tree.exists(path):
                gone.append(head.in_revision(files, path))

    def shared_judges(old: Project) -> int:
        return len(old.config.judges.keys() & head.config.judges.keys())

    return max(gone, key=shared_judges, default=None)
