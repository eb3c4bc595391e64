"""Looks at runs again and again while they are worked on, and says how far they have come."""

import sys
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager

from cobeam.analysis.wording import duration, printable
from cobeam.scheduler.routing import why_unserved
from cobeam.storage import workers
from cobeam.storage.database import Database
from cobeam.storage.live import running_problems
from cobeam.storage.progress import Progress, run_progress
from cobeam.storage.runs import load_run

Show = Callable[[Progress, str], None]  # Given the counts, and a line about them.

_UNSERVED_SECONDS = 5
_LONG_SECONDS = 30  # A problem that has run for so long is named.


class Watch:
    def __init__(self, database: Database, run_ids: Collection[int], show: Show) -> None:
        self._database, self._run_ids, self._show = database, run_ids, show
        self._started, self.left = time.monotonic(), -1

    def unfinished(self) -> bool:
        """Update the display, and say whether work is left."""
        if self.left:
            progress, line = self._poll(time.monotonic())
            self.left = progress.left
            self._show(progress, line)
        return bool(self.left)

    def _poll(self, now: float) -> tuple[Progress, str]:
        with self._database.read() as connection:
            each = {run_id: run_progress(connection, run_id) for run_id in self._run_ids}
            progress = Progress.together(list(each.values()))
            line = _describe(progress)
            busy = [run_id for run_id, own in each.items() if own.running]
            if busy and now - self._started > _LONG_SECONDS:
                for slowest in running_problems(connection, busy[0])[:1]:
                    if slowest.seconds > _LONG_SECONDS and (so_far := slowest.activity.describe()):
                        line += f"; problem {slowest.problem_id}: {so_far}"
            elif progress.waiting and not busy and now - self._started > _UNSERVED_SECONDS:
                run_id = next(run_id for run_id, own in each.items() if own.waiting)
                ensemble = load_run(connection, run_id).ensemble
                if cause := why_unserved(run_id, ensemble, workers.live(connection)):
                    line += f"; no live worker can serve it: {cause}"
        return progress, line


@contextmanager
def progress_bar(wanted: bool | None) -> Iterator[Show]:
    """Show a bar if it is wanted, which by default it is in a notebook."""
    if not ("ipykernel" in sys.modules if wanted is None else wanted):
        yield lambda _progress, _line: None
        return
    from tqdm.auto import tqdm

    with tqdm(bar_format="{bar} {elapsed} {desc}") as bar:

        def show(progress: Progress, line: str) -> None:
            bar.total, bar.n = progress.total, progress.total - progress.left
            bar.set_description_str(printable(line, one_line=True))

        yield show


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
