"""Decides whether two answers are equivalent, for votes and for grades."""

import asyncio
import multiprocessing
from concurrent.futures import Future
from functools import lru_cache
from threading import Lock

from pebble import ProcessExpired, ProcessPool

from cobeam.reasoning.answers import Kind
from cobeam.reasoning.answers.equivalence import plainly_equivalent
from cobeam.reasoning.task import Equivalence, Verdict
from cobeam.worker import algebra


class Grader:
    """Formulas go to another process, since evaluating one like 9^{9^{9^9}} never ends."""

    def __init__(self, deadline_seconds: float = 10) -> None:
        self._deadline_seconds = deadline_seconds
        self._pool: ProcessPool | None = None
        self._lock = Lock()
        self._verify = lru_cache(maxsize=2**14)(self._schedule)

    def _strict(self, kind: Kind) -> Equivalence:
        """It raises TimeoutError when it cannot tell."""

        async def equivalent(first: str, second: str) -> bool:
            if (plain := plainly_equivalent(first, second, kind)) is not None:
                return plain
            try:
                # Shielded, as other jobs may be waiting for the same cached future.
                return await asyncio.shield(asyncio.wrap_future(self._verify(first, second)))
            except (ProcessExpired, MemoryError) as error:
                raise TimeoutError from error

        return equivalent

    def lenient(self, kind: Kind) -> Equivalence:
        """For voting: answers that cannot be compared in time count as different."""
        strict = self._strict(kind)

        async def equivalent(first: str, second: str) -> bool:
            try:
                return await strict(first, second)
            except TimeoutError:
                return False

        return equivalent

    async def grade(self, answer: str | None, gold: str | None, kind: Kind) -> Verdict:
        if gold is None:
            return "ungraded"
        if answer is None:
            return "unparsed"
        try:
            return "correct" if await self._strict(kind)(gold, answer) else "wrong"
        except TimeoutError:
            return "timeout"

    def close(self) -> None:
        if self._pool:
            self._pool.stop()
            self._pool.join()

    def _schedule(self, first: str, second: str) -> Future[bool]:
        with self._lock:
            if self._pool is None:
                context = multiprocessing.get_context("spawn")  # Forking a threaded process hangs.
                self._pool = ProcessPool(1, initializer=algebra.prepare, context=context)
        return self._pool.schedule(
            algebra.equivalent, [first, second], timeout=self._deadline_seconds
        )
