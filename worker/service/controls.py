"""Tells a bad problem from a bad server or worker, by solving other problems as a control."""

import asyncio
import math
import time
from collections.abc import Callable, Coroutine, Iterable
from threading import Lock
from typing import Any

from cobeam.reasoning.errors import OutageError


class ControlTrial:
    """Tries other problems of one run. A trial serves every job that failed before it began."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._speaks_until, self._succeeded = -math.inf, False

    def others_succeed(self, trial: Callable[[], bool]) -> bool:
        """Say whether other problems can be solved, now that one has just failed."""
        failed_at = time.monotonic()
        with self._lock:
            if self._speaks_until < failed_at:
                begun = time.monotonic()
                self._succeeded = trial()
                # A failure also speaks for the jobs that failed meanwhile.
                self._speaks_until = begun if self._succeeded else time.monotonic()
            return self._succeeded


async def any_succeeds(attempts: Iterable[Coroutine[Any, Any, object]]) -> bool:
    """Run them side by side until one ends without an error. Their results are thrown away."""

    async def succeeds(attempt: Coroutine[Any, Any, object]) -> bool:
        try:
            await attempt
        except OutageError:
            raise
        except Exception:
            return False
        return True

    for outcome in asyncio.as_completed(list(map(succeeds, attempts))):
        if await outcome:
            return True
    return False
