"""Decides whether two answers are equivalent, for votes and for grades."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache

from cobeam.reasoning.answers import Kind
from cobeam.reasoning.answers.equivalence import plainly_equivalent
from cobeam.reasoning.task import Equivalence, Verdict
from cobeam.worker.grading.algebra_process import AlgebraProcess


class Grader:
    """Compares answers. Formulas go to another process, as 9^{9^{9^9}} would never end."""

    def __init__(self, deadline_seconds: float = 10) -> None:
        self._algebra = AlgebraProcess(deadline_seconds)
        self._compare_formulas = lru_cache(maxsize=2**14)(self._algebra.compare)
        self._thread = ThreadPoolExecutor(1, "grader")

    def lenient(self, kind: Kind) -> Equivalence:
        """Make the test for votes, where answers that cannot be compared in time differ."""

        async def equivalent(first: str, second: str) -> bool:
            return bool(await self._compare(first, second, kind))

        return equivalent

    async def grade(self, answer: str | None, gold: str | None, kind: Kind) -> Verdict:
        if gold is None:
            return "ungraded"
        if answer is None:
            return "unparsed"
        same = await self._compare(gold, answer, kind)
        return "timeout" if same is None else "correct" if same else "wrong"

    def close(self) -> None:
        self._algebra.close()

    async def _compare(self, first: str, second: str, kind: Kind) -> bool | None:
        if (plain := plainly_equivalent(first, second, kind)) is not None:
            return plain
        return await asyncio.wrap_future(self._thread.submit(self._compare_formulas, first, second))
