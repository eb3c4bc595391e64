"""The thread that owns one device. Everything that touches a runner happens on it."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from queue import SimpleQueue
from threading import Thread

import torch

from cobeam.worker.engine.requests import Finish, Runner

_MOST_SKIPS = 16  # Passes that a runner sits out beside one with twice its backlog.


class DeviceLoop:
    def __init__(self, runners: Sequence[Runner], passes_at_once: int = 1) -> None:
        """With two passes at once, the host works on one while the device computes the other."""
        self.fault: Exception | None = None  # What ended the loop.
        self.abandoned = False  # It hangs, and is not to be waited for.
        self._claims = dict.fromkeys(runners, 0)
        self._passes_at_once = passes_at_once
        self._under_way: deque[tuple[Runner, Finish]] = deque()
        self._inbox: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._step_started: float | None = None
        self._thread = Thread(target=self._run, name="engine", daemon=True)
        self._thread.start()

    @property
    def seconds_in_step(self) -> float:
        """How long the current step has taken; it grows without end if the device hangs."""
        started = self._step_started
        return 0.0 if started is None else time.monotonic() - started

    def call(self, action: Callable[[], None]) -> None:
        """Run `action` between two steps."""
        self._inbox.put(action)

    def close(self) -> None:
        self._inbox.put(None)
        if self.abandoned or self.fault:  # Its device cannot be cleaned up after.
            return
        self._thread.join()
        for runner in self._claims:
            runner.close()

    def _run(self) -> None:
        try:
            self._serve()
        except Exception as error:
            self.fault = error

    @torch.inference_mode()
    def _serve(self) -> None:
        while True:
            while not self._inbox.empty() or not self._has_work():
                if (action := self._inbox.get()) is None:
                    return
                action()
            self._step_started = time.monotonic()
            if len(self._under_way) == self._passes_at_once or not self._launch():
                self._under_way.popleft()[1]()
            self._step_started = None

    def _has_work(self) -> bool:
        return bool(self._under_way) or any(runner.backlog for runner in self._claims)

    def _launch(self) -> bool:
        """Give a pass to the fullest runner, as a thin pass costs almost as much as a full one.

        One that is passed over keeps its claim and adds to it, so none waits for ever. One with a
        pass under way counts half, as the device would wait for the host between two of its own.
        """
        claims, busy = self._claims, [runner for runner, _ in self._under_way]
        backlogs = {runner: backlog for runner in claims if (backlog := runner.backlog)}
        ranks = {r: (_MOST_SKIPS * n + claims[r]) / (1 + (r in busy)) for r, n in backlogs.items()}
        due = max(ranks, key=ranks.__getitem__, default=None)
        if not (due and (finish := due.launch())):
            return False
        self._under_way.append((due, finish))
        for runner, backlog in backlogs.items():
            claims[runner] = 0 if runner is due else claims[runner] + backlog
        return True
