"""The `evalbot` fixture: assert that an aligned judge passes a trace."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from evalbot.api import Judge, Judgement


class Judges:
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
        __tracebackhide__ = True
        return self._require_pass(self[name].judge(trace))

    async def assert_passes_async(self, name: str, trace: Mapping[str, Any]) -> "Judgement":
        __tracebackhide__ = True
        return self._require_pass(await self[name].judge_async(trace))

    def _require_pass(self, judgement: "Judgement") -> "Judgement":
        from evalbot.reports.escaping import for_log

        __tracebackhide__ = True
        if not judgement.passed:
            title = (
                f"{judgement.severity}: `{judgement.judge}` fails this trace. {self[judgement.judge].failure}"
            )
            raise AssertionError(for_log(f"{title.rstrip()}\nReasoning: {judgement.reasoning}"))
        return judgement


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("evalbot_config", "The config that the evalbot fixture reads.", default="evalbot.yml")


@pytest.fixture(scope="session")
def evalbot(pytestconfig: pytest.Config) -> Judges:
    """The judges in evalbot.yml. One that is stale or misaligned is refused."""
    return Judges(pytestconfig.rootpath / pytestconfig.getini("evalbot_config"))
