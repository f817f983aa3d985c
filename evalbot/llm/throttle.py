"""How many calls are in flight: halved when the endpoint pushes back, and regained slowly."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager


class Throttle:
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
