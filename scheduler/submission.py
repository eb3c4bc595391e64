"""Stores a planned run, once."""

import hashlib
import re

from sqlalchemy import Connection
from sqlalchemy.exc import IntegrityError

from cobeam.reasoning.errors import InputError
from cobeam.reasoning.methods import find_method
from cobeam.scheduler.planning import Plan
from cobeam.storage import jobs, runs
from cobeam.storage.database import Database

_MONTHS = "Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec"
_DATE = re.compile(
    r"(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? )?"
    rf"(?:\d{{1,4}}(?:[-/.]\d\d?[-/.]\d{{2,4}}| +(?:{_MONTHS})[a-z]*,? \d{{4}})"
    rf"|(?:{_MONTHS})[a-z]* +\d\d?,? \d{{4}})(?:,?[ T]\d\d?:\d\d(?::\d\d)?(?: [AP]M)?)?"
)


def store_run(database: Database, plan: Plan) -> int:
    """Store a run and give its id, or that of the same run if it was submitted before."""
    try:
        with database.write() as connection:
            earlier = find_same_run(connection, plan)
            if earlier is None:
                return runs.create_run(connection, plan.run, plan.problems)
            jobs.resume(connection, earlier)
            return earlier
    except IntegrityError:
        with database.read() as connection:  # Someone else took the name at the same moment.
            if earlier := find_same_run(connection, plan):
                return earlier
        raise


def find_same_run(connection: Connection, plan: Plan) -> int | None:
    """Find the stored run of that name, which must agree in all that decides its results."""
    run = plan.run
    run_id = runs.run_ids(connection).get(run.name)
    if run_id is None:
        return None
    stored, asked = _identity(runs.load_run(connection, run_id)), _identity(run)
    # A setting that came with a later release counts only if the user has changed it.
    fields = find_method(run.method).settings.model_fields
    for key in {*run.settings, *run.templates} - stored.keys():
        if key not in plan.given or run.settings[key] == fields[key].default:
            del asked[key]
    if differences := [aspect for aspect in asked if asked[aspect] != stored.get(aspect)]:
        raise InputError(
            f"run {run.name!r} exists and differs in {', '.join(differences)}; use another --name"
        )
    return run_id


def fingerprint(run: runs.RunRecord) -> str:
    """Hash all that decides a run's results."""
    return hashlib.sha256(repr(_identity(run)).encode()).hexdigest()[:10]


def _identity(run: runs.RunRecord) -> dict[str, object]:
    def undated(text: str, *, chat: bool = run.settings.get("chat", False)) -> str:
        """Mask the day, which a chat template may print. A run keeps its first."""
        return _DATE.sub("DATE", text) if chat else text

    by_kind = sorted(run.kind_templates.items())
    return {
        "method": run.method,
        "problems": run.problems_hash,
        "models": list(run.members),
        "traces_from": run.source_id,
        "dtype": run.dtype,
        "device": run.device,
        "seed": run.seed,
        **run.settings,
        "prompt": undated(run.template),
        **{f"the prompt for {kind}": undated(text) for kind, text in by_kind},
        **{key: undated(text, chat=True) for key, text in run.templates.items()},
    }
