"""Says which of an experiment's runs can start, and checks all of them beforehand."""

from collections.abc import Iterator
from statistics import fmean

from sqlalchemy import Connection

from cobeam.scheduler.experiments.entry import Entry
from cobeam.scheduler.experiments.grid import Experiment
from cobeam.scheduler.identity import find_same_run
from cobeam.scheduler.models.folders import start_hashing
from cobeam.scheduler.planning import Plan, plan_run
from cobeam.scheduler.planning.cast import plan_roles
from cobeam.scheduler.planning.catalogue import Catalogue
from cobeam.storage.database import Database
from cobeam.storage.progress import run_progress
from cobeam.storage.runs import run_ids
from cobeam.storage.summary import summarise
from cobeam.storage.tables import State


class Schedule:
    def __init__(self, experiment: Experiment, database: Database, catalogue: Catalogue) -> None:
        self._document, self._database, self._catalogue = experiment.document, database, catalogue
        self.waiting = dict(experiment.wanted)

    def check(self) -> None:
        """Find now what would otherwise stop the experiment in the night."""
        start_hashing({model for entry in self.waiting.values() for model in entry.spec.models})
        with self._database.read() as connection:
            done = _done(connection)
        for entry in self.waiting.values():
            with self._document.at(*entry.place):
                if done.keys() >= set(entry.needs):
                    self._plan(entry, done)
                elif entry.source:
                    plan_roles(entry.settings(), (), self._catalogue)
                else:
                    plan_run(entry.stand_in, self._database, self._catalogue)

    def take_ready(self) -> Iterator[tuple[Entry, Plan]]:
        """Plan the waiting runs whose sources and rivals have every problem done.

        Submit each before asking for the next, since a run that gains problems is done no longer.
        """
        with self._database.read() as connection:
            done = _done(connection)
        for entry in list(self.waiting.values()):  # A run needs only earlier ones.
            if done.keys() >= set(entry.needs) and self.waiting.keys().isdisjoint(entry.needs):
                with self._document.at(*entry.place):
                    plan = self._plan(entry, done)
                del self.waiting[entry.name]
                yield entry, plan
                with self._database.read() as connection:
                    if entry.name in done and run_progress(connection, done[entry.name]).left:
                        del done[entry.name]

    def _plan(self, entry: Entry, done: dict[str, int]) -> Plan:
        with self._database.read() as connection:
            spec = entry.spec_with(_best(connection, entry, done)) if entry.rivals else entry.spec
        plan = plan_run(spec, self._database, self._catalogue)
        with self._database.read() as connection:
            find_same_run(connection, plan)
        return plan


def _done(connection: Connection) -> dict[str, int]:
    ids = run_ids(connection).items()
    return {name: i for name, i in ids if run_progress(connection, i).state == State.DONE}


def _best(connection: Connection, entry: Entry, done: dict[str, int]) -> str:
    """Name the most accurate model alone; a tie goes to the one named first."""
    accuracies: dict[str, list[float]] = {}
    for rival in entry.rivals:
        summary = summarise(connection, done[rival.name])
        accuracies.setdefault(summary["models"], []).append(summary["accuracy"] or 0)
    return max(accuracies, key=lambda model: fmean(accuracies[model]))
