"""A problem's limits of tokens and time. Past them, samples end as if at `max_tokens`."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass


@dataclass
class Reservation:
    tokens: int
    used: int = 0


class TokenBudget:
    def __init__(self, tokens: int | None = None, seconds: float | None = None) -> None:
        self.limit_reached: str | None = None
        self._left = tokens
        self._deadline = time.monotonic() + (seconds or math.inf)
        self._waits: list[Callable[[], float]] = []
        self._outstanding = 0
        self._turn, self._returned = asyncio.Lock(), asyncio.Event()

    def exclude_wait(self, waited_seconds: Callable[[], float]) -> None:
        """Leave a wait that is not the problem's doing out of its time."""
        self._waits.append(waited_seconds)

    def out_of_time(self) -> bool:
        overdue = time.monotonic() - self._deadline
        if late := overdue > 0 and overdue > sum(waited() for waited in self._waits):
            self.limit_reached = "problem_seconds"
        return late

    @asynccontextmanager
    async def reserve(self, wanted: int) -> AsyncIterator[Reservation]:
        """Reserve tokens in order. A call gets less only once those before it have ended.

        So what a call is granted does not depend on which of the others ends first.
        """
        if self._left is None:
            yield Reservation(wanted)
            return
        async with self._turn:
            while wanted > self._left and self._outstanding:
                self._returned.clear()
                await self._returned.wait()
            grant = Reservation(min(wanted, self._left))
            self._left -= grant.tokens
            self._outstanding += 1
        try:
            yield grant
        finally:
            self._left += grant.tokens - grant.used
            self._outstanding -= 1
            self._returned.set()
