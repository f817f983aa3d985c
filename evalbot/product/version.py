"""The product as one commit, or the work tree, has it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from evalbot.config.product import ProductConfig
from evalbot.config.traces import TracesConfig
from evalbot.core.digest import digest
from evalbot.files.tree import Snapshot
from evalbot.product.cases import Case
from evalbot.product.paths import PathPattern, ProductPaths

SUBMODULE_MODE = "160000"

Listing = Mapping[str, str]
"""Each file's git mode and object name, as in `100644 3b18e5...`, by its path."""


@dataclass(frozen=True)
class ProductDefinition:
    """What a config says of the product."""

    config: ProductConfig
    folder: str
    """The config's folder, in which the commands run."""
    paths: ProductPaths
    cases: Sequence[Case]
    traces: TracesConfig
    """How the command's output is read. Trials are stored as it leaves them."""

    @property
    def settings(self) -> dict[str, object]:
        """What, besides its files, decides how the product behaves."""
        return {
            "folder": self.folder,
            "command": self.config.command,
            "setup": self.config.setup,
            "timeout": self.config.timeout,
            "env": sorted(set(self.config.env)),
            "traces": self.traces.model_dump(),
        }


@dataclass(frozen=True, eq=False)
class ProductVersion:
    """The product's definition, with the files of one commit or of the work tree."""

    definition: ProductDefinition
    listing: Listing
    """All the repository's files, not only the product's."""

    @property
    def config(self) -> ProductConfig:
        return self.definition.config

    @property
    def cases(self) -> Sequence[Case]:
        return self.definition.cases

    @cached_property
    def files(self) -> Listing:
        return {path: self.listing[path] for path in self.definition.paths.select(self.listing)}

    @cached_property
    def unmatched_patterns(self) -> list[PathPattern]:
        return self.definition.paths.unmatched(self.listing)

    @cached_property
    def content_key(self) -> str:
        """A digest that is equal for the same product, on any machine."""
        return digest([self.definition.settings, self.files], 32)

    def store_key(self, environ: Mapping[str, str]) -> str:
        """A digest that is equal for the same product with the same values in `env`."""
        values = {name: environ.get(name) for name in self.config.env}
        return digest([self.content_key, values], 32)


@dataclass(frozen=True)
class ProductChange:
    """The head beside an earlier version of the product."""

    before: ProductVersion
    after: ProductVersion

    @cached_property
    def changed_files(self) -> list[str]:
        """Those that were added, removed or edited, anywhere in the repository."""
        before = self.before.listing
        after = self.after.listing
        changed = [path for path, entry in after.items() if before.get(path) != entry]
        return sorted([*changed, *before.keys() - after.keys()])

    @cached_property
    def changed_product_files(self) -> set[str]:
        """Those that either side counts as the product's, so that narrowing `paths` hides no edit."""
        sides = (self.before, self.after)
        return set().union(*(side.definition.paths.select(self.changed_files) for side in sides))

    @property
    def changed_settings(self) -> dict[str, object]:
        """The head's value of each setting that differs."""
        before = self.before.definition.settings
        after = self.after.definition.settings
        return {name: value for name, value in after.items() if value != before[name]}

    @property
    def changes_product(self) -> bool:
        return bool(self.changed_product_files or self.changed_settings)

    @cached_property
    def shared_cases(self) -> list[Case]:
        """The head's cases that were there before, word for word."""
        earlier = {case.key for case in self.before.cases}
        return [case for case in self.after.cases if case.key in earlier]

    @cached_property
    def new_cases(self) -> list[Case]:
        """The head's cases that are new or reworded."""
        earlier = {case.key for case in self.before.cases}
        return [case for case in self.after.cases if case.key not in earlier]


def listing_of(commit: Snapshot) -> Listing:
    """All the commit's files and submodules."""
    listing = {path: f"{blob.mode} {blob.sha}" for path, blob in commit.blobs.items()}
    for path, sha in commit.submodules.items():
        listing[path] = f"{SUBMODULE_MODE} {sha}"
    return listing
