"""Shows progress on stderr while runs are worked on: a bar on a terminal, lines in a log."""

import shlex
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from rich import progress as bars

from cobeam.analysis.wording import printable
from cobeam.api import Client
from cobeam.api.execution import Executor
from cobeam.cli.render.summary import print_summary
from cobeam.cli.render.terminal import console, note
from cobeam.storage.progress import Progress

_LOG_SECONDS = 15


def finish_run(client: Client, name: str, form: str) -> None:
    """Work or wait until the run has ended, and print its result."""
    work_with_progress(client.executor, [client.run_id(name)], f"cobeam resume {shlex.quote(name)}")
    summary = print_summary(client, name, form)
    if summary["done"] < summary["problems"]:
        raise SystemExit(1)


def work_with_progress(executor: Executor, run_ids: Collection[int], way_back: str) -> None:
    screen = console(stderr=True)
    columns = (
        bars.BarColumn(),
        bars.TimeElapsedColumn(),
        bars.TextColumn("{task.description}", markup=False),
    )
    bar = bars.Progress(
        *columns, console=screen, refresh_per_second=2, disable=not screen.is_terminal
    )
    task, log = bar.add_task(""), LineLog()

    def show(progress: Progress, line: str) -> None:
        ended, line = progress.total - progress.left, printable(line, one_line=True)
        bar.update(task, total=progress.total, completed=ended, description=line)
        if bar.disable:
            log.add(line, now=not progress.left)

    with stopping(way_back), bar:
        executor.finish(run_ids, show=show)


@contextmanager
def stopping(way_back: str) -> Iterator[None]:
    """End the command at Ctrl-C, and say how to go on."""
    try:
        yield
    except KeyboardInterrupt:
        note(f"Stopped, with nothing lost. To go on: {way_back}")
        raise SystemExit(1) from None


class LineLog:
    """Notes a line of progress now and then, if it has changed."""

    def __init__(self) -> None:
        self._line, self._noted_at = "", -float("inf")

    def add(self, line: str, *, now: bool = False) -> None:
        if line != self._line and (now or time.monotonic() - self._noted_at > _LOG_SECONDS):
            self._line, self._noted_at = line, time.monotonic()
            note(line)
