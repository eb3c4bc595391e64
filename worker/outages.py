"""Says what a worker is waiting for, without filling the log."""

import logging
import time

from cobeam.reasoning.errors import first_line

log = logging.getLogger(__name__)

_REPEAT_SECONDS = 30

_reported: dict[str, float] = {}


def report_outage(what: str, error: BaseException) -> None:
    now = time.monotonic()
    if now - _reported.get(what, -_REPEAT_SECONDS) >= _REPEAT_SECONDS:
        _reported[what] = now
        log.warning("waiting for %s, with nothing lost: %s", what, first_line(error))
