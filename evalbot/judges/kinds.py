"""The kinds of judge. Each is imported only for a config that has it, to keep `check` quick."""

from collections.abc import Sequence
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Protocol

from evalbot.core.vocabulary import Kind
from evalbot.judges.base import BaseJudge, Declaration
from evalbot.judges.rubric import Rubric
from evalbot.traces.trace import GoldenTrace

if TYPE_CHECKING:
    from evalbot.judges.repository_code import RepositoryCode

_CLASSES: dict[Kind, str] = {
    "prompt": "evalbot.judges.prompt:PromptJudge",
    "stages": "evalbot.judges.cascade:CascadeJudge",
    "verdict": "evalbot.judges.field:FieldJudge",
    "rule": "evalbot.judges.rule:RuleJudge",
    "python": "evalbot.judges.python:PythonJudge",
}


class Sources(Protocol):
    """What a judge may be built from, besides its declaration."""

    @property
    def rubrics(self) -> dict[str, Rubric]: ...

    def named_text(self, name: str, key: str, relative: str) -> str: ...

    def resolve(self, relative: str) -> str: ...

    def golden(self, name: str) -> Sequence[GoldenTrace]: ...

    def judge(self, name: str) -> BaseJudge: ...

    def code(self) -> "RepositoryCode | None": ...


def build(declaration: Declaration, sources: Sources) -> BaseJudge:
    judge: BaseJudge = resolve_name(_CLASSES[declaration.config.kind])(declaration, sources)
    return judge
