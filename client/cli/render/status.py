"""Draws the status of runs, once or until they have ended."""

import time
from collections.abc import Callable, Mapping
from contextlib import nullcontext, suppress
from typing import Any

from rich.console import Group, RenderableType
from rich.live import Live
from rich.text import Text
from sqlalchemy.exc import OperationalError

from cobeam.analysis.status import Status
from cobeam.analysis.wording import duration, printable
from cobeam.cli.render.rows import print_records, records_table
from cobeam.cli.render.terminal import console, note
from cobeam.storage.live import Activity

_PROBLEMS_SHOWN = 8


def print_status(status: Status, form: str) -> None:
    if form == "table":
        console().print(_draw(status), crop=False)
    else:
        print_records(status.runs, form)
        for remark in status.remarks:
            note(remark)


def watch_status(status: Status, look_again: Callable[[], Status], form: str) -> None:
    screen, shown = console(), None
    in_place = form == "table" and screen.is_terminal
    with (
        Live(console=screen, auto_refresh=False) if in_place else nullcontext() as live,
        suppress(KeyboardInterrupt),
    ):
        while True:
            if live:
                live.update(_draw(status), refresh=True)
            elif status != shown:
                print_status(shown := status, form)
            if not status.unfinished:
                return
            time.sleep(1 if in_place else 5)
            with suppress(OperationalError):  # The workers outlast an outage, and so does this.
                status = look_again()


def _running(problem: Mapping[str, Any]) -> dict[str, object]:
    so_far = Activity(problem["round"], problem["trace_tokens"]).describe()
    about = {"run": problem["run"], "problem": problem["problem_id"]}
    return about | {"running for": duration(problem["seconds"]), "so far": so_far}


def _draw(status: Status) -> RenderableType:
    shown = [
        {key: value for key, value in run.items() if key not in ("eta_seconds", "unserved")}
        | {"eta": run["eta_seconds"] and duration(run["eta_seconds"])}
        for run in status.runs
    ]
    parts: list[RenderableType] = [records_table(shown)]
    parts += ["", records_table(status.workers)] if status.workers else []
    if running := status.problems:
        parts += ["", records_table(list(map(_running, running[:_PROBLEMS_SHOWN])))]
        more = len(running) - _PROBLEMS_SHOWN
        parts += [Text(f"and {more} more, which --problems lists", "dim")] if more > 0 else []
    return Group(*parts, *(Text(printable(remark), "yellow") for remark in status.remarks))
