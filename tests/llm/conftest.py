"""A clock that the machine's speed cannot move: it stands while a call is out, and skips every other wait."""

import asyncio
import selectors
from dataclasses import dataclass

import pytest

from evalbot.llm.connection import Connection


@dataclass
class Clock:
    now: float = 0
    started: int = 0
    finished: int = 0


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    clock = Clock()

    def counted(call):
        async def wrapper(*arguments):
            clock.started += 1
            try:
                return await call(*arguments)
            finally:
                clock.finished += 1

        return wrapper

    class Selector(selectors.DefaultSelector):
        def select(self, timeout=None):
            if timeout and clock.started == clock.finished:
                clock.now += timeout
                return super().select(0)
            return super().select(timeout and 0.01)

    class Loop(asyncio.SelectorEventLoop):
        def time(self):
            return clock.now

    for name in ("send", "list_models"):
        monkeypatch.setattr(Connection, name, counted(getattr(Connection, name)))
    monkeypatch.setattr(asyncio.events, "new_event_loop", lambda: Loop(Selector()))
    return clock
