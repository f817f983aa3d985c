"""Which judges read a trace file, and how to read one that no judge names yet."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from evalbot.config.document import Document
from evalbot.config.judge import JudgeConfig
from evalbot.config.schema import Config
from evalbot.core.errors import InputError
from evalbot.judges.base import Declaration
from evalbot.pipeline.project import Project

NO_JUDGE = ""


def undeclared(id_fields: Sequence[str]) -> Declaration:
    """A nameless judge with every default, for reading a file that no judge names."""
    judge = JudgeConfig.model_construct(severity="RISKY", gate=False, id=tuple(id_fields) or ("id",))
    return Declaration(NO_JUDGE, Config.model_construct(judges={NO_JUDGE: judge}), Document("evalbot.yml"))


def golden_paths(project: Project, name: str) -> dict[Path, str]:
    """A judge's golden files: where each really is, and its name in messages."""
    return {(project.tree.root / file).resolve(): file for file in project.files.golden(name)}


def readers(project: Project, path: Path) -> list[str]:
    """The judges whose golden files include this one."""
    names = []
    for name in project.config.judges:
        # A judge whose files are missing is for `check` to report.
        with suppress(InputError):
            if path in golden_paths(project, name):
                names.append(name)
    return names
