"""A worker's time on one queue: the jobs that it holds, from claim to commit."""

import asyncio
import logging
import time
from collections.abc import Callable, Collection, Coroutine, Iterable, Mapping
from dataclasses import replace
from functools import partial
from threading import Event, Lock
from typing import Any, TypeVar

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from cobeam.reasoning.errors import OutageError, first_line
from cobeam.reasoning.models import Completion
from cobeam.reasoning.prompts import Prompt
from cobeam.scheduler.models.servers.http import ServerChangedError, ServerError
from cobeam.storage import jobs
from cobeam.storage.database import Database, is_outage
from cobeam.storage.journal import append_entries, drop_entries, load_entries
from cobeam.storage.live import store_activity
from cobeam.storage.problems import Problem
from cobeam.storage.prompts import load_prompts
from cobeam.storage.results import Solution, store_solution
from cobeam.storage.spending import spend
from cobeam.storage.traces import find_samples
from cobeam.worker.options import WorkerOptions
from cobeam.worker.service.backoff import Refusals, report_outage
from cobeam.worker.service.joining import JoinedRun, UnfitError, any_succeeds, prepare, register
from cobeam.worker.service.shared_lock import SharedLock
from cobeam.worker.solving.attempt import Resources
from cobeam.worker.solving.budget import RunPausedError
from cobeam.worker.solving.journal import Journal
from cobeam.worker.solving.progress import AttemptProgress
from cobeam.worker.solving.solver import Solver

log = logging.getLogger(__name__)

T = TypeVar("T")

_WATCH_SECONDS = 0.25
_CONTROLS = 3
_MAYBE_NOT_THE_PROBLEMS = (ServerError, MemoryError)


class JobRunner:
    def __init__(
        self,
        database: Database,
        solver: Solver,
        queue: str,
        worker: str,
        options: WorkerOptions,
        refusals: Refusals,
    ) -> None:
        self.accepting = True
        self.job_ended = Event()
        self.outage: OutageError | None = None  # A server stayed away, so the shift must end.
        self.has_refused = False
        self._lock, self._refusals = SharedLock(), refusals
        self._database, self._solver, self._options = database, solver, options
        self._queue, self._worker = queue, worker
        self._leaving = Event()
        self._held: dict[jobs.Claim, Event] = {}  # The event is set when the lease is lost.
        self._progress: dict[jobs.Claim, AttemptProgress] = {}
        self._runs: dict[int, JoinedRun] = {}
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
        """Renew the leases, which is also how a worker learns that a job was cancelled.

        The same transaction says how far each job has come.
        """
        lease = self._options.lease_seconds
        if time.monotonic() - self._renewed < min(1, lease / 6):
            return
        if held := self._held.copy():
            progress = {c: each for c, each in self._progress.copy().items() if c in held}
            with self._database.write() as connection:
                for claim in jobs.renew(connection, held, lease):
                    held[claim].set()
                    progress.pop(claim, None)
                for claim, each in progress.items():
                    if news := each.news():
                        store_activity(connection, claim, *news)
            for each in progress.values():
                each.mark_stored()
        self._renewed = time.monotonic()

    def work(self, job_id: int) -> None:
        """Claim a job and attempt it. This is the body of the Celery task."""
        if not self.accepting:
            return
        terms = self._queue, self._worker, self._options.lease_seconds
        claim = self._commit(lambda c: jobs.claim(c, job_id, *terms, self._refusals.runs))
        if claim is None:
            return
        self._held[claim], self._progress[claim] = Event(), AttemptProgress()
        try:
            with self._lock.take(alone=claim.suspect):
                self._attempt(claim)
        finally:
            del self._held[claim], self._progress[claim]
            self.job_ended.set()

    def _attempt(self, claim: jobs.Claim) -> None:
        label, journal = f"problem {claim.problem.problem_id}, attempt {claim.attempt}", Journal()
        try:
            run = self._join(claim)
            label = f"run {run.record.name}, {label}"
            if claim.attempt > 1:
                journal = Journal(self._commit(lambda c: load_entries(c, claim.job_id)))
            solution = self._solve(claim, run, journal)
            stored = self._commit(lambda connection: store_solution(connection, claim, solution))
            log.info(
                "%s: %s", label, solution.grade.verdict if stored else "no longer this worker's"
            )
        except (asyncio.CancelledError, OutageError) as interruption:
            self._give_back(claim, interruption)
            log.info("%s: given up unfinished", label)
        except Exception as error:
            if isinstance(error, DBAPIError) and is_outage(error):
                log.warning("%s: not stored, as the database is still away", label)
                return
            cause = _storable(f"{type(error).__name__}: {first_line(error)}")
            log.warning("%s: %s", label, cause, exc_info=log.isEnabledFor(logging.INFO))
            journal.note_failure(blame_replies=not isinstance(error, _MAYBE_NOT_THE_PROBLEMS))
            self._commit(partial(append_entries, held=claim, entries=journal.take()))
            self._commit(lambda connection: jobs.fail(connection, claim, cause))

    def _give_back(self, claim: jobs.Claim, interruption: BaseException) -> None:
        if isinstance(interruption, RunPausedError):
            self._commit(lambda connection: jobs.pause(connection, claim))
            return
        if isinstance(interruption, UnfitError):
            self._refusals.add(claim.run_id, interruption)
            self.has_refused = True
        elif isinstance(interruption, OutageError) and not self._leaving.is_set():
            self.accepting = False
            if not isinstance(self.outage, ServerChangedError):
                self.outage = interruption

        def hand_back(connection: Connection) -> None:
            # Nobody knows which of the replies in hand came from the other weights.
            if isinstance(self.outage, ServerChangedError) and jobs.is_held(connection, claim):
                drop_entries(connection, claim.job_id)
            jobs.hand_back(connection, claim, _storable(str(interruption)))

        self._commit(hand_back)

    def _solve(self, claim: jobs.Claim, run: JoinedRun, journal: Journal) -> Solution:
        def try_others() -> bool:
            if claim.run_id in self._refusals.runs:
                return False
            attempts: Iterable[Coroutine[Any, Any, object]]
            if self._solver.endpoints:  # A control's replies would be paid for, and thrown away.
                attempts = [self._solver.ping_endpoints()]
            else:
                others = self._commit(
                    lambda c: jobs.other_problems(c, claim, _CONTROLS), writes=False
                )
                attempts = (self._start(claim, run, problem, Resources()) for problem in others)
            return asyncio.run(self._watch(any_succeeds(attempts), claim, Journal()))

        self._save_spending(claim, run)
        if claim.suspect:
            self._commit(lambda connection: jobs.start_alone(connection, claim))
        try:
            own = Resources(
                journal, find_samples=self._find_samples, progress=self._progress[claim]
            )
            solving = self._start(claim, run, claim.problem, own)
            return asyncio.run(self._watch(solving, claim, journal))
        except ImportError as error:
            raise UnfitError(f"this worker lacks a package: {first_line(error)}") from error
        except _MAYBE_NOT_THE_PROBLEMS as error:
            if run.control.others_succeed(try_others):
                raise
            raise UnfitError(f"{first_line(error)}; no other problem fared better") from error

    def _start(
        self, claim: jobs.Claim, run: JoinedRun, problem: Problem, resources: Resources
    ) -> Coroutine[Any, Any, Solution]:
        recording = None
        if recordings := run.recordings:
            stored = self._commit(partial(recordings.fetch, problem=problem), writes=False)
            recording = recordings.prepare(stored, problem)
        prompts: Mapping[str, Prompt] = {}
        if variant := problem.variant:
            found = self._commit(lambda c: load_prompts(c, claim.run_id, [variant]), writes=False)
            prompts = found.get(variant, {})
        resources = replace(resources, own_prompts=prompts, run_budget=run.budget)
        return self._solver.solve(run.record, problem, recording, resources)

    def _find_samples(self, keys: Collection[str], top_k: int) -> Mapping[str, Completion]:
        return self._commit(lambda c: find_samples(c, keys, top_k), writes=False)

    def _save_spending(self, claim: jobs.Claim, run: JoinedRun) -> None:
        """Tell the other workers what this one has spent, and learn the run's limit and total."""

        def report(tokens: int) -> tuple[int | None, int]:
            return self._commit(lambda c: spend(c, claim.run_id, tokens), writes=bool(tokens))

        run.budget.save(report)

    async def _watch(self, work: Coroutine[Any, Any, T], claim: jobs.Claim, journal: Journal) -> T:
        """Save the journal as it grows. The threads pool cannot interrupt a task, so this does."""
        solving = asyncio.create_task(work)
        while True:
            if (self._leaving.is_set() or self._held[claim].is_set()) and not solving.cancelling():
                solving.cancel()
            await asyncio.wait([solving], timeout=_WATCH_SECONDS)
            ended = solving.done()  # If it ends while the journal is saved, there is more to save.
            if (run := self._runs.get(claim.run_id)) and run.budget.has_limit:
                await asyncio.to_thread(self._save_spending, claim, run)
            if ended and not solving.cancelled() and not solving.exception():
                return solving.result()
            if entries := journal.take():
                await asyncio.to_thread(
                    self._commit, partial(append_entries, held=claim, entries=entries)
                )
            if ended:
                return solving.result()

    def _join(self, claim: jobs.Claim) -> JoinedRun:
        run_id = claim.run_id
        with self._runs_lock:
            known = self._runs.get(run_id)
            if not known or claim.job_id > known.last_job_id:  # It has been extended.
                if refusal := self._refusals.current.get(run_id):
                    raise UnfitError(str(refusal))
                signed = self._commit(lambda c: register(c, run_id, self._worker, self._solver))
                preparing = prepare(*signed, self._solver)
                joined = asyncio.run(self._watch(preparing, claim, Journal()))
                self._runs[run_id] = replace(joined, budget=known.budget) if known else joined
            return self._runs[run_id]

    def _commit(self, transaction: Callable[[Connection], T], *, writes: bool = True) -> T:
        """Wait out an outage: it is the commit that is repeated, not the computation."""
        pause = 0.25
        while True:
            try:
                with self._database.write() if writes else self._database.read() as connection:
                    return transaction(connection)
            except DBAPIError as error:
                if not is_outage(error):
                    raise
                report_outage("the database", error.orig or error)
                if self._leaving.wait(pause):
                    raise
                pause = min(2 * pause, 2)


def _storable(text: str) -> str:
    return text.replace("\0", "").encode(errors="replace").decode()
