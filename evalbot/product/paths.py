"""Which of a repository's files are the product, by the patterns in `paths`."""

import posixpath
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property

from wcmatch import glob

_FLAGS = glob.GLOBSTAR | glob.DOTGLOB | glob.BRACE | glob.FORCEUNIX
_EVERYTHING = "**"
_OWN_FOLDER = "/.evalbot/"


@dataclass(frozen=True)
class PathPattern:
    """One entry of `paths`. It matches a file, or a folder with all that is in it."""

    glob: str
    """From the repository's root."""
    excludes: bool
    written: str

    def matches(self, paths: Iterable[str]) -> set[str]:
        # In a large repository, most paths are ruled out faster by their start than by a pattern.
        start = self._literal_start
        candidates = [path for path in paths if path.startswith(start)]
        if self.glob == f"{start}{_EVERYTHING}" and start[-1:] in ("", "/"):
            return set(candidates)
        return set(filter(self._expression.match, candidates))

    def covers(self, other: "PathPattern") -> bool:
        """Whether it is sure to match all that the other does."""
        folder = self.glob.removesuffix(f"/{_EVERYTHING}")
        return self.glob in (_EVERYTHING, other.glob) or f"{other.glob}/".startswith(f"{folder}/")

    def likely_meant(self, paths: Collection[str]) -> str | None:
        """For a pattern that matches nothing, a file or folder that it only just misses, from the root."""
        from_root = _parse(self.written, folder="").matches(paths)
        if from_root:
            return min(from_root)
        folder = ""
        for name in self.glob.split("/"):
            if glob.is_magic(name, flags=_FLAGS):
                return None
            inside = [path.removeprefix(folder) for path in paths if path.startswith(folder)]
            names = {path.partition("/")[0] for path in inside}
            if name not in names:
                close = get_close_matches(name, names, n=1, cutoff=0.75)
                return folder + close[0] if close else None
            folder += f"{name}/"
        return None

    @property
    def _literal_start(self) -> str:
        return re.split(r"[*?\[{\\]", self.glob)[0]

    @cached_property
    def _expression(self) -> re.Pattern[str]:
        # A folder may have brackets in its name, as `app/[id]` has.
        spellings = [self.glob, glob.escape(self.glob)]
        inside = [f"{spelling}/{_EVERYTHING}" for spelling in spellings]
        expressions, _ = glob.translate([*spellings, *inside], flags=_FLAGS)
        return re.compile("|".join(expressions))


class ProductPaths:
    """The patterns of one config. As in `.gitignore`, the last that matches a file decides."""

    def __init__(self, written: Sequence[str], folder: str, own_files: Iterable[str]) -> None:
        """`folder` is the config's. `own_files` are the config, cases, golden files and rubrics."""
        self.patterns = [_parse(text, folder) for text in written]
        if not self.patterns or self.patterns[0].excludes:
            self.patterns.insert(0, PathPattern(_EVERYTHING, excludes=False, written=_EVERYTHING))
        named = {pattern.glob for pattern in self.patterns if not pattern.excludes}
        self.own_files = set(own_files) - named

    def select(self, paths: Iterable[str]) -> set[str]:
        """Those of the paths that are the product's."""
        candidates = [path for path in paths if _OWN_FOLDER not in f"/{path}"]
        selected: set[str] = set()
        for pattern in self.patterns:
            if pattern.excludes:
                selected -= pattern.matches(selected)
            else:
                selected |= pattern.matches(candidates)
        return selected - self.own_files

    def unmatched(self, paths: Collection[str]) -> list[PathPattern]:
        """The including patterns that match none of the paths."""
        return [pattern for pattern in self.patterns if not pattern.excludes and not pattern.matches(paths)]

    def covers(self, other: "ProductPaths") -> bool:
        """Whether these patterns are sure to select all that the other's do, also in files to come."""
        own = _inclusions(self.patterns)
        return all(any(each.covers(wanted) for each in own) for wanted in _inclusions(other.patterns))


@dataclass(frozen=True)
class _Inclusion:
    """An including pattern, with the excluding ones that follow it."""

    pattern: PathPattern
    exceptions: Sequence[PathPattern]

    def covers(self, other: "_Inclusion") -> bool:
        """Whether it is sure to select all that the other does."""
        if not self.pattern.covers(other.pattern):
            return False
        return all(any(old.covers(new) for old in other.exceptions) for new in self.exceptions)


def _inclusions(patterns: Sequence[PathPattern]) -> list[_Inclusion]:
    inclusions = []
    for index, pattern in enumerate(patterns):
        if not pattern.excludes:
            exceptions = [later for later in patterns[index:] if later.excludes]
            inclusions.append(_Inclusion(pattern, exceptions))
    return inclusions


def _parse(text: str, folder: str) -> PathPattern:
    relative = text.removeprefix("!").lstrip("/")
    from_root = posixpath.normpath(posixpath.join(folder, relative))
    if from_root == ".":
        from_root = _EVERYTHING
    return PathPattern(from_root, excludes=text.startswith("!"), written=text)
