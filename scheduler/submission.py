"""Stores a planned run, once."""

import hashlib

from sqlalchemy import Connection
from sqlalchemy.exc import IntegrityError

from cobeam.reasoning.errors import InputError
from cobeam.scheduler.planning import Plan
from cobeam.storage import jobs, runs
from cobeam.storage.database import Database


def store_run(database: Database, plan: Plan) -> int:
    """The id of the new run, or of the same run if it was submitted before."""
    try:
        with database.write() as connection:
            earlier = find_same_run(connection, plan.run)
            if earlier is None:
                return runs.create_run(connection, plan.run, plan.problems)
            jobs.resume(connection, earlier)
            return earlier
    except IntegrityError:
        with database.read() as connection:  # Someone else took the name at the same moment.
            if earlier := find_same_run(connection, plan.run):
                return earlier
        raise


def find_same_run(connection: Connection, run: runs.RunRecord) -> int | None:
    """The stored run of that name, which must agree in all that decides its results."""
    run_id = runs.run_ids(connection).get(run.name)
    if run_id is None:
        return None
    stored, asked = _essence(runs.load_run(connection, run_id)), _essence(run)
    if differences := [aspect for aspect in asked if asked[aspect] != stored.get(aspect)]:
        raise InputError(
            f"run {run.name!r} exists and differs in {', '.join(differences)}; use another --name"
        )
    return run_id


def fingerprint(run: runs.RunRecord) -> str:
    """The same for runs that agree in all that decides their results."""
    return hashlib.sha256(repr(_essence(run)).encode()).hexdigest()[:10]


def _essence(run: runs.RunRecord) -> dict[str, object]:
    return {
        "method": run.method,
        "problems": run.problems_hash,
        "models": list(run.members),
        "traces_from": run.source_id,
        "dtype": run.dtype,
        "device": run.device,
        "seed": run.seed,
        **run.settings,
        "prompt": run.template,
        **{f"the prompt for {kind}": text for kind, text in sorted(run.kind_templates.items())},
        **run.templates,
    }
