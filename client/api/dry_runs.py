"""Says what a run or an experiment would take, and stores nothing."""

from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

from sqlalchemy import Connection

from cobeam.analysis.estimates import History, Work
from cobeam.reasoning.settings import VotingSettings
from cobeam.scheduler.datasets import read_dataset
from cobeam.scheduler.datasets.benchmarks import BENCHMARKS
from cobeam.scheduler.datasets.layout import Layout
from cobeam.scheduler.experiments.grid import Experiment
from cobeam.scheduler.identity import find_same_run
from cobeam.scheduler.models.servers import is_served
from cobeam.scheduler.planning import Plan, plan_run
from cobeam.scheduler.spec import RunSpec
from cobeam.storage.database import Database
from cobeam.storage.traces import count_in_pool, traces_by_problem


def estimate_run(spec: RunSpec, database: Database) -> dict[str, Any]:
    """Check a run as `run` would, and estimate what is left to do of it."""
    plan = plan_run(spec, database)
    run, models = plan.run, () if plan.run.source_id else plan.run.generators
    with database.read() as connection:
        stored = _count_reusable(connection, plan, find_same_run(connection, plan))
        work = Work(run.name, run.method, run.typed_settings, models, run.dataset, stored)
        estimate = History(connection).estimate(work, len(plan.problems))
    ceiling = run.typed_settings.token_ceiling(len(spec.models))
    return {"run": run.name, "method": run.method, "most_tokens": ceiling, **asdict(estimate)}


def list_runs(experiment: Experiment, database: Database) -> list[dict[str, Any]]:
    """List an experiment's runs, with estimates for those whose models have stored runs."""
    records, count = [], cache(_count_problems)
    with database.read() as connection:
        history = History(connection)
        for entry in experiment.wanted.values():
            spec, read = entry.stand_in, (entry.source or entry).spec
            ceiling = entry.settings().token_ceiling(len(spec.models))
            record: dict[str, Any] = {
                "run": entry.name,
                "method": spec.method,
                "models": list(entry.spec.models),
            }
            record |= {"traces_from": spec.traces_from, "most_tokens": ceiling}
            if history.runs:
                size = count(str(read.dataset), read.copy, read.layout)
                size = size and min(size - read.offset, read.limit or size)
                work = Work(
                    entry.name, spec.method, entry.settings(), spec.models, str(read.dataset)
                )
                record |= asdict(history.estimate(work, size or read.limit))
            records.append(record)
    return records


def _count_reusable(connection: Connection, plan: Plan, run_id: int | None) -> int:
    """Count the whole traces that other runs have stored for the problems that are left."""
    run, settings = plan.run, plan.run.typed_settings
    if not run.trace_pool or len(run.generators) > 1:
        return 0
    insists = run.insists_on_confidences(served=is_served(run.generators[0]))
    top_k = run.settings.get("confidence_top_k", 0) if insists else 0
    traces = settings.traces if isinstance(settings, VotingSettings) else 1
    stored = count_in_pool(connection, run, traces, top_k)
    done = traces_by_problem(connection, run_id) if run_id else ()
    left = (problem for problem in plan.problems if problem.problem_id not in done)
    return sum(stored.get((problem.problem_id, problem.question), 0) for problem in left)


def _count_problems(dataset: str, copy: Path | None, layout: Layout) -> int | None:
    """Count a dataset's problems, if that takes no download."""
    if dataset in BENCHMARKS and not copy:
        return BENCHMARKS[dataset].rows
    is_here = (copy or Path(dataset)).expanduser().is_file()
    return len(read_dataset(dataset, copy, layout).problems) if is_here else None
