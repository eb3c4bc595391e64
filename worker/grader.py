"""Decides whether two answers are equivalent."""

import asyncio
import logging
import multiprocessing
import resource
import signal
from concurrent.futures import Future
from functools import lru_cache
from threading import Lock

from pebble import ProcessExpired, ProcessPool

from cobeam.reasoning.answers import Kind
from cobeam.reasoning.numbers import bare_number, same_number
from cobeam.reasoning.task import Equivalence

_MEMORY_CAP = 4 * 2**30


class Grader:
    """Formulas go to another process, since evaluating one like 9^{9^{9^9}} never ends."""

    def __init__(self, deadline_seconds: float = 10) -> None:
        self._deadline_seconds = deadline_seconds
        self._pool: ProcessPool | None = None
        self._lock = Lock()
        self._verify = lru_cache(maxsize=2**14)(self._schedule)

    def strict(self, kind: Kind) -> Equivalence:
        """For grading: it raises TimeoutError when it cannot tell."""

        async def equivalent(first: str, second: str) -> bool:
            if first == second or same_number(first, second):
                return True
            if kind == "number":
                return same_number(bare_number(first) or "", bare_number(second) or "")
            try:
                # Shielded, as other jobs may be waiting for the same cached future.
                return await asyncio.shield(asyncio.wrap_future(self._verify(first, second)))
            except (ProcessExpired, MemoryError) as error:
                raise TimeoutError from error

        return equivalent

    def lenient(self, kind: Kind) -> Equivalence:
        """For voting: answers that cannot be compared in time count as different."""
        strict = self.strict(kind)

        async def equivalent(first: str, second: str) -> bool:
            try:
                return await strict(first, second)
            except TimeoutError:
                return False

        return equivalent

    def close(self) -> None:
        if self._pool:
            self._pool.stop()
            self._pool.join()

    def _schedule(self, first: str, second: str) -> Future[bool]:
        with self._lock:
            if self._pool is None:
                context = multiprocessing.get_context("spawn")  # Forking a threaded process hangs.
                self._pool = ProcessPool(1, initializer=_prepare, context=context)
        return self._pool.schedule(_verify, [first, second], timeout=self._deadline_seconds)


def _prepare() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    logging.disable(logging.WARNING)  # math-verify warns that its own timeouts are off.
    _verify("1", "x")  # The slow first call should not count against a deadline.
    resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY_CAP, _MEMORY_CAP))


def _verify(first: str, second: str) -> bool:
    from math_verify import parse, verify

    gold, answer = (parse(f"\\boxed{{{text}}}", parsing_timeout=None) for text in (first, second))
    return bool(verify(gold, answer, timeout_seconds=None))
