"""Builds the judges that a config declares."""

from collections.abc import Callable, Mapping, Sequence
from pkgutil import resolve_name

from evalbot.config.files import ConfigFiles
from evalbot.core.errors import InputError, suggest
from evalbot.core.vocabulary import Kind
from evalbot.judges.base import BaseJudge, Declaration, Sources
from evalbot.judges.rubric import Rubric
from evalbot.traces.trace import GoldenTrace

# Each is imported only for a config that has it, to keep `check` quick.
_CLASSES: dict[Kind, str] = {
    "prompt": "evalbot.judges.prompt:PromptJudge",
    "stages": "evalbot.judges.cascade:CascadeJudge",
    "verdict": "evalbot.judges.field:FieldJudge",
    "rule": "evalbot.judges.rule.judge:RuleJudge",
    "python": "evalbot.judges.python:PythonJudge",
}


class JudgeFactory:
    """Loads each judge once, when it is first needed."""

    def __init__(
        self,
        files: ConfigFiles,
        rubrics: Mapping[str, Rubric],
        golden: Callable[[str], Sequence[GoldenTrace]],
        *,
        run_python: bool,
    ) -> None:
        self.sources = Sources(files, rubrics, golden, self.get, run_python)
        self._loaded: dict[str, BaseJudge] = {}

    def declaration(self, name: str) -> Declaration:
        """The judge's entry in the config. Raises InputError for an unknown name."""
        files = self.sources.files
        if name not in files.config.judges:
            fix = suggest(name, files.config.judges)
            raise InputError(f"There is no judge `{name}`.", fix=fix, file=files.path)
        return Declaration(name, files.config, files.document)

    def get(self, name: str) -> BaseJudge:
        if name not in self._loaded:
            declaration = self.declaration(name)
            judge_class: type[BaseJudge] = resolve_name(_CLASSES[declaration.config.kind])
            self._loaded[name] = judge_class.load(declaration, self.sources)
        return self._loaded[name]
