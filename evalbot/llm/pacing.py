"""When a call may go out: how many at once, and how long to wait for a model that answers nobody."""

import asyncio
import random
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

# Pauses double from a 512th of the patience to a 16th: by default, from a quarter of a second to 7.5 s.
_SHORTEST, _LONGEST = -9, -4
_SECONDS_BETWEEN_NOTICES = 20
_SECONDS_UNMENTIONED = 3


class Throttle:
    """The calls in flight are halved when the endpoint pushes back, and regained slowly."""

    def __init__(self, most: int) -> None:
        self.in_flight = 0
        self._most, self._limit = most, float(most)
        self._queue, self._freed = asyncio.Lock(), asyncio.Event()
        self._round = 0

    @asynccontextmanager
    async def slot(self) -> AsyncIterator[int]:
        """Yields the round to hand to `slow_down`."""
        async with self._queue:
            while self.in_flight >= int(self._limit):
                self._freed.clear()
                await self._freed.wait()
        self.in_flight += 1
        try:
            yield self._round
        finally:
            self.in_flight -= 1
            self._freed.set()

    def slow_down(self, started_in_round: int) -> None:
        # Calls that were already out when the limit fell say nothing about the new one.
        if started_in_round == self._round:
            self._round += 1
            self._limit = max(1.0, self._limit / 2)

    def speed_up(self) -> None:
        self._limit = min(self._most, self._limit + 1 / self._limit)


class Patience:
    """All workers on one model share one clock, and take turns to try."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.answers = 0
        self._clock = asyncio.get_running_loop().time
        self._turn = asyncio.Lock()
        self._answered = asyncio.Event()
        self._failing_since: float | None = None
        self._last_fault = 0.0
        self._turns = 0
        self._next_notice = 0.0

    def note_answer(self) -> None:
        self.answers += 1
        self._failing_since, self._turns = None, 0
        self._answered.set()

    def note_fault(self) -> None:
        self._last_fault = self._clock()
        if self._failing_since is None:
            self._failing_since = self._last_fault

    @property
    def waited(self) -> float:
        return 0 if self._failing_since is None else self._clock() - self._failing_since

    async def pause(self, tries: int, asked: float, cause: str) -> None:
        """Before one question's next try. An endpoint may ask for too short a wait, so that is a minimum."""
        seconds = min(max(asked, self._backoff(tries)), max(0, self.seconds - self.waited))
        self._show(cause, seconds)
        await asyncio.sleep(seconds)

    async def recovery(
        self, answers: int, cause: str, limit: float, check: Callable[[], Awaitable[None]] | None
    ) -> bool:
        """Waits until the model has given more than `answers` answers, and is False after `limit` seconds.

        `check` makes a call to see. With none, the caller gets a turn to make its own.
        """
        async with self._turn:
            while self.answers == answers:
                if check:
                    await check()
                if self.answers > answers:
                    break
                # Only a call that failed after the limit ends the wait, so the last moment is tried too.
                if self._failing_since is not None and self._last_fault - self._failing_since >= limit:
                    return False
                self._turns += 1
                seconds = min(self._backoff(self._turns), max(0, limit - self.waited))
                self._show(cause, self.waited + seconds)
                self._answered.clear()
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._answered.wait(), seconds)
                if not check:
                    break
        return True

    def _backoff(self, tries: int) -> float:
        return self.seconds * 2.0 ** min(_LONGEST, _SHORTEST + tries - 1) * random.uniform(0.75, 1)

    def _show(self, cause: str, seconds: float) -> None:
        if seconds >= _SECONDS_UNMENTIONED and self._clock() >= self._next_notice:
            self._next_notice = self._clock() + _SECONDS_BETWEEN_NOTICES
            print(f"Waiting: {cause}. {self.waited:.0f} s of at most {self.seconds:g} s.", file=sys.stderr)
