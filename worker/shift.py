"""A worker's time on one queue: the jobs that it holds, from claim to commit."""

import asyncio
import logging
import time
from collections.abc import Callable, Coroutine
from threading import Event, Lock
from typing import Any, TypeVar

from sqlalchemy import Connection
from sqlalchemy.exc import OperationalError

from cobeam.reasoning.errors import first_line
from cobeam.scheduler.packages import package_versions
from cobeam.storage import jobs, runs
from cobeam.storage.database import Database
from cobeam.storage.results import Solution, store_solution
from cobeam.worker.options import WorkerOptions
from cobeam.worker.recordings import Recordings
from cobeam.worker.solver import Solver

log = logging.getLogger(__name__)

T = TypeVar("T")


class Shift:
    def __init__(
        self, database: Database, solver: Solver, queue: str, worker: str, options: WorkerOptions
    ) -> None:
        self.accepting = True
        self.job_ended = Event()
        self._database, self._solver, self._options = database, solver, options
        self._queue, self._worker = queue, worker
        self._leaving = Event()
        self._held: dict[jobs.Claim, Event] = {}  # The event is set when the lease is lost.
        self._runs: dict[int, tuple[runs.RunRecord, Recordings | None]] = {}
        self._runs_lock = Lock()
        self._renewed = time.monotonic()

    @property
    def idle(self) -> bool:
        return not self._held

    def leave(self) -> None:
        """Take no more jobs, and have those in hand given back."""
        self.accepting = False
        self._leaving.set()

    def renew_leases(self) -> None:
        """Leases lapse if the engine hangs, so that another worker can take the jobs."""
        lease = self._options.lease_seconds
        due = time.monotonic() - self._renewed > lease / 6
        if not due or self._solver.engine.seconds_in_step > self._options.stall_seconds:
            return
        if held := self._held.copy():
            with self._database.write() as connection:
                for claim in jobs.renew(connection, held, lease):
                    held[claim].set()
        self._renewed = time.monotonic()

    def work(self, job_id: int) -> None:
        """The body of the Celery task."""
        if not self.accepting:
            return
        lease = self._options.lease_seconds
        claim = self._commit(lambda c: jobs.claim(c, job_id, self._queue, self._worker, lease))
        if claim is None:
            return
        self._held[claim] = Event()
        try:
            self._attempt(claim)
        finally:
            del self._held[claim]
            self.job_ended.set()

    def _attempt(self, claim: jobs.Claim) -> None:
        label = f"problem {claim.problem.problem_id}, attempt {claim.attempt}"
        try:
            run, recordings = self._run(claim.run_id)
            label = f"run {run.name}, {label}"
            problem, recording = claim.problem, None
            if recordings:
                recording = self._commit(lambda c: recordings.load(c, problem.problem_id))
            solving = self._solver.solve(run, problem, recording)
            solution = asyncio.run(self._while_wanted(solving, claim))
            stored = self._commit(lambda connection: store_solution(connection, claim, solution))
            log.info("%s: %s", label, solution.verdict if stored else "the lease was lost")
        except asyncio.CancelledError:
            self._commit(lambda connection: jobs.hand_back(connection, claim))
            log.info("%s: handed back", label)
        except Exception as error:
            cause = f"{type(error).__name__}: {first_line(error)}"
            log.warning("%s: %s", label, cause, exc_info=log.isEnabledFor(logging.INFO))
            self._commit(lambda connection: jobs.fail(connection, claim, cause))

    async def _while_wanted(
        self, work: Coroutine[Any, Any, Solution], claim: jobs.Claim
    ) -> Solution:
        # The threads pool cannot interrupt a task, so the task watches for itself.
        solving = asyncio.create_task(work)
        while not solving.done():
            if self._leaving.is_set() or self._held[claim].is_set():
                solving.cancel()
            await asyncio.wait([solving], timeout=0.25)
        return solving.result()

    def _run(self, run_id: int) -> tuple[runs.RunRecord, Recordings | None]:
        """The run, which on first sight is told how this worker runs its models."""

        def join(connection: Connection) -> tuple[runs.RunRecord, runs.RunRecord | None]:
            placements = [
                {
                    "model": name,
                    "device": str(network.model.device),
                    "dtype": str(network.model.dtype).removeprefix("torch."),
                    "engine_path": network.path,
                    "packages": package_versions(),
                }
                for name, network in self._solver.loaded.items()
            ]
            runs.record_placements(connection, run_id, self._worker, placements)
            run = runs.load_run(connection, run_id)
            return run, runs.load_run(connection, run.source_id) if run.source_id else None

        with self._runs_lock:
            if run_id not in self._runs:
                run, source = self._commit(join)
                recordings = None
                if source and run.source_id:
                    in_words = source.length_unit == "words"
                    recordings = Recordings(run.source_id, run.writer, stored_in_words=in_words)
                self._runs[run_id] = (run, recordings)
            return self._runs[run_id]

    def _commit(self, transaction: Callable[[Connection], T]) -> T:
        """Wait out an outage: it is the commit that is repeated, not the computation."""
        pause = 0.25
        while True:
            try:
                with self._database.write() as connection:
                    return transaction(connection)
            except OperationalError as error:
                log.warning("waiting for the database: %s", first_line(error.orig or error))
                if self._leaving.wait(pause):
                    raise
                pause = min(2 * pause, 5)
