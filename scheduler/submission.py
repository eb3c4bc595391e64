"""Stores a planned run once, extends it, and lets it go on."""

import logging
from collections.abc import Mapping

from sqlalchemy import Connection
from sqlalchemy.exc import IntegrityError

from cobeam.reasoning.errors import InputError
from cobeam.reasoning.methods import method_or_stand_in
from cobeam.scheduler.identity import find_same_run
from cobeam.scheduler.planning import Plan
from cobeam.storage import jobs, runs
from cobeam.storage.database import Database
from cobeam.storage.problems import load_problems, replace_metadata
from cobeam.storage.progress import run_progress
from cobeam.storage.prompts import (
    SHARED_VARIANTS,
    load_prompts,
    store_prompts,
    variants_of,
)
from cobeam.storage.spending import set_limit

log = logging.getLogger(__name__)


def store_run(database: Database, plan: Plan) -> int:
    """Store a run and give its id. One that was submitted before gains any new problems."""

    def store() -> int:
        with database.write() as connection:
            runs.lock_run(connection, plan.run.name)
            if run_id := find_same_run(connection, plan):
                _extend(connection, run_id, plan)
            else:
                run_id = runs.create_run(connection, plan.run, plan.problems)
                _store_new_prompts(connection, run_id, plan)
            if plan.run.typed_settings.inherits("run_tokens"):
                set_limit(connection, run_id, plan.run.settings.get("run_tokens"))
            jobs.resume(connection, run_id)
            return run_id

    try:
        return store()
    except IntegrityError:  # Someone else took the name at the same moment.
        return store()


def resume_run(connection: Connection, run_id: int, given: Mapping[str, object]) -> int:
    """Let a run's cancelled or paused problems wait again, and count them."""
    if others := given.keys() - {"run_tokens"}:
        raise InputError(f"{min(others)} cannot be changed in a stored run; only run_tokens can")
    _check_can_go_on(connection, run_id)
    if given:
        limit = method_or_stand_in("").resolve(given, {}).run_tokens
        set_limit(connection, run_id, limit)
    if paused := run_progress(connection, run_id).paused:
        raise InputError(f"the run has {paused}")
    return jobs.resume(connection, run_id)


def retry_run(connection: Connection, run_id: int) -> int:
    """Let a run's failed problems wait again, and count them."""
    _check_can_go_on(connection, run_id)
    return jobs.retry(connection, run_id)


def _check_can_go_on(connection: Connection, run_id: int) -> None:
    if (why := runs.load_run(connection, run_id).retirement) and run_progress(
        connection, run_id
    ).unfinished:
        raise InputError(why)


def _extend(connection: Connection, run_id: int, plan: Plan) -> None:
    known = {problem.problem_id for problem in load_problems(connection, run_id)}
    if more := [problem for problem in plan.problems if problem.problem_id not in known]:
        runs.extend_run(connection, run_id, plan.run, more)
        _store_new_prompts(connection, run_id, plan)
        log.info(
            "Run %s grows from %d to %d problems", plan.run.name, len(known), len(plan.problems)
        )
    replace_metadata(connection, run_id, plan.problems)


def _store_new_prompts(connection: Connection, run_id: int, plan: Plan) -> None:
    prompts, stored = {**plan.run.prompts, **plan.problem_prompts}, variants_of(connection, run_id)
    if (source_id := plan.run.source_id) and not plan.problem_prompts:
        of_source = load_prompts(connection, source_id)
        prompts |= {v: own for v, own in of_source.items() if v not in SHARED_VARIANTS}
    store_prompts(connection, run_id, {v: own for v, own in prompts.items() if v not in stored})
