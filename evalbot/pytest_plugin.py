"""The `evalbot` fixture: assert that an aligned judge passes a trace."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from evalbot.core.errors import InputError, JudgeNotAligned, NoVerdict

if TYPE_CHECKING:
    from evalbot.api import Judge, Judgement

# These are raised without evalbot's own frames, whose arguments pytest would print.
_REFUSALS = (InputError, JudgeNotAligned, NoVerdict)


class Judges:
    """The config's judges by name, each loaded once."""

    def __init__(self, config: Path) -> None:
        self._config = config
        self._loaded: dict[str, Judge] = {}

    def __getitem__(self, name: str) -> "Judge":
        from evalbot.api import load_judge

        __tracebackhide__ = True
        if name not in self._loaded:
            self._loaded[name] = load_judge(name, self._config)
        return self._loaded[name]

    def assert_passes(self, name: str, trace: Mapping[str, Any]) -> "Judgement":
        """Fails the test unless the judge passes the trace. An unfinished trace fails it too."""
        __tracebackhide__ = True
        try:
            return self._require_pass(self[name].judge(trace))
        except _REFUSALS as error:
            raise error.with_traceback(None) from None

    async def assert_passes_async(self, name: str, trace: Mapping[str, Any]) -> "Judgement":
        __tracebackhide__ = True
        try:
            return self._require_pass(await self[name].judge_async(trace))
        except _REFUSALS as error:
            raise error.with_traceback(None) from None

    def _require_pass(self, judgement: "Judgement") -> "Judgement":
        from evalbot.report.escaping import for_log

        __tracebackhide__ = True
        if not judgement.passed:
            judge = self[judgement.judge]
            title = f"{judgement.severity}: `{judge.name}` fails this trace. {judge.failure}".rstrip()
            raise AssertionError(for_log(f"{title}\nReasoning: {judge._loggable(judgement.reasoning)}"))
        return judgement


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("evalbot_config", "The config that the evalbot fixture reads.", default="evalbot.yml")


@pytest.fixture(scope="session")
def evalbot(pytestconfig: pytest.Config) -> Judges:
    """The judges in evalbot.yml. One that is stale or misaligned is refused."""
    return Judges(pytestconfig.rootpath / pytestconfig.getini("evalbot_config"))
