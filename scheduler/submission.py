"""Stores a planned run, once."""

import hashlib
import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import get_args

from sqlalchemy import Connection
from sqlalchemy.exc import IntegrityError

from cobeam.reasoning.answers import Kind
from cobeam.reasoning.errors import InputError
from cobeam.reasoning.methods import find_method, method_or_stand_in
from cobeam.reasoning.settings import VotingSettings
from cobeam.scheduler.planning import Plan
from cobeam.storage import jobs, runs
from cobeam.storage.database import Database
from cobeam.storage.problems import Problem, load_problems, replace_metadata
from cobeam.storage.progress import run_progress
from cobeam.storage.prompts import (
    MESSAGE,
    SHARED_VARIANTS,
    load_prompts,
    store_prompts,
    variants_of,
)
from cobeam.storage.spending import set_limit

log = logging.getLogger(__name__)

_OPTIONAL = ("system", "thinking", "template_args", "per_model", "tolerance", "grader")
_MARKS = ("thinking_opening", "thinking_closing")  # Schema 0004 kept them among the templates.
_MONTHS = "Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec"
_DATE = re.compile(
    r"(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? )?"
    rf"(?:\d{{1,4}}(?:[-/.]\d\d?[-/.]\d{{2,4}}| +(?:{_MONTHS})[a-z]*,? \d{{4}})"
    rf"|(?:{_MONTHS})[a-z]* +\d\d?,? \d{{4}})(?:,?[ T]\d\d?:\d\d(?::\d\d)?(?: [AP]M)?)?"
)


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


def find_same_run(connection: Connection, plan: Plan) -> int | None:
    """Find the stored run of that name, which may differ only in having fewer problems."""
    run = plan.run
    run_id = runs.run_ids(connection).get(run.name)
    if run_id is None:
        return None
    earlier = runs.load_run(connection, run_id)
    stored, asked = _identity(earlier), _identity(_narrowed(run, earlier))
    for key in _defaults_alone(plan, earlier) & {*stored, *asked}:
        asked[key] = stored.get(key)
    differences = [key for key in asked | stored if asked.get(key) != stored.get(key)]
    if "problems" in differences:
        obstacle = _obstacle_to_extending(load_problems(connection, run_id), plan)
        differences = [key for key in differences if key != "problems"]
        differences += [f"problems ({obstacle})"] if obstacle else []
    if differences:
        raise InputError(
            f"run {run.name!r} exists and differs in {', '.join(differences)}; use another --name"
        )
    is_over = run.problems_hash == earlier.problems_hash and not _is_unfinished(connection, run_id)
    if earlier.retirement and not is_over:
        raise InputError(earlier.retirement)
    return run_id


def fingerprint(run: runs.RunRecord) -> str:
    """Hash all that decides a run's results."""
    return hashlib.sha256(repr(_identity(run)).encode()).hexdigest()[:10]


def _defaults_alone(plan: Plan, stored: runs.RunRecord) -> set[str]:
    """Name what may differ only because a default has changed, or a setting has come or gone."""
    run, fields = plan.run, find_method(plan.run.method).settings.model_fields
    chosen = {key for key in run.chosen or () if run.settings[key] != fields[key].default}
    newer = {*run.settings, *run.templates} - {*stored.settings, *stored.templates}
    keys = newer - chosen
    if stored.chosen is not None or stored.retirement:
        own = {*run.settings, *stored.settings} - {"prompt", *run.templates}
        shared = VotingSettings.model_fields.keys() if stored.chosen is None else stored.chosen
        keys |= own - {*shared, *(run.chosen or ())}
    return keys


def _is_unfinished(connection: Connection, run_id: int) -> bool:
    return (progress := run_progress(connection, run_id)).done < progress.total


def _check_can_go_on(connection: Connection, run_id: int) -> None:
    if (why := runs.load_run(connection, run_id).retirement) and _is_unfinished(connection, run_id):
        raise InputError(why)


def _obstacle_to_extending(stored: Sequence[Problem], plan: Plan) -> str | None:
    asked = {problem.problem_id: problem for problem in plan.problems}
    for old in stored:
        if not (new := asked.get(old.problem_id)):
            return f"it has {len(stored):,}, and these leave out its problem {old.problem_id}"
        if new.kind != old.kind:
            return f"problem {old.problem_id} was of kind {old.kind}, which --kind would keep"
        if new.content != old.content:
            return f"problem {old.problem_id} has changed"
    return None


def _narrowed(run: runs.RunRecord, stored: runs.RunRecord) -> runs.RunRecord:
    """Keep to the stored run's kinds of answer, as new problems may bring others."""
    if run.problems_hash == stored.problems_hash or not (stored.prompts and run.writer):
        return run
    prompts = {kind: own for kind, own in run.prompts.items() if kind in stored.prompts}
    main = (kind for kind in get_args(Kind) if kind in prompts)
    kind = next((kind for kind in main if stored.prompt(kind).template == stored.template), None)
    return replace(
        run, prompts=prompts, template=run.prompt(kind).template if kind else run.template
    )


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


def _identity(run: runs.RunRecord) -> dict[str, object]:
    def undated(text: str, *, chat: bool) -> str:
        """Mask the day, which a chat template may print. A run keeps its first."""
        return _DATE.sub("DATE", text) if chat else text

    settings = run.typed_settings
    unset = {key for key in _OPTIONAL if run.settings.get(key) in (None, "", {})}
    unset |= {"run_tokens"} if settings.inherits("run_tokens") else set()
    unset |= {"reuse"} if settings.inherits("reuse") and settings.reuse else set()
    unset |= set() if settings.grading.grader else {"grader_prompt"}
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
