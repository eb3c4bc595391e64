"""A worker's time on one queue: the jobs that it holds, from claim to commit."""

import asyncio
import logging
import time
from collections.abc import Callable, Coroutine
from functools import partial
from threading import Event, Lock
from typing import Any, TypeVar

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from cobeam.reasoning.errors import OutageError, first_line
from cobeam.scheduler.packages import package_versions
from cobeam.storage import jobs, runs
from cobeam.storage.database import Database, is_outage
from cobeam.storage.journal import append_entries, load_entries
from cobeam.storage.results import Solution, store_solution
from cobeam.worker.journal import Journal
from cobeam.worker.options import WorkerOptions
from cobeam.worker.outages import report_outage
from cobeam.worker.recordings import Recordings
from cobeam.worker.solver import Solver
from cobeam.worker.turns import Turns

log = logging.getLogger(__name__)

T = TypeVar("T")

_WATCH_SECONDS = 0.25


class Shift:
    def __init__(
        self, database: Database, solver: Solver, queue: str, worker: str, options: WorkerOptions
    ) -> None:
        self.accepting = True
        self.job_ended = Event()
        self.outage: OutageError | None = None  # A server stayed away, so the shift must end.
        self._turns = Turns()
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
        """This is also how a worker learns that a job was cancelled."""
        lease = self._options.lease_seconds
        if time.monotonic() - self._renewed < min(1, lease / 6):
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
            with self._turns.take(alone=claim.suspect):
                self._attempt(claim)
        finally:
            del self._held[claim]
            self.job_ended.set()

    def _attempt(self, claim: jobs.Claim) -> None:
        label = f"problem {claim.problem.problem_id}, attempt {claim.attempt}"
        try:
            run, recordings = self._run(claim.run_id)
            label = f"run {run.name}, {label}"
            solution = self._solve(claim, run, recordings)
            stored = self._commit(lambda connection: store_solution(connection, claim, solution))
            log.info("%s: %s", label, solution.verdict if stored else "no longer this worker's")
        except (asyncio.CancelledError, OutageError) as interruption:
            if isinstance(interruption, OutageError):
                self.accepting, self.outage = False, interruption
            self._commit(lambda connection: jobs.hand_back(connection, claim))
            log.info("%s: given up unfinished", label)
        except Exception as error:
            if isinstance(error, DBAPIError) and is_outage(error):
                log.warning("%s: not stored, as the database is still away", label)
                return
            cause = f"{type(error).__name__}: {first_line(error)}".replace("\0", "")
            log.warning("%s: %s", label, cause, exc_info=log.isEnabledFor(logging.INFO))
            self._commit(lambda connection: jobs.fail(connection, claim, cause))

    def _solve(
        self, claim: jobs.Claim, run: runs.RunRecord, recordings: Recordings | None
    ) -> Solution:
        problem, recording, journal = claim.problem, None, Journal()
        if claim.attempt > 1:
            journal = Journal(self._commit(lambda c: load_entries(c, claim.job_id)))
        if claim.suspect:
            self._commit(lambda connection: jobs.start_alone(connection, claim))
        if recordings:
            recording = self._commit(lambda c: recordings.load(c, problem))
        return asyncio.run(
            self._watch(self._solver.solve(run, problem, recording, journal), claim, journal)
        )

    async def _watch(
        self, work: Coroutine[Any, Any, Solution], claim: jobs.Claim, journal: Journal
    ) -> Solution:
        """Save the journal as it grows. The threads pool cannot interrupt a task, so this does."""
        solving = asyncio.create_task(work)
        while True:
            if self._leaving.is_set() or self._held[claim].is_set():
                solving.cancel()
            await asyncio.wait([solving], timeout=_WATCH_SECONDS)
            ended = solving.done()  # If it ends while the journal is saved, there is more to save.
            if ended and not solving.cancelled() and not solving.exception():
                return solving.result()
            if entries := journal.take():
                await asyncio.to_thread(
                    self._commit, partial(append_entries, held=claim, entries=entries)
                )
            if ended:
                return solving.result()

    def _run(self, run_id: int) -> tuple[runs.RunRecord, Recordings | None]:
        """The run, which on first sight is told how this worker runs its models."""

        def join(connection: Connection) -> tuple[runs.RunRecord, runs.RunRecord | None]:
            placements = [
                {**each, "packages": package_versions()} for each in self._solver.placements()
            ]
            runs.record_placements(connection, run_id, self._worker, placements)
            run = runs.load_run(connection, run_id)
            return run, runs.load_run(connection, run.source_id) if run.source_id else None

        with self._runs_lock:
            if run_id not in self._runs:
                run, source = self._commit(join)
                recordings = None
                if source and run.source_id:
                    recordings = Recordings(run.source_id, source, run.writer)
                self._runs[run_id] = (run, recordings)
            return self._runs[run_id]

    def _commit(self, transaction: Callable[[Connection], T]) -> T:
        """Wait out an outage: it is the commit that is repeated, not the computation."""
        pause = 0.25
        while True:
            try:
                with self._database.write() as connection:
                    return transaction(connection)
            except DBAPIError as error:
                if not is_outage(error):
                    raise
                report_outage("the database", error.orig or error)
                if self._leaving.wait(pause):
                    raise
                pause = min(2 * pause, 2)
