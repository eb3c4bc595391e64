"""Tells whether a stored run is the one that a command asks for."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import get_args

from sqlalchemy import Connection

from cobeam.reasoning.answers import Kind
from cobeam.reasoning.errors import InputError
from cobeam.reasoning.methods import find_method
from cobeam.reasoning.settings import VotingSettings
from cobeam.scheduler.planning import Plan
from cobeam.storage import runs
from cobeam.storage.problems import Problem, load_problems
from cobeam.storage.progress import run_progress
from cobeam.storage.prompts import (
    MESSAGE,
)

_OPTIONAL = ("system", "thinking", "template_args", "per_model", "tolerance", "grader")
_MARKS = ("thinking_opening", "thinking_closing")  # Schema 0004 kept them among the templates.
_MONTHS = "Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec"
_DATE = re.compile(
    r"(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? )?"
    rf"(?:\d{{1,4}}(?:[-/.]\d\d?[-/.]\d{{2,4}}| +(?:{_MONTHS})[a-z]*,? \d{{4}})"
    rf"|(?:{_MONTHS})[a-z]* +\d\d?,? \d{{4}})(?:,?[ T]\d\d?:\d\d(?::\d\d)?(?: [AP]M)?)?"
)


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
    is_over = (
        run.problems_hash == earlier.problems_hash
        and not run_progress(connection, run_id).unfinished
    )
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
