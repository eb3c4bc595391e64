"""Puts text on a terminal so that it stays text."""

import logging
import re
import sys

from rich.console import Console

# Control characters, and those that make a terminal reorder a line.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_PIPE_WIDTH = 160
_LOADING_LOGS = ("cobeam.api", "cobeam.scheduler.models.folders", "cobeam.worker.models.loading")


def printable(text: str, *, one_line: bool = False) -> str:
    shown = _CONTROLS.sub(lambda control: ascii(control[0])[1:-1], text)
    return shown.replace("\n", "\\n") if one_line else shown


def console(*, stderr: bool = False) -> Console:
    """Make a console that reads no markup, emoji codes or highlighting into what it prints."""
    piped = not (sys.stderr if stderr else sys.stdout).isatty()
    width = _PIPE_WIDTH if piped else None
    return Console(stderr=stderr, width=width, markup=False, emoji=False, highlight=False)


def note(message: str) -> None:
    """Tell the user something that is not data."""
    print(printable(message), file=sys.stderr, flush=True)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}"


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
