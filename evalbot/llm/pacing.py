"""When a call may go out: how many at once, and how long to wait for a model that answers nobody."""

import asyncio
import random
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

# Pauses double between these shares of the longest wait: by default, from a quarter of a second to 7.5 s.
_FIRST_PAUSE = 1 / 512
_MOST_DOUBLINGS = 5
_SECONDS_BETWEEN_NOTICES = 20
_SECONDS_UNMENTIONED = 3


class Throttle:
    """Limits the calls in flight. The limit is halved when the endpoint pushes back, and regained slowly."""

    def __init__(self, most: int) -> None:
        self.in_flight = 0
        self._most = most
        self._limit = float(most)
        self._queue = asyncio.Lock()
        self._freed = asyncio.Event()
        self._round = 0

    @asynccontextmanager
    async def slot(self) -> AsyncIterator[int]:
        """Waits for room for one call, and yields the round to hand to `slow_down`."""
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


class Backoff:
    """Paces the retries on one model. All its workers share one clock, and take turns to try."""

    def __init__(self, longest_wait: float) -> None:
        self.longest_wait = longest_wait
        self.responses = 0
        """How many calls the model has completed or refused, which both show that it is up."""
        self._now = asyncio.get_running_loop().time
        self._turn = asyncio.Lock()
        self._responded = asyncio.Event()
        self._outage_began: float | None = None
        self._outage_last_seen = 0.0
        self._turns = 0
        self._next_notice = 0.0

    def note_response(self) -> None:
        self.responses += 1
        self._outage_began = None
        self._turns = 0
        self._responded.set()

    def note_outage(self) -> None:
        self._outage_last_seen = self._now()
        if self._outage_began is None:
            self._outage_began = self._outage_last_seen

    async def pause(self, tries: int, asked: float, cause: str) -> None:
        """Sleeps before one question's next try. The wait that the endpoint asked for is a minimum."""
        wanted = max(asked, self._pause_after(tries))
        seconds = min(wanted, max(0, self.longest_wait - self._waited))
        self._show(cause, seconds)
        await asyncio.sleep(seconds)

    async def wait_for_turn(self, responses_before: int, cause: str, limit: float) -> bool:
        """Waits for the caller's turn to try again. False once the outage has lasted `limit` seconds."""
        async with self._turn:
            if self.responses > responses_before:
                return True
            return await self._sit_out_turn(cause, limit)

    async def wait_for_recovery(
        self, responses_before: int, cause: str, limit: float, probe: Callable[[], Awaitable[object]]
    ) -> bool:
        """Calls `probe` until the model responds again. False once the outage has lasted `limit` seconds."""
        async with self._turn:
            while self.responses == responses_before:
                await probe()
                if self.responses == responses_before and not await self._sit_out_turn(cause, limit):
                    return False
        return True

    async def _sit_out_turn(self, cause: str, limit: float) -> bool:
        """Sleeps one pause, or until the model responds. False if the time is up."""
        # Only a call that failed after the limit ends the wait, so the last moment is tried too.
        if self._outage_began is not None and self._outage_last_seen - self._outage_began >= limit:
            return False
        self._turns += 1
        seconds = min(self._pause_after(self._turns), max(0, limit - self._waited))
        self._show(cause, self._waited + seconds)
        self._responded.clear()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._responded.wait(), seconds)
        return True

    @property
    def _waited(self) -> float:
        if self._outage_began is None:
            return 0
        return self._now() - self._outage_began

    def _pause_after(self, tries: int) -> float:
        share = _FIRST_PAUSE * 2.0 ** min(_MOST_DOUBLINGS, tries - 1)
        return self.longest_wait * share * random.uniform(0.75, 1)

    def _show(self, cause: str, seconds: float) -> None:
        if seconds < _SECONDS_UNMENTIONED or self._now() < self._next_notice:
            return
        self._next_notice = self._now() + _SECONDS_BETWEEN_NOTICES
        print(f"Waiting: {cause}. {self._waited:.0f} s of at most {self.longest_wait:g} s.", file=sys.stderr)
