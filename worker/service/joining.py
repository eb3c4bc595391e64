"""How a worker makes sure that it can serve a run: when it meets it, and when a problem fails."""

import asyncio
import math
import time
from collections.abc import Callable, Coroutine, Iterable
from dataclasses import dataclass, field
from threading import Lock
from typing import Any

from sqlalchemy import Connection

from cobeam.reasoning.errors import InputError, OutageError
from cobeam.reasoning.methods import find_method
from cobeam.scheduler.models.servers.http import ServerError
from cobeam.storage import jobs, runs
from cobeam.storage.runs import package_versions
from cobeam.worker.solving.budget import RunBudget
from cobeam.worker.solving.recordings import Recordings
from cobeam.worker.solving.solver import Solver


class ControlTrial:
    """Tries other problems of one run. A trial serves every job that failed before it began."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._speaks_until, self._succeeded = -math.inf, False

    def others_succeed(self, trial: Callable[[], bool]) -> bool:
        """Say whether other problems can be solved, now that one has just failed."""
        failed_at = time.monotonic()
        with self._lock:
            if self._speaks_until < failed_at:
                begun = time.monotonic()
                self._succeeded = trial()
                # A failure also speaks for the jobs that failed meanwhile.
                self._speaks_until = begun if self._succeeded else time.monotonic()
            return self._succeeded


async def any_succeeds(attempts: Iterable[Coroutine[Any, Any, object]]) -> bool:
    """Run them side by side until one ends without an error. Their results are thrown away."""
    for outcome in asyncio.as_completed(list(attempts)):
        try:
            await outcome
            return True
        except OutageError:
            raise
        except Exception:
            continue
    return False


class UnfitError(OutageError):
    """This worker, or its server, cannot serve a run at present. No problem is to blame."""


@dataclass(frozen=True)
class JoinedRun:
    record: runs.RunRecord
    recordings: Recordings | None  # If it is a replay.
    last_job_id: int  # A later job came with an extension, which may have brought new prompts.
    control: ControlTrial = field(default_factory=ControlTrial)
    budget: RunBudget = field(default_factory=RunBudget)


def register(
    connection: Connection, run_id: int, worker: str, solver: Solver
) -> tuple[runs.RunRecord, runs.RunRecord, int]:
    """Record how the worker runs the models. Give the run, its traces' writer and its last job."""
    placements = [{**each, "packages": package_versions()} for each in solver.placements()]
    runs.record_placements(connection, run_id, worker, placements)
    for server in solver.servers:
        runs.settle_identity(connection, run_id, server.name, server.identity)
    last_job_id, run = jobs.last_id(connection, run_id), runs.load_run(connection, run_id)
    return run, runs.load_source(connection, run), last_job_id


async def prepare(
    run: runs.RunRecord, source: runs.RunRecord, last_job_id: int, solver: Solver
) -> JoinedRun:
    """Check that the worker has the run's method, and that its servers hold the run's weights."""
    if run.retirement:
        raise UnfitError(run.retirement)
    try:
        find_method(run.method).resolve(run.settings, {})
        await solver.check_servers(run)
        replayed = run.source_id and Recordings(run.source_id, source, run.writer)
    except (InputError, OutageError, ServerError) as error:
        raise UnfitError(str(error)) from error
    return JoinedRun(run, replayed or None, last_job_id)
