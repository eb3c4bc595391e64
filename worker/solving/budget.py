"""The limits of tokens and time, of one problem and of a whole run."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from threading import Lock

from cobeam.reasoning.errors import OutageError
from cobeam.reasoning.models import Completion, Sampling

_POLL_SECONDS = 0.05


@dataclass
class Reservation:
    tokens: int
    used: int = 0


class RunPausedError(OutageError):
    """The run has spent its `run_tokens`."""


class RunBudget:
    """One worker's view of what a run has spent. Any thread may use it."""

    def __init__(self) -> None:
        self._limit: int | None = None
        self._spent = self._unsaved = self._reserved = 0
        self._longest: int | None = None  # Of the samples so far.
        self._lock, self._saving = Lock(), Lock()

    @property
    def has_limit(self) -> bool:
        return self._limit is not None

    def save(self, spend: Callable[[int], tuple[int | None, int]]) -> None:
        """Report new tokens to `spend`, which gives the limit and all that has been spent."""
        with self._saving:
            limit, spent = spend(tokens := self._unsaved)
            with self._lock:
                self._limit, self._spent, self._unsaved = limit, spent, self._unsaved - tokens

    @asynccontextmanager
    async def admit(self, limits: Sequence[int]) -> AsyncIterator[list[int]]:
        """Let samples of these limits start. The block lists the tokens that each then took.

        They wait while those under way might use up the rest, so the limit is barely passed.
        """
        taken: list[int] = []
        while (reserved := self._reserve(limits)) is None:
            await asyncio.sleep(_POLL_SECONDS)
        try:
            yield taken
        finally:
            with self._lock:
                self._reserved -= reserved
                self._unsaved += sum(taken) if self.has_limit else 0
                self._longest = max([*taken, self._longest or 0]) or None

    def _reserve(self, limits: Sequence[int]) -> int | None:
        with self._lock:
            if self._limit is None or not limits:
                return 0
            if (left := self._limit - self._spent - self._unsaved) <= 0:
                raise RunPausedError("the run has reached run_tokens")
            if self._reserved >= left:
                return None
            likely = sum(min(limit, self._longest or limit) for limit in limits)
            self._reserved += likely
            return likely


class TokenBudget:
    """One problem's limits. Past them, samples end as if at `max_tokens`."""

    def __init__(
        self, tokens: int | None = None, seconds: float | None = None, run: RunBudget | None = None
    ) -> None:
        self.run = run or RunBudget()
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

    async def ration(
        self,
        samplings: Sequence[Sampling],
        draw: Callable[[Sequence[Sampling]], Awaitable[list[Completion]]],
    ) -> tuple[list[Completion], int]:
        """Draw samples within the tokens that are left, and count the new ones."""
        begun = sum(sampling.so_far.tokens for sampling in samplings)
        wanted = sum(sampling.max_tokens for sampling in samplings) - begun
        async with self.reserve(wanted) as grant:
            if rationed := grant.tokens < wanted:
                share = grant.tokens // len(samplings)
                samplings = [
                    replace(each, max_tokens=min(each.max_tokens, each.so_far.tokens + share))
                    for each in samplings
                ]
            samples = await draw(samplings)
            grant.used = sum(sample.tokens for sample in samples) - begun
        if rationed and any(sample.ending == "length" for sample in samples):
            self.limit_reached = "problem_tokens"
        return samples, grant.used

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
            self._left = max(0, self._left + grant.tokens - grant.used)
            self._outstanding -= 1
            self._returned.set()
