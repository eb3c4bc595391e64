"""`cobeam status`."""

import time
from collections.abc import Mapping
from contextlib import nullcontext, suppress
from dataclasses import asdict, dataclass
from typing import Any

import click
from rich.console import Group, RenderableType
from rich.live import Live
from rich.text import Text
from sqlalchemy.exc import OperationalError

from cobeam.cli.options import connection_options, format_option, open_database
from cobeam.cli.rows import print_records, records_table
from cobeam.cli.terminal import console, duration, note, printable
from cobeam.scheduler.routing import why_unserved
from cobeam.storage import jobs, workers
from cobeam.storage.database import Database
from cobeam.storage.progress import run_progress
from cobeam.storage.runs import find_run, load_run, run_ids
from cobeam.storage.summary import failures

_CAUSES_SHOWN = 5


@dataclass(frozen=True)
class _Snapshot:
    runs: list[dict[str, Any]]
    workers: list[dict[str, Any]]
    remarks: list[str]

    @property
    def unfinished(self) -> bool:
        return any(run["running"] or run["waiting"] for run in self.runs)

    def draw(self) -> RenderableType:
        shown = [
            {key: value for key, value in run.items() if key not in ("eta_seconds", "unserved")}
            | {"eta": run["eta_seconds"] and duration(run["eta_seconds"])}
            for run in self.runs
        ]
        parts: list[RenderableType] = [records_table(shown)]
        parts += ["", records_table(self.workers)] if self.workers else []
        return Group(*parts, *(Text(printable(remark), "yellow") for remark in self.remarks))


@click.command()
@click.argument("run", required=False)
@click.option("--watch", is_flag=True, help="Keep it up to date until no work is left.")
@click.option("--workers", "list_workers", is_flag=True, help="A row for each live worker instead.")
@format_option
@connection_options
def status(run: str | None, watch: bool, list_workers: bool, form: str) -> None:
    """Show how far one run, or every run, has come, and who is working."""
    database = open_database()

    def look() -> _Snapshot:
        with database.read() as connection:
            ids = {run: find_run(connection, run)} if run else run_ids(connection)
        return _snapshot(database, ids)

    snapshot = look()
    if list_workers:
        print_records(snapshot.workers, form)
        return
    if not snapshot.runs:
        note(f"{database} has no runs yet")
    screen = console()
    in_place = watch and form == "table" and screen.is_terminal
    with (
        Live(console=screen, auto_refresh=False) if in_place else nullcontext() as live,
        suppress(KeyboardInterrupt),
    ):
        shown = None
        while True:
            if live:
                live.update(snapshot.draw(), refresh=True)
            elif snapshot != shown:
                _print(shown := snapshot, form)
            if not (watch and snapshot.unfinished):
                return
            time.sleep(1 if in_place else 5)
            with suppress(OperationalError):  # The workers outlast an outage, and so does this.
                snapshot = look()


def print_status(database: Database, ids: Mapping[str, int], form: str) -> None:
    _print(_snapshot(database, ids), form)


def _print(snapshot: _Snapshot, form: str) -> None:
    if form == "table":
        console().print(snapshot.draw(), crop=False)
    else:
        print_records(snapshot.runs, form)
        for remark in snapshot.remarks:
            note(remark)


def _snapshot(database: Database, ids: Mapping[str, int]) -> _Snapshot:
    records, remarks = [], []
    with database.read() as connection:
        live = workers.live(connection)
        for name, run_id in ids.items():
            run, progress = load_run(connection, run_id), run_progress(connection, run_id)
            unserved = why_unserved(run_id, run.ensemble, live) if progress.left else None
            counts = {"problems": progress.total, **asdict(progress), "unserved": unserved}
            records.append({"run": name, "state": progress.state, **counts})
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
    return _Snapshot(records, busy, remarks)
