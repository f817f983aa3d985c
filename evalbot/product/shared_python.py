"""The Python on the PATH, whose installed packages the work tree and the base's checkout would share."""

import json
import shutil
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from urllib.parse import unquote, urlsplit

_PRINT_FOLDERS = "import site; print(*site.getsitepackages(), site.getusersitepackages(), sep=chr(10))"


@dataclass(frozen=True)
class SharedPython:
    """Where `pip install` puts packages."""

    package_folders: list[str]

    @classmethod
    def on_path(cls, environ: Mapping[str, str]) -> Self:
        """Asks the interpreter, since what the PATH holds may be a version manager's script."""
        path = environ.get("PATH")
        python = shutil.which("python", path=path) or shutil.which("python3", path=path)
        if python is None:
            return cls([])
        try:
            answer = subprocess.run(
                [python, "-c", _PRINT_FOLDERS],
                env=environ,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                timeout=60,
                check=True,
            )
        except (OSError, subprocess.SubprocessError):
            return cls([])
        return cls(answer.stdout.splitlines())

    def installed(self) -> dict[str, bytes]:
        """Each package with its version, and the folder or address that it came from, if it has one."""
        packages = {}
        for folder in self.package_folders:
            for details in Path(folder).glob("*.dist-info"):
                origin = details / "direct_url.json"
                packages[str(details)] = origin.read_bytes() if origin.is_file() else b""
        return packages

    def editable_sources(self) -> list[Path]:
        """The source folders that `pip install -e` linked to."""
        folders = []
        for text in filter(None, self.installed().values()):
            with suppress(ValueError):
                origin = json.loads(text)
                if origin.get("dir_info", {}).get("editable"):
                    project = Path(unquote(urlsplit(origin["url"]).path))
                    folders += [project / "src", project]
        return folders
