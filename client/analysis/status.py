"""How far runs have come, who works on them, and what holds them up."""

from collections.abc import Collection
from dataclasses import asdict, dataclass
from typing import Any

from sqlalchemy import Connection

from cobeam.scheduler.routing import why_unserved
from cobeam.storage import jobs, workers
from cobeam.storage.database import Database
from cobeam.storage.live import running_problems
from cobeam.storage.progress import run_progress
from cobeam.storage.runs import find_run, load_run, run_ids
from cobeam.storage.summary import failures

_CAUSES_SHOWN = 5


@dataclass(frozen=True)
class Status:
    runs: list[dict[str, Any]]
    workers: list[dict[str, Any]]
    remarks: list[str]
    problems: list[dict[str, Any]]  # Those that are running, the slowest first.

    @property
    def unfinished(self) -> bool:
        return any(run["running"] or run["waiting"] for run in self.runs)


def read_status(database: Database, names: Collection[str] | None = None) -> Status:
    with database.read() as connection:
        return status_of(connection, names)


def status_of(connection: Connection, names: Collection[str] | None) -> Status:
    records, remarks, problems = [], [], []
    live, ids = workers.live(connection), run_ids(connection)
    for name in ids if names is None else names:
        run_id = ids.get(name) or find_run(connection, name)
        run, progress = load_run(connection, run_id), run_progress(connection, run_id)
        unserved = why_unserved(run_id, run.ensemble, live) if progress.left else None
        counts = {"problems": progress.total, **asdict(progress), "unserved": unserved}
        if paused := counts.pop("paused"):
            remarks.append(f"{name}: {paused}")
        records.append({"run": name, "state": progress.state, **counts})
        problems += [
            {"run": name, "problem_id": each.problem_id, "worker": each.worker}
            | {"seconds": each.seconds, **asdict(each.activity)}
            for each in (running_problems(connection, run_id) if progress.running else ())
        ]
        if unserved:
            remarks.append(f"{name}: no live worker can serve it: {unserved}")
        setback = jobs.last_setback(connection, run_id) if progress.waiting else None
        if setback and setback != unserved:
            remarks.append(f"{name}: jobs were given back: {setback}")
        if run.upper_bound:
            remarks.append(f"{name}: an upper bound, as its judge is the oracle")
        causes = failures(connection, run_id)[:_CAUSES_SHOWN] if progress.failed else []
        remarks += [f"{name}: {count} failed with {cause}" for cause, count in causes]
    busy = [{"worker": w.name, "running": w.running, "models": list(w.loaded)} for w in live]
    return Status(records, busy, remarks, sorted(problems, key=lambda p: -p["seconds"]))
