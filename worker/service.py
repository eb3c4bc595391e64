"""The worker: picks a queue, loads its models, and serves it until another one is due."""

import logging
import os
import secrets
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from sqlalchemy.exc import OperationalError

from cobeam.reasoning.errors import InputError, first_line
from cobeam.scheduler.broker import BROKER_ERRORS, Broker
from cobeam.scheduler.reconciler import LeaseWatch, refill
from cobeam.storage import runs
from cobeam.storage.database import Database
from cobeam.worker.consumer import consuming
from cobeam.worker.options import WorkerOptions
from cobeam.worker.shelf import Shelf
from cobeam.worker.shift import Shift
from cobeam.worker.solver import Solver

log = logging.getLogger(__name__)

_TICK_SECONDS = 0.25
_OUTAGE_PAUSE_SECONDS = 2
_LOAD_AGAIN_SECONDS = 300


class Worker:
    def __init__(self, database: Database, broker: Broker, options: WorkerOptions) -> None:
        self.name = f"{socket.gethostname()}:{os.getpid()}:{secrets.token_hex(2)}"
        self.shelf = Shelf(options.models)
        self._database, self._broker, self._options = database, broker, options
        self._lease_watch = LeaseWatch(database, options.lease_seconds)
        self._passed_over: dict[str, float] = {}  # Queues that it cannot serve, and until when.

    def serve(self, wanted: Callable[[], bool] = lambda: True, only_run: int | None = None) -> None:
        """Work while `wanted` says so. However this ends, unfinished jobs are handed back."""
        while True:
            ensemble = None
            with self._outlasting_outages():
                if not wanted():
                    return
                self._lease_watch.check()
                ensemble = self._next_ensemble(only_run)
            if ensemble is None:
                time.sleep(_TICK_SECONDS)
            elif solver := self._start_solver(ensemble, only_run):
                with closing(solver):
                    self._work_shift(solver, ensemble.queue, wanted, only_run)
                del solver  # Its cache must be freed before the next one is sized.

    def _next_ensemble(self, only_run: int | None) -> runs.Ensemble | None:
        """That of the most urgent run that this worker can serve."""
        held = self._options.models.keys()
        with self._database.read() as connection:
            for run_id, queue in runs.runs_with_waiting_jobs(connection, only_run):
                if self._passed_over.get(queue, 0) > time.monotonic():
                    continue
                ensemble = runs.load_run(connection, run_id).ensemble
                if not held or held >= ensemble.revisions.keys():
                    return ensemble
        return None

    def _start_solver(self, ensemble: runs.Ensemble, only_run: int | None) -> Solver | None:
        try:
            return Solver(self.shelf.load(ensemble), self._options.cache_bytes)
        except InputError as error:
            if only_run is not None:
                raise
            log.error("leaving jobs to other workers: %s", error)
            self._passed_over[ensemble.queue] = time.monotonic() + _LOAD_AGAIN_SECONDS
            return None

    def _work_shift(
        self, solver: Solver, queue: str, wanted: Callable[[], bool], only_run: int | None
    ) -> None:
        shift = Shift(self._database, solver, queue, self.name, self._options)
        with consuming(self._broker, queue, self._options.in_flight, shift.work) as consumer:
            try:
                while shift.accepting or not shift.idle:
                    shift.job_ended.clear()
                    with self._outlasting_outages():
                        if not wanted():
                            return
                        shift.renew_leases()
                        self._lease_watch.check()
                        due = self._next_ensemble(only_run)
                        shift.accepting = due is None or due.queue == queue
                        if due and shift.accepting and consumer.hungry:
                            refill(self._database, self._broker, queue, only_run)
                    shift.job_ended.wait(_TICK_SECONDS)
            finally:
                shift.leave()

    @contextmanager
    def _outlasting_outages(self) -> Iterator[None]:
        try:
            yield
        except OperationalError as error:
            log.warning("waiting for the database: %s", first_line(error.orig or error))
            time.sleep(_OUTAGE_PAUSE_SECONDS)
            self._lease_watch.hold_off()
        except BROKER_ERRORS as error:
            log.warning("waiting for the broker: %s", first_line(error))
            time.sleep(_OUTAGE_PAUSE_SECONDS)
