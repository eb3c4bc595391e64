"""Runs `algebra` in a process of its own, and tells a comparison's faults from the machine's.

It is a plain subprocess, since `multiprocessing` would import the user's script once more.
"""

import json
import logging
import os
import resource
import selectors
import signal
import subprocess
import sys
from contextlib import suppress
from threading import Lock

from cobeam.reasoning.errors import OutageError
from cobeam.worker.grading import algebra

_MEMORY_CAP = 4 * 2**30
_TRIES = 5
_SILENCE_SECONDS = 120  # On the clock. A process that takes longer is frozen or starved.
_OVERRUNS = (-signal.SIGPROF, -signal.SIGSEGV)  # Of its CPU time, and of its stack.


class AlgebraProcess:
    """Compares formulas in a process that starts when needed. Any thread may close it."""

    def __init__(self, cpu_seconds: float) -> None:
        self._cpu_seconds = cpu_seconds
        self._process: subprocess.Popen[bytes] | None = None
        self._in_use, self._closed = Lock(), False

    def compare(self, first: str, second: str) -> bool | None:
        """Say whether two formulas are equal; None if that takes too much CPU time or memory.

        A process that is killed or frozen has given no verdict, so another one is asked.
        """
        with self._in_use:
            for _ in range(_TRIES):
                if self._closed:
                    raise OutageError("the grader has been closed")
                self._process = self._process or _start()
                if reply := _ask(self._process, json.dumps([first, second, self._cpu_seconds])):
                    verdict: bool | None = json.loads(reply)
                    return verdict
                if (code := self._end()) in _OVERRUNS:
                    return None
        raise OutageError(f"the process that compares formulas keeps ending, with status {code}")

    def close(self) -> None:
        self._closed = True
        if process := self._process:
            process.kill()  # So a comparison that is under way lets go.
        with self._in_use:
            self._end()

    def _end(self) -> int | None:
        process, self._process = self._process, None
        if process is None:
            return None
        with suppress(BrokenPipeError), process:
            process.kill()
        return process.wait()


def _start() -> subprocess.Popen[bytes]:
    try:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            start_new_session=True,  # Ctrl-C is for its parent, whose end closes its input.
        )
    except OSError as error:
        raise OutageError(f"cannot start the process that compares formulas: {error}") from error


def _ask(process: subprocess.Popen[bytes], request: str) -> bytes:
    """Give the process's reply, or nothing if it ends or stays silent."""
    assert process.stdin
    assert process.stdout
    with suppress(BrokenPipeError), selectors.DefaultSelector() as selector:
        selector.register(process.stdout, selectors.EVENT_READ)
        process.stdin.write(f"{request}\n".encode())
        process.stdin.flush()
        if selector.select(_SILENCE_SECONDS):
            return process.stdout.readline()
    return b""


def _serve() -> None:
    replies = os.dup(1)
    os.dup2(2, 1)  # What a library prints is no reply.
    logging.disable(logging.WARNING)  # math-verify warns that its own timeouts are off.
    algebra.warm_up()
    limits = resource.getrlimit(resource.RLIMIT_DATA)
    cap = min([_MEMORY_CAP, *(limit for limit in limits if limit != resource.RLIM_INFINITY)])
    resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
    signal.signal(signal.SIGPROF, signal.SIG_DFL)  # It ends the process, even inside C code.
    for request in sys.stdin:
        first, second, cpu_seconds = json.loads(request)
        signal.setitimer(signal.ITIMER_PROF, cpu_seconds)
        verdict = None
        with suppress(MemoryError):
            verdict = algebra.equivalent(first, second)
        signal.setitimer(signal.ITIMER_PROF, 0)
        os.write(replies, f"{json.dumps(verdict)}\n".encode())


if __name__ == "__main__":
    with suppress(BrokenPipeError, json.JSONDecodeError):  # Its parent has been killed.
        _serve()
