"""Runs and results written straight into a database."""

from sqlalchemy import text

from cobeam.reasoning.cost import Cost
from cobeam.reasoning.task import Outcome
from cobeam.storage import jobs, runs
from cobeam.storage.problems import Problem
from cobeam.storage.results import Grade, Solution, store_solution

MEMBERS = [runs.Member("a", "1"), runs.Member("b", "2")]
ENSEMBLE = runs.Ensemble({"a": "1", "b": "2"}, device=None, dtype=None)


def create_run(database, name="run", size=3, priority=0, question="How many?"):
    """The ids of the run's jobs."""
    record = runs.RunRecord(name, "cbs", {}, "{question}\n", 0, "d", "", "", priority, {}, MEMBERS)
    problems = [Problem(str(row), question, "8", "number") for row in range(size)]
    with database.write() as connection:
        run_id = runs.create_run(connection, record, problems)
        return list(jobs.next_jobs(connection, run_id, size))


def claim(database, job_id, lease_seconds=60):
    with database.write() as connection:
        return jobs.claim(connection, job_id, ENSEMBLE.queue, "worker", lease_seconds)


def finish(database, held, verdict="correct", outcome=None, trail=()):
    solution = Solution(
        outcome or Outcome("8", "8", False), Grade(verdict), Cost(1, 2, 3, 4), trail
    )
    with database.write() as connection:
        return store_solution(connection, held, solution)


def count(database, condition="TRUE", view="v_jobs"):
    with database.read() as connection:
        return connection.scalar(text(f"SELECT count(*) FROM {view} WHERE {condition}"))
