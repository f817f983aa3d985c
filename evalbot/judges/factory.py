"""Builds the judges that a config declares."""

from collections.abc import Callable, Mapping, Sequence
from pkgutil import resolve_name

from evalbot.config.files import ConfigFiles
from evalbot.core.errors import InputError, suggest
from evalbot.core.vocabulary import NEWEST_FORMAT, Kind, RecordFormat
from evalbot.judges.base import BaseJudge, Declaration, ModelJudge, Sources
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
        format_of: Callable[[ModelJudge], RecordFormat],
        *,
        run_python: bool,
    ) -> None:
        self.sources = Sources(files, rubrics, golden, self.get, run_python)
        self._format_of = format_of
        self._loaded: dict[str, BaseJudge] = {}

    def move_to_newest_format(self) -> None:
        """From now on, every judge is asked in the newest words, whatever its record holds."""
        self._format_of = lambda judge: NEWEST_FORMAT
        self._loaded.clear()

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
            judge = judge_class.load(declaration, self.sources)
            if isinstance(judge, ModelJudge):
                judge = judge.in_format(self._format_of(judge))
            self._loaded[name] = judge
        return self._loaded[name]
