"""The thread that owns one device. Everything that touches a runner happens on it."""

import time
from collections.abc import Callable, Sequence
from queue import SimpleQueue
from threading import Thread

import torch

from cobeam.worker.engine.requests import Runner

_MOST_SKIPS = 16  # Passes that a runner sits out beside one with twice its backlog.


class DeviceLoop:
    def __init__(self, runners: Sequence[Runner]) -> None:
        self.fault: Exception | None = None  # What ended the loop.
        self.abandoned = False  # It hangs, and is not to be waited for.
        self._runners = runners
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
        for runner in self._runners:
            runner.close()

    def _run(self) -> None:
        try:
            self._serve()
        except Exception as error:
            self.fault = error

    @torch.inference_mode()
    def _serve(self) -> None:
        """Step the fullest runner first, as a thin pass costs almost as much as a full one.

        One that is passed over keeps its claim and adds to it, so none waits for ever.
        """
        claims = dict.fromkeys(self._runners, 0)
        while True:
            while not self._inbox.empty() or not any(runner.backlog for runner in claims):
                if (action := self._inbox.get()) is None:
                    return
                action()
            backlogs = {runner: backlog for runner in claims if (backlog := runner.backlog)}
            due = max(backlogs, key=lambda runner: _MOST_SKIPS * backlogs[runner] + claims[runner])
            for runner, backlog in backlogs.items():
                claims[runner] = 0 if runner is due else claims[runner] + backlog
            self._step_started = time.monotonic()
            due.step()
            self._step_started = None
