"""The worker: picks a queue, loads its models, and serves it until another one is due."""

import logging
import os
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, contextmanager

from sqlalchemy.exc import DBAPIError

from cobeam.reasoning.errors import InputError, OutageError
from cobeam.scheduler.broker import BROKER_ERRORS, Broker
from cobeam.scheduler.reconciler import LeaseWatch, refill
from cobeam.scheduler.staffing import holds_models
from cobeam.storage import runs, workers
from cobeam.storage.database import Database, is_outage
from cobeam.worker import presence
from cobeam.worker.consumer import consuming
from cobeam.worker.dispatch import choose_run
from cobeam.worker.options import WorkerOptions
from cobeam.worker.outages import report_outage
from cobeam.worker.shelf import Shelf
from cobeam.worker.shift import Shift
from cobeam.worker.solver import Solver

log = logging.getLogger(__name__)

_TICK_SECONDS = 0.25
_OUTAGE_PAUSE_SECONDS = 1
_LOAD_AGAIN_SECONDS = 300
_CONNECT_AGAIN_SECONDS = 15


class Worker:
    def __init__(self, database: Database, broker: Broker, options: WorkerOptions) -> None:
        self.name = presence.new_name()
        self.shelf = Shelf(options)
        self._database, self._broker, self._options = database, broker, options
        self._lease_watch = LeaseWatch(database, options.lease_seconds)
        self._refusals: dict[str, tuple[float, str]] = {}  # By queue: until when, and why.
        self._ensembles: dict[str, runs.Ensemble] = {}
        self._queue: str | None = None
        self._only_runs: Collection[int] | None = None

    def serve(
        self, wanted: Callable[[], bool] = lambda: True, only_runs: Collection[int] | None = None
    ) -> None:
        """Work while `wanted` says so. However this ends, unfinished jobs are handed back."""
        self._only_runs = only_runs
        with presence.present(self._database, self.name, self._describe):
            while True:
                self._queue = None
                with self._outlasting_outages():
                    if not wanted():
                        return
                    self._queue = self._queue_due()
                if self._queue is None:
                    time.sleep(_TICK_SECONDS)
                else:
                    self._serve_queue(self._queue, wanted)

    def _serve_queue(self, queue: str, wanted: Callable[[], bool]) -> None:
        try:
            loaded = self.shelf.load(self._ensembles[queue])
            with closing(Solver(loaded, self._options.cache_bytes)) as solver:
                self._work_shift(solver, queue, wanted)
        except (InputError, OutageError) as error:
            if self._only_runs is not None:
                raise
            log.error("leaving jobs in the queue: %s", error)
            pause = _LOAD_AGAIN_SECONDS if isinstance(error, InputError) else _CONNECT_AGAIN_SECONDS
            self._refusals[queue] = (time.monotonic() + pause, str(error))

    def _work_shift(self, solver: Solver, queue: str, wanted: Callable[[], bool]) -> None:
        shift = Shift(self._database, solver, queue, self.name, self._options)
        slots, looked_up = self._options.in_flight, 0.0
        due: str | None = queue
        with consuming(self._broker, queue, slots, shift.work) as consumer:
            try:
                while shift.accepting or not shift.idle:
                    shift.job_ended.clear()
                    self._end_process_if_broken(solver)
                    if shift.outage:
                        raise shift.outage
                    with self._outlasting_outages():
                        if time.monotonic() - looked_up > _TICK_SECONDS or shift.idle:
                            if not wanted():
                                return
                            shift.renew_leases()
                            due, looked_up = self._queue_due(), time.monotonic()
                            shift.accepting = due in (None, queue)
                        if due == queue and consumer.hungry:
                            refill(self._database, self._broker, queue, 2 * slots, self._only_runs)
                    shift.job_ended.wait(_TICK_SECONDS)
            finally:
                shift.leave()

    def _queue_due(self) -> str | None:
        """Put back lost jobs, then choose among the runs that have any waiting."""
        self._lease_watch.check()
        if lost := presence.bury_dead_neighbours(self._database):
            log.warning("put back %d jobs of a worker that died on this machine", lost)
        with self._database.read() as connection:
            waiting = runs.runs_with_waiting_jobs(connection, self._only_runs)
            for run in waiting:
                if run.queue not in self._ensembles:
                    self._ensembles[run.queue] = runs.load_run(connection, run.id).ensemble
            able = [run for run in waiting if self._can_serve(run.queue)]
            others = workers.live(connection) if len({run.queue for run in able}) > 1 else []
        served = {w.queue for w in others if w.queue and w.name != self.name}
        chosen = choose_run(able, self._queue, served)
        return chosen and chosen.queue

    def _can_serve(self, queue: str) -> bool:
        refused = queue in self._current_refusals()
        return not refused and holds_models(self._options.models, self._ensembles[queue])

    def _current_refusals(self) -> dict[str, str]:
        now = time.monotonic()
        return {queue: why for queue, (until, why) in self._refusals.copy().items() if until > now}

    def _describe(self) -> dict[str, object]:
        return {
            "holds": list(self._options.models),
            "loaded": self.shelf.names,
            "queue": self._queue,
            "only_runs": None if self._only_runs is None else list(self._only_runs),
            "refusals": self._current_refusals(),
        }

    def _end_process_if_broken(self, solver: Solver) -> None:
        """A hung device cannot be cleaned up after. The jobs count as lost, in case one did it."""
        if cause := solver.engine and solver.engine.breakdown(self._options.stall_seconds):
            log.critical("the engine has stopped, so this process ends: %s", cause)
            os._exit(1)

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
