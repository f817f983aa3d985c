"""`python`: a function from the repository decides."""

from collections.abc import Callable, Collection, Mapping
from functools import cached_property
from importlib import import_module
from typing import Any, cast

from evalbot.core.verdicts import Failure, Verdict
from evalbot.core.vocabulary import PYTHON_SKIPPED, Label
from evalbot.judges.base import Declaration, LocalJudge
from evalbot.judges.kinds import Sources
from evalbot.traces.trace import Fields, Trace


class _Guarded(dict[str, Any]):
    """Asking for a withheld field is an error, where `get` would give a verdict on nothing."""

    def __init__(self, fields: Fields, withheld: Collection[str]) -> None:
        super().__init__(fields)
        self._withheld = withheld

    def __contains__(self, name: object) -> bool:
        if name in self._withheld:
            raise LookupError(f"A judge never sees `{name}`, which is named like a person's label or note.")
        return super().__contains__(name)

    def get(self, name: str, default: Any = None, /) -> Any:
        return super().get(name) if name in self else default


class PythonJudge(LocalJudge):
    def __init__(self, declaration: Declaration, sources: Sources) -> None:
        super().__init__(declaration)
        self._module, self._name = str(self.config.python).split(":")
        self._code = sources.code()

    def files_read(self) -> object:
        if self._code is None or not self._code.provides(self._module):
            return None
        return {
            path: (data or b"").replace(b"\r\n", b"\n").hex()
            for path, data in self._code.files_used().items()
        }

    def content(self, trace: Trace) -> Fields:
        return self.pick(trace, self.shown) if self.config.show else self.all_but_annotations(trace)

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
        return _Guarded(content, withheld) if withheld else content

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
    """Half a surrogate pair could be written to no report."""
    return str(value).encode(errors="replace").decode()


def _verdict(answer: Any) -> Verdict | Failure:
    reasoning = None
    if isinstance(answer, Mapping):
        answer, reasoning = answer.get("verdict"), answer.get("reasoning")
    elif isinstance(answer, tuple) and len(answer) == 2:
        answer, reasoning = answer
    if not isinstance(answer, str) or answer.lower() not in ("pass", "fail"):
        return Failure('the function must return "pass" or "fail", alone or with its reasoning', repr(answer))
    return Verdict(cast(Label, answer.lower()), None if reasoning is None else _text(reasoning))
