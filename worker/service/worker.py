"""The worker: picks a queue, loads its models, and serves it until another one is due."""

import logging
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, contextmanager, suppress

from sqlalchemy.exc import DBAPIError

from cobeam.reasoning.errors import EngineError, InputError, OutageError
from cobeam.scheduler.broker import BROKER_ERRORS, Broker
from cobeam.scheduler.reconciler import LeaseWatch, refill
from cobeam.scheduler.routing import choose_run, holds_models
from cobeam.storage import jobs, runs, workers
from cobeam.storage.database import Database, is_outage
from cobeam.worker.models.cache import ModelCache
from cobeam.worker.options import WorkerOptions
from cobeam.worker.service import presence
from cobeam.worker.service.backoff import Refusals, report_outage
from cobeam.worker.service.consumer import consuming
from cobeam.worker.service.job_runner import JobRunner
from cobeam.worker.solving.solver import Solver

log = logging.getLogger(__name__)

_TICK_SECONDS = 0.25
_OUTAGE_PAUSE_SECONDS = 1


class Worker:
    def __init__(self, database: Database, broker: Broker, options: WorkerOptions) -> None:
        self.name = presence.new_name()
        self.model_cache = ModelCache(options)
        self._database, self._broker, self._options = database, broker, options
        self._lease_watch = LeaseWatch(database, options.lease_seconds)
        self._refusals = Refusals()
        self._dtypes: dict[str, dict[str, str]] = {}  # To settle the runs of these queues with.
        self._ensembles: dict[str, runs.Ensemble] = {}
        self._queue: str | None = None
        self._only_runs: Collection[int] | None = None
        self._able_runs: list[int] = []

    def serve(
        self, wanted: Callable[[], bool] = lambda: True, only_runs: Collection[int] | None = None
    ) -> None:
        """Work while `wanted` says so. However this ends, unfinished jobs are handed back.

        With `only_runs`, what cannot be served is not waited for: once the rest is done, its cause
        is raised.
        """
        self._only_runs, self._refusals = only_runs, Refusals(for_good=only_runs is not None)
        with presence.present(self._database, self.name, self._describe):
            while True:
                self._queue = None
                with self._outlasting_outages():
                    if not wanted():
                        return
                    self._queue = self._queue_due()
                    if self._queue is None and only_runs is not None and self._refusals.current:
                        raise next(iter(self._refusals.current.values()))
                if self._queue is None:
                    time.sleep(_TICK_SECONDS)
                else:
                    self._serve_queue(self._queue, wanted)

    def _serve_queue(self, queue: str, wanted: Callable[[], bool]) -> None:
        ensemble = self._ensembles[queue]
        try:
            loaded, dtypes = self.model_cache.load(ensemble), self.model_cache.dtypes(ensemble)
            if dtypes and not (ensemble.dtype or ensemble.settled_dtypes):
                self._dtypes[queue] = dtypes  # Its runs now move to another queue.
                return
            with closing(Solver(loaded, self._options.cache_gb, ensemble.verified)) as solver:
                self._run_jobs(solver, queue, wanted)
        except (InputError, OutageError) as error:
            self._refusals.add(queue, error)

    def _run_jobs(self, solver: Solver, queue: str, wanted: Callable[[], bool]) -> None:
        runner = JobRunner(self._database, solver, queue, self.name, self._options, self._refusals)
        slots, looked_up = self._options.in_flight or solver.problems_in_flight, 0.0
        due: str | None = queue
        with consuming(self._broker, queue, slots, runner.work) as has_free_slot:
            try:
                while not runner.outage and (runner.accepting or not runner.idle):
                    runner.job_ended.clear()
                    self._check_engine(solver)
                    with self._outlasting_outages():
                        if time.monotonic() - looked_up > _TICK_SECONDS or runner.idle:
                            if not wanted():
                                return
                            runner.renew_leases()
                            due, looked_up = self._queue_due(), time.monotonic()
                            runner.accepting = due == queue or not (due or runner.has_refused)
                        if due == queue and has_free_slot():
                            refill(self._database, self._broker, queue, 2 * slots, self._able_runs)
                    runner.job_ended.wait(_TICK_SECONDS)
                if runner.outage:
                    raise runner.outage
            finally:
                runner.leave()

    def _queue_due(self) -> str | None:
        """Put back lost jobs, then choose among the runs that have any waiting."""
        self._lease_watch.check()
        if lost := presence.requeue_dead_workers(self._database):
            log.warning("put back %d jobs of a worker that died on this machine", lost)
        self._settle_dtypes()
        with self._database.read() as connection:
            waiting = runs.runs_with_waiting_jobs(connection, self._only_runs)
            for run in waiting:
                if run.queue not in self._ensembles:
                    ensemble = runs.load_run(connection, run.id).ensemble
                    self._ensembles[ensemble.queue] = ensemble  # It may just have been settled.
            able = [run for run in waiting if self._can_serve(run)]
            others = workers.live(connection) if len({run.queue for run in able}) > 1 else []
        self._able_runs = [run.id for run in able]
        served = {w.queue for w in others if w.queue and w.name != self.name}
        chosen = choose_run(able, self._queue, served)
        return chosen and chosen.queue

    def _settle_dtypes(self) -> None:
        """Give this worker's dtypes to the runs that have none, if it has loaded their models."""
        if not self._dtypes:
            return
        with self._database.read() as connection:
            waiting = runs.runs_with_waiting_jobs(connection, self._only_runs)
        for run in (run for run in waiting if run.queue in self._dtypes):
            with self._database.write() as connection:
                runs.settle_dtypes(connection, run.id, self._dtypes[run.queue])

    def _can_serve(self, run: runs.WaitingRun) -> bool:
        ensemble = self._ensembles.get(run.queue)
        if ensemble is None or self._refusals.current.keys() & {run.queue, run.id}:
            return False
        return run.queue not in self._dtypes and holds_models(self._options.models, ensemble)

    def _describe(self) -> dict[str, object]:
        return {
            "holds": list(self._options.models),
            "loaded": self.model_cache.names,
            "queue": self._queue,
            "only_runs": None if self._only_runs is None else list(self._only_runs),
            "refusals": {str(what): str(why) for what, why in self._refusals.current.items()},
        }

    def _check_engine(self, solver: Solver) -> None:
        """Stop if the engine has broken down. Its jobs count as lost, in case one did it."""
        if cause := solver.engine and solver.engine.breakdown(self._options.stall_seconds):
            with suppress(DBAPIError), self._database.write() as connection:
                jobs.expire_leases(connection, of_worker=self.name)
            raise EngineError(f"the engine has stopped: {cause}")

    @contextmanager
    def _outlasting_outages(self) -> Iterator[None]:
        try:
            yield
        except DBAPIError as error:
            if not is_outage(error):
                raise
            report_outage("the database", error.orig or error)
            time.sleep(_OUTAGE_PAUSE_SECONDS)
            self._lease_watch.hold_off()
        except BROKER_ERRORS as error:
            report_outage("the broker", error)
            time.sleep(_OUTAGE_PAUSE_SECONDS)
