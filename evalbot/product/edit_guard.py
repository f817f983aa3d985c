"""Notices that the work tree's product was edited while it ran.

Trials of a half-edited product must not be stored under the key of the unedited one.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from evalbot.core.errors import InputError, listed
from evalbot.product.side import Side
from evalbot.product.version import Listing, ProductVersion
from evalbot.product.work_tree import list_work_tree


class EditGuard:
    """As it exits, it discards the head's new trials and raises InputError if the product was edited."""

    def __init__(self, root: Path, head: Side, warn: Callable[[str], None]) -> None:
        self._root = root
        self._head = head
        self._warn = warn
        self._has_started = False
        self._paths_before_setup: set[str] = set()
        self._expected: Listing = {}

    def __enter__(self) -> None:
        pass

    def __exit__(self, exception: type[BaseException] | None, *details: object) -> None:
        if not self._head.runs:
            return
        now = self._files_now()
        self._warn_of_new_files(now)
        files = self._head.version.files
        edited = sorted(path for path in files if now.get(path) != self._expected.get(path))
        if not edited:
            return
        self._head.forget([trial for trial in self._head.all if trial.is_new])
        if exception is None:
            cause = f"{listed(edited, 3)} changed while the product was running, so its trials are discarded."
            raise InputError(cause, fix="Run again. If the product writes there, exclude that with `paths`.")

    @contextmanager
    def installing(self, version: ProductVersion) -> Iterator[None]:
        """Allows the head's first `setup` to edit the product, as an installer does its lock file."""
        if self._has_started or version is not self._head.version:
            yield
            return
        self._has_started = True
        self._paths_before_setup = set(self._files_now())
        yield
        self._expected = self._files_now() if version.config.setup else version.files

    def _warn_of_new_files(self, now: Listing) -> None:
        added = sorted(now.keys() - self._paths_before_setup)
        if added:
            self._warn(
                f"warning: {listed(added, 3)} appeared while the product ran, and will count as a change "
                "to it. Have git ignore what the product and `setup` write."
            )

    def _files_now(self) -> Listing:
        version = self._head.version
        listing = list_work_tree(self._root, version.definition.paths.select)
        return replace(version, listing=listing).files
