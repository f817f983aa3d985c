"""Imports a repository's modules from a Tree, so that a base commit's judge runs its own code."""

import os
import posixpath
import sys
from collections.abc import Callable, Sequence
from functools import cache
from importlib.abc import SourceLoader
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import spec_from_loader
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from evalbot.core.output import printing_to_stderr
from evalbot.files.tree import Tree

Done = TypeVar("Done")
# For each call of `run` that is under way, the files that its code has opened.
_watchers: list[set[str]] = []


class RepositoryCode(SourceLoader):
    """An import hook that finds and loads the modules in some folders of a tree."""

    def __init__(self, tree: Tree, folders: Sequence[str]) -> None:
        self._tree = tree
        self._folders = folders
        self._modules: dict[str, ModuleType] = {}
        self._found: dict[str, str] = {}
        self._opened: set[str] = set()

    def run(self, action: Callable[[], Done]) -> Done | BaseException:
        """Calls `action` with the repository's modules importable, and returns its result or its error.

        They are in `sys.modules` only meanwhile, so two commits' modules never meet.
        """
        _watch_opened_files()
        displaced = {name: sys.modules[name] for name in self._modules if name in sys.modules}
        sys.modules.update(self._modules)
        sys.meta_path.insert(0, self)
        _watchers.append(self._opened)
        try:
            with printing_to_stderr():
                return action()
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # sys.exit(0) must not turn the check green.
            return error
        finally:
            _watchers.pop()
            sys.meta_path.remove(self)
            self._modules = {name: sys.modules.pop(name) for name in self._found if name in sys.modules}
            sys.modules.update(displaced)

    def provides(self, module: str) -> bool:
        return module in self._modules

    def files_used(self) -> dict[str, bytes | None]:
        """The modules that it imported, and the repository's files that they opened."""
        root = self._tree.root.resolve()
        opened = (Path(file).resolve() for file in self._opened)
        inside = {file.relative_to(root).as_posix() for file in opened if file.is_relative_to(root)}
        return {path: self._tree.read(path) for path in inside | set(self._found.values())}

    def find_spec(self, name: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        parent = name.rpartition(".")[0]
        if parent and parent not in self._found:
            return None
        folders = self._folders
        if parent:
            folders = [posixpath.dirname(self._found[parent])]
        stems = [posixpath.join(folder, name.rpartition(".")[2]) for folder in folders]
        for stem in stems:
            for file in (f"{stem}/__init__.py", f"{stem}.py"):
                if self._tree.exists(file):
                    self._found[name] = file
                    return spec_from_loader(name, self)
        # As in Python itself, a folder without __init__.py yields to an installed package.
        if not parent and _is_installed(name):
            return None
        for stem in stems:
            if self._tree.glob(f"{stem}/**/*.py"):
                self._found[name] = f"{stem}/__init__.py"
                return ModuleSpec(name, None, is_package=True)
        return None

    def get_filename(self, fullname: str) -> str:
        return str(self._tree.root / self._found[fullname])

    def get_data(self, path: str) -> bytes:
        return self._tree.read(Path(os.path.relpath(path, self._tree.root)).as_posix()) or b""


def _is_installed(name: str) -> bool:
    spec = PathFinder.find_spec(name)
    return name in sys.builtin_module_names or bool(spec and spec.origin)


@cache
def _watch_opened_files() -> None:
    """Installs the hook that fills `_watchers`. A hook cannot be removed, so this runs once."""

    def on_event(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and _watchers and not isinstance(arguments[0], int):
            _watchers[-1].add(os.fsdecode(arguments[0]))

    sys.addaudithook(on_event)
