"""Shows progress on stderr while runs are worked on: a bar on a terminal, lines in a log."""

import shlex
import time
from collections.abc import Collection

from rich import progress as bars

from cobeam.api import Client
from cobeam.api.execution import Executor
from cobeam.cli.render.summary import print_summary
from cobeam.cli.render.terminal import console, duration, note, printable
from cobeam.scheduler.routing import why_unserved
from cobeam.storage import workers
from cobeam.storage.database import Database
from cobeam.storage.progress import Progress, run_progress
from cobeam.storage.runs import load_run

_POLL_SECONDS = 0.2
_LOG_SECONDS = 15
_UNSERVED_SECONDS = 5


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
    try:
        with bars.Progress(
            *columns, console=screen, refresh_per_second=2, disable=not screen.is_terminal
        ) as bar:
            executor.work(run_ids, _Watch(executor.database, run_ids, bar).unfinished)
    except KeyboardInterrupt:
        note(f"Stopped, with nothing lost. To go on: {way_back}")
        raise SystemExit(1) from None


class _Watch:
    def __init__(self, database: Database, run_ids: Collection[int], bar: bars.Progress) -> None:
        self._database, self._run_ids, self._bar = database, run_ids, bar
        self._task = bar.add_task("")
        self._started = time.monotonic()
        self._polled_at = self._logged_at = -float("inf")
        self._logged, self._left = "", True

    def unfinished(self) -> bool:
        """Update the display, and say whether work is left."""
        now = time.monotonic()
        if self._left and now - self._polled_at > _POLL_SECONDS:
            progress, line = self._poll(now)
            self._polled_at, self._left = now, bool(progress.left)
            ended = progress.total - progress.left
            self._bar.update(self._task, total=progress.total, completed=ended, description=line)
            due = not self._left or now - self._logged_at > _LOG_SECONDS
            if self._bar.disable and due and line != self._logged:
                self._logged_at, self._logged = now, line
                note(line)
        return self._left

    def _poll(self, now: float) -> tuple[Progress, str]:
        with self._database.read() as connection:
            each = {run_id: run_progress(connection, run_id) for run_id in self._run_ids}
            progress = Progress.together(list(each.values()))
            line = _describe(progress)
            if (
                progress.waiting
                and not progress.running
                and now - self._started > _UNSERVED_SECONDS
            ):
                run_id = next(run_id for run_id, own in each.items() if own.waiting)
                ensemble = load_run(connection, run_id).ensemble
                if cause := why_unserved(run_id, ensemble, workers.live(connection)):
                    line += f"; no live worker can serve it: {printable(cause)}"
        return progress, line


def _describe(progress: Progress) -> str:
    parts = [f"{progress.done}/{progress.total} done"]
    if progress.failed:
        parts.append(f"{progress.failed} failed")
    if progress.running:
        eta = "unknown yet" if progress.eta_seconds is None else duration(progress.eta_seconds)
        parts += [f"{progress.running} running", f"ETA {eta}"]
    elif progress.waiting:
        parts.append(f"{progress.waiting} waiting")
    return ", ".join(parts)
