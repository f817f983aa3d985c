"""Where a report will be read."""

import posixpath
from dataclasses import dataclass
from functools import cache
from urllib.parse import quote


@dataclass(frozen=True)
class Destination:
    """Where a report will be read, which decides its links and its advice."""

    config: str | None = None
    """The config's path as the reader would type it, where that is not the result's."""
    on_github: bool = False
    from_fork: bool = False
    """The bot cannot push to a fork."""
    bot_installed: bool = False
    """Whether the repository has the workflow that answers `/evalbot` comments."""
    files_url: str = ""
    """What a repository path is appended to, such as `https://github.com/o/r/blob/SHA/`."""
    run_url: str | None = None

    def link(self, file: str, line: int | None) -> str:
        """The address of a line of a file in the repository."""
        return f"{self.files_url}{_relative_address(file)}#L{line or 1}"


@cache
def _relative_address(file: str) -> str:
    # GitHub shows a table file as a grid, which has no line anchors.
    plain = "?plain=1" if file.endswith((".csv", ".tsv")) else ""
    # In a relayed result, a path with `..` would link to another repository.
    path = posixpath.normpath(f"/{file}").lstrip("/")
    return f"{quote(path)}{plain}"
