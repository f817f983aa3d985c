"""`python`: a function from the repository decides."""

from collections.abc import Callable, Collection, Mapping
from functools import cached_property
from importlib import import_module
from typing import Any, Self, cast

from evalbot.config.kinds.python import PythonConfig
from evalbot.core.verdicts import Failure, Verdict
from evalbot.core.vocabulary import PYTHON_SKIPPED, Label
from evalbot.judges.base import Declaration, LocalJudge, Sources
from evalbot.judges.repository_code import RepositoryCode
from evalbot.traces.trace import Fields, Trace


class _Guarded(dict[str, Any]):
    """A trace's fields, where asking for a withheld one is an error.

    A plain `get` would return None, and the function would give a verdict on nothing.
    """

    def __init__(self, fields: Fields, withheld: Collection[str]) -> None:
        super().__init__(fields)
        self._withheld = withheld

    def __contains__(self, name: object) -> bool:
        if name in self._withheld:
            raise LookupError(f"A judge never sees `{name}`, which is named like a person's label or note.")
        return super().__contains__(name)

    def get(self, name: str, default: Any = None, /) -> Any:
        if name not in self:
            return default
        return self[name]


class PythonJudge(LocalJudge):
    """Calls the function with a trace's fields."""

    config: PythonConfig

    def __init__(self, declaration: Declaration, code: RepositoryCode | None) -> None:
        """`code` is None where the repository's code must not run."""
        super().__init__(declaration)
        self._module = self.config.module
        self._name = self.config.function
        self._code = code

    @classmethod
    def load(cls, declaration: Declaration, sources: Sources) -> Self:
        if not sources.run_python:
            return cls(declaration, code=None)
        files = sources.files
        return cls(declaration, RepositoryCode(files.tree, [files.folder, ""]))

    def files_read(self) -> object:
        if self._code is None or not self._code.provides(self._module):
            return None
        contents = {}
        for path, data in self._code.files_used().items():
            with_lf = (data or b"").replace(b"\r\n", b"\n")
            contents[path] = with_lf.hex()
        return contents

    def content(self, trace: Trace) -> Fields:
        if self.config.show:
            return self.pick(trace, self.shown)
        return self.all_but_annotations(trace)

    def decide(self, trace: Trace) -> Verdict | Failure:
        if self._code is None:
            return Failure(PYTHON_SKIPPED)
        function = self._function
        outcome = self._code.run(lambda: _verdict(function(self._argument(trace))))
        if isinstance(outcome, BaseException):
            return Failure(f"`{self._name}` raised {type(outcome).__name__}", _text(outcome))
        return outcome

    def _argument(self, trace: Trace) -> Fields:
        content = self.content(trace)
        if self.config.show:
            return content
        # A field such as `note_text` is withheld for its name alone, and may be the product's own.
        withheld = trace.fields.keys() - content.keys() - self._annotations
        if withheld:
            return _Guarded(content, withheld)
        return content

    @cached_property
    def _function(self) -> Callable[[Fields], Any]:
        assert self._code is not None
        found = self._code.run(lambda: getattr(import_module(self._module), self._name))
        if isinstance(found, BaseException):
            raise self.declaration.error(
                "python",
                f"Cannot load `{self._module}:{self._name}`: {type(found).__name__}: {found}.",
                "Modules are found beside the config and at the repository's root. "
                "For code that needs your own dependencies in the Action, use a `verdict` judge.",
            )
        return cast(Callable[[Fields], Any], found)


def _text(value: object) -> str:
    """The value as text, without half surrogate pairs, which no report could hold."""
    return str(value).encode(errors="replace").decode()


def _verdict(answer: Any) -> Verdict | Failure:
    """Reads what the function returned: a word, a word with its reasoning, or a mapping of the two."""
    reasoning = None
    if isinstance(answer, Mapping):
        reasoning = answer.get("reasoning")
        answer = answer.get("verdict")
    elif isinstance(answer, tuple) and len(answer) == 2:
        answer, reasoning = answer
    if not isinstance(answer, str) or answer.lower() not in ("pass", "fail"):
        return Failure('the function must return "pass" or "fail", alone or with its reasoning', repr(answer))
    verdict = Verdict(cast(Label, answer.lower()))
    if reasoning is not None:
        verdict.reasoning = _text(reasoning)
    return verdict
