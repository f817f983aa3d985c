"""Trace files that no judge names yet, which `review` and `split` also take."""

from collections.abc import Sequence
from pathlib import Path

from evalbot.config.document import Document
from evalbot.config.judge import JudgeConfig
from evalbot.config.schema import Config
from evalbot.judges.base import Declaration
from evalbot.pipeline.project import Project

NO_JUDGE = ""


def undeclared(id_fields: Sequence[str]) -> Declaration:
    """Reads traces as a judge with every default would."""
    judge = JudgeConfig.model_construct(severity="RISKY", gate=False, id=tuple(id_fields) or ("id",))
    return Declaration(NO_JUDGE, Config.model_construct(judges={NO_JUDGE: judge}), Document("evalbot.yml"))


def golden_paths(project: Project, name: str) -> dict[Path, str]:
    """A judge's golden files: where each really is, and its name in messages."""
    return {(project.tree.root / file).resolve(): file for file in project.golden_files(name)}
