"""Puts text on a terminal so that it stays text."""

import logging
import sys

from rich.console import Console

from cobeam.analysis.wording import printable

_PIPE_WIDTH = 160
_LOADING_LOGS = (
    "cobeam.api",
    "cobeam.scheduler.submission",
    "cobeam.scheduler.models.folders",
    "cobeam.worker.models.loading",
)


def console(*, stderr: bool = False) -> Console:
    """Make a console that reads no markup, emoji codes or highlighting into what it prints."""
    piped = not (sys.stderr if stderr else sys.stdout).isatty()
    width = _PIPE_WIDTH if piped else None
    return Console(stderr=stderr, width=width, markup=False, emoji=False, highlight=False)


def note(message: str) -> None:
    """Tell the user something that is not data."""
    print(printable(message), file=sys.stderr, flush=True)


class _Notes(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (line := self.format(record)) not in self._said:
            note(line)
        if record.name.startswith(
            "cobeam.scheduler.planning."
        ):  # Each run of a grid would repeat it.
            self._said.add(line)


def show_logs(*, everything: bool) -> None:
    """Send logs to stderr: every job for a worker, and otherwise only loading and trouble."""
    layout = "%(asctime)s %(message)s" if everything else "%(message)s"
    logging.basicConfig(format=layout, handlers=[_Notes()], force=True)
    for name in ("cobeam",) if everything else _LOADING_LOGS:
        logging.getLogger(name).setLevel(logging.INFO)
    logging.getLogger("kombu").setLevel(logging.ERROR)
