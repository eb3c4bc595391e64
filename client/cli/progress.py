"""Shows a run's progress on stderr: a bar on a terminal, occasional lines in a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import progress as bars

from cobeam.cli.terminal import console, duration, note
from cobeam.storage.database import Database
from cobeam.storage.progress import Progress, run_progress

_POLL_SECONDS = 0.2
_LOG_SECONDS = 15


@contextmanager
def watching(database: Database, run_id: int) -> Iterator[Callable[[], bool]]:
    """Gives a function that updates the display and says whether work is left."""
    screen = console(stderr=True)
    columns = (bars.BarColumn(), bars.TimeElapsedColumn(), bars.TextColumn("{task.description}"))
    polled_at = logged_at = -float("inf")
    latest: Progress | None = None
    logged = ""

    def unfinished() -> bool:
        nonlocal polled_at, logged_at, latest, logged
        now = time.monotonic()
        if latest is None or (latest.left and now - polled_at > _POLL_SECONDS):
            with database.read() as connection:
                polled_at, latest = now, run_progress(connection, run_id)
            line = describe(latest)
            bar.update(task, total=latest.total, completed=latest.total - latest.left)
            bar.update(task, description=line)
            due = not latest.left or now - logged_at > _LOG_SECONDS
            if not screen.is_terminal and due and line != logged:
                logged_at, logged = now, line
                note(line)
        return bool(latest.left)

    with bars.Progress(
        *columns, console=screen, refresh_per_second=2, disable=not screen.is_terminal
    ) as bar:
        task = bar.add_task("")
        yield unfinished


def describe(progress: Progress) -> str:
    parts = [f"{progress.done}/{progress.total} done"]
    if progress.failed:
        parts.append(f"{progress.failed} failed")
    if progress.running:
        eta = "unknown yet" if progress.eta_seconds is None else duration(progress.eta_seconds)
        parts += [f"{progress.running} running", f"ETA {eta}"]
    elif progress.waiting:
        parts.append("waiting for a worker")
    return ", ".join(parts)
