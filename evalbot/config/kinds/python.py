"""The keys of a `python` judge."""

import posixpath
from typing import Annotated

from pydantic import Field

from evalbot.config.judge import JudgeConfig


class PythonConfig(JudgeConfig):
    kind = "python"
    runs_code = True

    python: Annotated[str, Field(pattern=r"^[\w.]+:\w+$")]
    """`module:function`, from this repository."""

    @property
    def module(self) -> str:
        return self.python.partition(":")[0]

    @property
    def function(self) -> str:
        return self.python.partition(":")[2]

    def named_files(self, folder: str) -> list[str]:
        """Each file that could hold the module: beside the config, or at the root."""
        stem = self.module.replace(".", "/")
        at_root = [f"{stem}.py", f"{stem}/__init__.py"]
        beside_config = [posixpath.join(folder, file) for file in at_root]
        return beside_config + at_root
