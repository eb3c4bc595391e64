"""Stores a planned run, once."""

import hashlib
import re
from collections.abc import Mapping

from sqlalchemy import Connection
from sqlalchemy.exc import IntegrityError

from cobeam.reasoning.errors import InputError
from cobeam.reasoning.methods import find_method, method_or_stand_in
from cobeam.scheduler.planning import Plan
from cobeam.storage import jobs, runs
from cobeam.storage.database import Database
from cobeam.storage.progress import run_progress
from cobeam.storage.prompts import MESSAGE, copy_problem_prompts, store_prompts
from cobeam.storage.spending import set_limit

_OPTIONAL = ("system", "thinking", "template_args", "per_model")
_MARKS = ("thinking_opening", "thinking_closing")  # Schema 0004 kept them among the templates.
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
            run_id = earlier or _create(connection, plan)
            if plan.run.typed_settings.inherits("run_tokens"):
                set_limit(connection, run_id, plan.run.settings.get("run_tokens"))
            jobs.resume(connection, run_id)
            return run_id
    except IntegrityError:
        with database.read() as connection:  # Someone else took the name at the same moment.
            if earlier := find_same_run(connection, plan):
                return earlier
        raise


def resume_run(connection: Connection, run_id: int, given: Mapping[str, object]) -> int:
    """Let a run's cancelled or paused problems wait again, and count them."""
    if others := given.keys() - {"run_tokens"}:
        raise InputError(f"{min(others)} cannot be changed in a stored run; only run_tokens can")
    if given:
        limit = method_or_stand_in("").resolve(given, {}).run_tokens
        set_limit(connection, run_id, limit)
    if paused := run_progress(connection, run_id).paused:
        raise InputError(f"the run has {paused}")
    return jobs.resume(connection, run_id)


def find_same_run(connection: Connection, plan: Plan) -> int | None:
    """Find the stored run of that name, which must agree in all that decides its results."""
    run = plan.run
    run_id = runs.run_ids(connection).get(run.name)
    if run_id is None:
        return None
    stored, asked = _identity(runs.load_run(connection, run_id)), _identity(run)
    # A setting that came with a later release counts only if the user has changed it.
    fields = find_method(run.method).settings.model_fields
    for key in ({*run.settings, *run.templates} & asked.keys()) - stored.keys():
        if key not in plan.given or run.settings[key] == fields[key].default:
            del asked[key]
    if differences := [key for key in asked | stored if asked.get(key) != stored.get(key)]:
        raise InputError(
            f"run {run.name!r} exists and differs in {', '.join(differences)}; use another --name"
        )
    return run_id


def fingerprint(run: runs.RunRecord) -> str:
    """Hash all that decides a run's results."""
    return hashlib.sha256(repr(_identity(run)).encode()).hexdigest()[:10]


def _create(connection: Connection, plan: Plan) -> int:
    run_id = runs.create_run(connection, plan.run, plan.problems)
    store_prompts(connection, run_id, plan.problem_prompts)
    if (source_id := plan.run.source_id) and not plan.problem_prompts:
        copy_problem_prompts(connection, source_id, run_id)
    return run_id


def _identity(run: runs.RunRecord) -> dict[str, object]:
    def undated(text: str, *, chat: bool) -> str:
        """Mask the day, which a chat template may print. A run keeps its first."""
        return _DATE.sub("DATE", text) if chat else text

    settings = run.typed_settings
    unset = {key for key in _OPTIONAL if run.settings.get(key) in (None, "", {})}
    unset |= {"run_tokens"} if settings.inherits("run_tokens") else set()
    prompts = {
        f"the prompt of {model} for {variant}": undated(prompt.template, chat=prompt.chat)
        for variant, own in sorted(run.prompts.items())
        for model, prompt in sorted(own.items())
        if prompt.template != run.template and variant != MESSAGE and not run.source_id
    }
    is_chat = any(prompt.chat for own in run.prompts.values() for prompt in own.values())
    return {
        "method": run.method,
        "problems": run.problems_hash,
        "models": list(run.members),
        "traces_from": run.source_id,
        "dtype": run.dtype,
        "device": run.device,
        "seed": run.seed,
        **{key: value for key, value in run.settings.items() if key not in unset},
        "prompt": undated(run.template, chat=is_chat),
        **prompts,
        **{key: undated(t, chat=True) for key, t in run.templates.items() if key not in _MARKS},
    }
