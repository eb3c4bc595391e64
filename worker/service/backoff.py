"""What a worker has backed off from or waits for, and why, said without filling the log."""

import logging
import math
import time

from cobeam.reasoning.errors import InputError, first_line

log = logging.getLogger(__name__)

_LOAD_AGAIN_SECONDS = 300
_CONNECT_AGAIN_SECONDS = 15


class Refusals:
    """Holds the causes, by a queue's name or a run's id. Any thread may add one."""

    def __init__(self, *, for_good: bool = False) -> None:
        self._for_good = for_good
        self._errors: dict[str | int, tuple[float, Exception]] = {}  # Each with its end.

    def add(self, what: str | int, error: Exception) -> None:
        if not (self._for_good or what in self.current):
            log.error("leaving jobs in the queue: %s", error)
        pause = _LOAD_AGAIN_SECONDS if isinstance(error, InputError) else _CONNECT_AGAIN_SECONDS
        pause = max(pause, getattr(error, "seconds", 0))
        # A traceback would keep the models in its frames alive.
        bare = type(error)(str(error))
        self._errors[what] = (math.inf if self._for_good else time.monotonic() + pause, bare)

    @property
    def current(self) -> dict[str | int, Exception]:
        now = time.monotonic()
        return {what: error for what, (end, error) in self._errors.copy().items() if end > now}

    @property
    def runs(self) -> list[int]:
        return [what for what in self.current if isinstance(what, int)]


_REPEAT_SECONDS = 30

_reported: dict[str, float] = {}


def report_outage(what: str, error: BaseException) -> None:
    now = time.monotonic()
    if now - _reported.get(what, -_REPEAT_SECONDS) >= _REPEAT_SECONDS:
        _reported[what] = now
        log.warning("waiting for %s, with nothing lost: %s", what, first_line(error))
