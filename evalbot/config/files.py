"""A config file in its tree, and the way from its relative paths to the files that they name."""

import glob
import posixpath
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from evalbot.config.document import Document, KeyPath, parse_yaml
from evalbot.config.loader import load_config
from evalbot.config.schema import Config
from evalbot.core.errors import InputError
from evalbot.files.formats import is_lock_file
from evalbot.files.text import decode, refuse_conflict_markers
from evalbot.files.tree import Tree

_LONGEST_PATH = 250


@dataclass(frozen=True)
class ConfigFiles:
    """A checked config, and its files. Paths are POSIX, and start at the tree's root."""

    tree: Tree
    path: str
    """The config's own."""
    document: Document
    config: Config

    @classmethod
    def read(cls, tree: Tree, path: str) -> Self:
        """Reads and checks the config at `path`."""
        path = posixpath.normpath(path)
        if not tree.exists(path):
            fix = "Run `evalbot init`, or name yours with `--config`."
            raise InputError("There is no such config file.", fix=fix, file=path)
        document = parse_yaml(_read_text(tree, path), path)
        return cls(tree, path, document, load_config(document))

    def with_config(self, data: object) -> Self:
        """The same files, as if the config held `data`."""
        document = replace(self.document, data=data)
        return replace(self, document=document, config=load_config(document))

    @property
    def folder(self) -> str:
        return posixpath.dirname(self.path)

    @property
    def cache_folder(self) -> Path:
        return self.tree.root / self.folder / ".evalbot" / "cache"

    def resolve(self, relative: str) -> str:
        """The path from the root, for one that is relative to the config."""
        return posixpath.normpath(posixpath.join(self.folder, relative))

    def named_text(self, judge: str, key: str, relative: str) -> str:
        """The text of the file that a judge's dotted `key` names."""
        # People write the rubric itself where its path belongs.
        is_a_path = "\n" not in relative and len(relative) <= _LONGEST_PATH
        if not is_a_path or not self.tree.exists(self.resolve(relative)):
            where = ("judges", judge, *key.split("."))
            fix = f"`{key}` is the path of a file, relative to the config."
            raise self.document.error(where, f"There is no file `{relative[:80]}`.", fix)
        return _read_text(self.tree, self.resolve(relative))

    def golden(self, judge: str) -> list[str]:
        """A judge's golden files. Raises InputError for a path or glob that matches none."""
        return self.matching(self.config.judges[judge].golden, ("judges", judge, "golden"))

    def matching(self, patterns: Sequence[str], where: KeyPath) -> list[str]:
        """The files that the paths and globs under one key name. Raises InputError if one matches none."""
        files: list[str] = []
        for pattern in patterns:
            matches = [match for match in self._matches(pattern) if not is_lock_file(match)]
            if not matches:
                fix = "The path is relative to the config file."
                raise self.document.error(where, f"No file matches `{pattern}`.", fix)
            files += matches
        return list(dict.fromkeys(files))

    def declared(self, with_golden: bool = True) -> list[Path]:
        """The config, and the files that it names."""
        paths = [self.path]
        for name, judge in self.config.judges.items():
            paths += judge.named_files(self.folder)
            if with_golden:
                with suppress(InputError):
                    paths += self.golden(name)
        if self.config.product and with_golden:
            with suppress(InputError):
                paths += self.matching(self.config.product.cases, ("product", "cases"))
        return [self.tree.root / posixpath.normpath(path) for path in paths]

    def _matches(self, pattern: str) -> list[str]:
        """The file of that very name, which may hold brackets, or else those that match it as a glob."""
        path = self.resolve(pattern)
        if self.tree.exists(path):
            return [path]
        in_folder = posixpath.join(glob.escape(self.folder), pattern)
        return self.tree.glob(posixpath.normpath(in_folder))


def _read_text(tree: Tree, path: str) -> str:
    text = decode(tree.read(path) or b"", path)
    refuse_conflict_markers(text, path)
    return text
