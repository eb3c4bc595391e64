"""Serves the page from the database. It only reads, and only for whoever has its token."""

import re
import secrets
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from heapq import nsmallest
from typing import Any

from sqlalchemy import Connection, select
from sqlalchemy.exc import DBAPIError
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from cobeam.analysis.selection import runs_named
from cobeam.analysis.status import status_of
from cobeam.reasoning.errors import InputError
from cobeam.report import overview
from cobeam.report.page import render_page, render_section
from cobeam.report.problems import describe_trail, list_problems, with_preview
from cobeam.storage.database import Database
from cobeam.storage.live import Activity
from cobeam.storage.records import load_record
from cobeam.storage.runs import run_ids
from cobeam.storage.tables import Job, Run

_LOOPBACK = re.compile(
    r"(localhost|127\.0\.0\.1|\[::1\])(:\d{1,5})?", re.I
)  # A tunnel may change the port.
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",  # The page has the rest of its policy.
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_CHOSEN_AT_FIRST = 12


class _Asked:
    """One request, and the runs that it may see."""

    def __init__(self, connection: Connection, request: Request, names: Sequence[str]) -> None:
        self.connection, self.query = connection, request.query_params
        self.runs = runs_named(connection, names) if names else list(run_ids(connection))
        usual = self.runs if names else self.runs[-_CHOSEN_AT_FIRST:]
        wanted = self.query.getlist("runs") or usual
        self.chosen = [name for name in self.runs if name in wanted]


def make_app(database: Database, names: Sequence[str], token: str) -> Starlette:
    """Make the server for these runs and experiments, or else for all, later ones included."""

    async def guard(request: Request, go_on: Callable[[Request], Awaitable[Response]]) -> Response:
        given = request.query_params.get("token", "").encode(errors="replace")
        if not _LOOPBACK.fullmatch(request.headers.get("host", "")):
            response: Response = PlainTextResponse("Open this page as localhost.", 403)
        elif not secrets.compare_digest(given, token.encode()):
            response = PlainTextResponse("Open the whole address that `cobeam view` printed.", 403)
        else:
            response = await go_on(request)
        response.headers.update(_HEADERS)
        return response

    def route(path: str, answer: Callable[[_Asked], object]) -> Route:
        def respond(request: Request) -> Response:
            try:
                if "\0" in "".join(request.query_params.values()):
                    raise InputError("no name has such a character")
                with database.snapshot() as connection:
                    return JSONResponse(answer(_Asked(connection, request, names)))
            except InputError as error:
                return JSONResponse({"fault": str(error)})
            except DBAPIError:
                return JSONResponse({"fault": "the database does not answer; trying again"})

        return Route(path, respond)

    page = "".join(render_page(", ".join(names) or "all runs", data={}))
    answers = {"status": _status, "problems": _problems, "problem": _problem}
    answers |= {name: partial(_section, name) for name in overview.SECTIONS}
    routes = [
        Route("/", lambda _: HTMLResponse(page)),
        *(route(f"/{n}", a) for n, a in answers.items()),
    ]
    return Starlette(routes=routes, middleware=[Middleware(BaseHTTPMiddleware, dispatch=guard)])


def _section(name: str, asked: _Asked) -> dict[str, Any]:
    return {"html": overview.SECTIONS[name](asked.connection, asked.chosen) if asked.chosen else ""}


def _status(asked: _Asked) -> dict[str, Any]:
    """Say how far the runs have come. `version` changes whenever their results may have."""
    status = status_of(asked.connection, asked.runs)
    running = [
        each | {"so_far": Activity(each["round"], each["trace_tokens"]).describe()}
        for each in status.problems
    ]
    counts = ("run", "problems", "done", "failed", "cancelled")
    return {
        "html": render_section("status", status=status, running=running, chosen=asked.chosen),
        "runs": asked.chosen,
        "version": repr(
            [[r[key] for key in counts] for r in status.runs if r["run"] in asked.chosen]
        ),
        "running": repr(sorted((each["run"], each["problem_id"]) for each in running)),
    }


def _problems(asked: _Asked) -> dict[str, Any]:
    """Filter the list as the page's own script does in a report."""
    run, verdict, most = (asked.query.get(key, "") for key in ("in", "verdict", "most"))
    words, total, found = asked.query.get("q", "").lower().split(), 0, []
    for name in (name for name in asked.chosen if run in ("", name)):
        for line in list_problems(asked.connection, name):
            total += 1
            if verdict in ("", line["verdict"]) or (verdict == "truncated" and line["truncated"]):
                searched = (line[key] or "" for key in ("id", "question", "answer", "gold"))
                text = "\n".join(searched).lower() if words else ""
                found += [line] if all(word in text for word in words) else []
    size = int(most) if most.isascii() and most.isdigit() and len(most) < 7 else 100
    first = nsmallest(size, found, key=lambda line: line["id"].lower() not in words)
    return {"total": total, "found": len(found), "lines": list(map(with_preview, first))}


def _problem(asked: _Asked) -> dict[str, Any]:
    if (name := asked.query.get("run", "")) not in asked.runs:
        raise InputError(f"there is no run {name!r} here")
    record = load_record(asked.connection, name, asked.query.get("problem", ""))
    same = select(Run.name, Job.problem_id).join_from(Job, Run).where(Run.name.in_(asked.chosen))
    same = same.where(Run.name != name, Job.question == record.job.question)
    twins = asked.connection.execute(same.order_by(Job.problem_id == record.job.problem_id))
    return describe_trail(record) | {"twins": {row.name: row.problem_id for row in twins}}
