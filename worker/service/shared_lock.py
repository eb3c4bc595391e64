"""Lets jobs run together, or one of them alone."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Condition


class SharedLock:
    """A lock that serves in order, so a job that must be alone is not overtaken for ever."""

    def __init__(self) -> None:
        self._changed = Condition()
        self._line: deque[object] = deque()
        self._inside: list[bool] = []

    @contextmanager
    def take(self, *, alone: bool) -> Iterator[None]:
        ticket = object()
        with self._changed:
            self._line.append(ticket)
            self._changed.wait_for(
                lambda: (
                    self._line[0] is ticket and not (self._inside if alone else any(self._inside))
                )
            )
            self._line.popleft()
            self._inside.append(alone)
            self._changed.notify_all()
        try:
            yield
        finally:
            with self._changed:
                self._inside.remove(alone)
                self._changed.notify_all()
