"""Checks and resolves everything about a run before any of it is stored."""

import hashlib
import json
import logging
import secrets
from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache
from pathlib import Path

from cobeam.reasoning.errors import InputError
from cobeam.reasoning.methods import Method, find_method
from cobeam.reasoning.methods.prune.settings import ORACLE as ORACLE
from cobeam.reasoning.methods.prune.settings import PruneSettings as PruneSettings
from cobeam.reasoning.prompts import load_template
from cobeam.reasoning.settings import Settings, TraceSettings, VotingSettings
from cobeam.scheduler.datasets import Dataset, read_dataset
from cobeam.scheduler.datasets.defaults import mixed_settings
from cobeam.scheduler.models.folders import start_hashing
from cobeam.scheduler.models.info import open_model_info
from cobeam.scheduler.models.servers import is_served
from cobeam.scheduler.models.servers.address import parse_address
from cobeam.scheduler.planning import roles
from cobeam.scheduler.planning.prompts import Prompts
from cobeam.scheduler.planning.replay import Source, has_tokenizer, open_source
from cobeam.scheduler.spec import RunSpec
from cobeam.storage.database import Database
from cobeam.storage.runs import Member, Problem, RunRecord, package_versions

log = logging.getLogger(__name__)

_LONGEST_NAME = 200


@dataclass(frozen=True)
class Plan:
    run: RunRecord
    problems: Sequence[Problem]
    dataset: Dataset
    given: Collection[str] = ()  # The settings that the user chose.


class Catalogue(ExitStack):
    def __init__(self) -> None:
        super().__init__()
        self.model_info = cache(lambda name: self.enter_context(open_model_info(name)))
        self.dataset = cache(read_dataset)


def plan_run(spec: RunSpec, database: Database, catalogue: Catalogue | None = None) -> Plan:
    """Plan a run. The quick checks come first, so a slip does not wait for the models."""
    if catalogue is None:
        with Catalogue() as own:
            return plan_run(spec, database, own)
    method = find_method(spec.method)
    source = _source(spec, method, database)
    check_models(method, spec.models, replay=bool(source))
    dataset = source.dataset if source else catalogue.dataset(spec.dataset, spec.copy, spec.layout)
    settings = resolve_settings(method, spec.settings, dataset)
    settings.check_models(spec.models)
    _check_against_source(settings, source, spec.models)
    name = check_name(_invent_name(dataset, method) if spec.name is None else spec.name)
    start_hashing([*spec.models, *settings.roles.values()])
    problems = _select(spec, dataset, catalogue)

    writers, prompts = _plan_writers(spec, settings, source, problems, dataset, catalogue)
    others, templates = plan_roles(settings, problems, catalogue)
    run = RunRecord(
        name=name,
        method=method.name,
        settings=settings.model_dump(),
        template=prompts.template,
        kind_templates=prompts.by_kind,
        seed=spec.seed,
        dataset=dataset.name,
        dataset_hash=dataset.file_hash,
        problems_hash=hash_problems(problems),
        priority=spec.priority,
        packages=package_versions(),
        members=[*writers, *others],
        templates={**templates, **prompts.marks},
        upper_bound=settings.is_upper_bound,
        device=spec.device,
        dtype=spec.dtype,
        source_id=source.run_id if source else None,
        length_unit="words" if source and not (writers and has_tokenizer(writers[0])) else "tokens",
    )
    return Plan(run, problems, dataset, list(spec.settings))


def resolve_settings(method: Method, given: Mapping[str, object], dataset: Dataset) -> Settings:
    """Lay the user's settings over the dataset's defaults, which differ for a chat."""
    chat = _is_chat(method.resolve(given, dataset.defaults))
    usual = mixed_settings(dataset.name, list(dataset.kinds), chat=chat)
    return method.resolve(given, {**usual, **dataset.defaults})


def check_name(name: str) -> str:
    if not (name.strip() and name.isprintable() and len(name) <= _LONGEST_NAME):
        raise InputError(f"a run's name must be 1 to {_LONGEST_NAME} printable characters")
    return name


def hash_problems(problems: Sequence[Problem]) -> str:
    digest = hashlib.sha256()
    for problem in problems:
        digest.update(
            json.dumps([problem.problem_id, problem.question, problem.gold, problem.kind]).encode()
        )
    return digest.hexdigest()


def _is_chat(settings: Settings) -> bool:
    return isinstance(settings, TraceSettings) and settings.chat


def _invent_name(dataset: Dataset, method: Method) -> str:
    stamp = f"{datetime.now():%m%d-%H%M}-{secrets.token_hex(2)}"
    return f"{Path(dataset.name).stem}-{method.name}-{stamp}"


def _source(spec: RunSpec, method: Method, database: Database) -> Source | None:
    if (spec.dataset is None) == (spec.traces_from is None) or (spec.traces_from and spec.copy):
        raise InputError("name either a dataset or --traces-from RUN")
    if spec.traces_from is None:
        return None
    with database.read() as connection:
        source = open_source(connection, spec.traces_from)
    source.check(method, spec.models, spec.settings)
    return source


def check_models(method: Method, models: Sequence[str], *, replay: bool) -> None:
    if not models and not replay:
        raise InputError(f"{method.name} needs a model: add --model ID")
    if len(models) > 1 and not method.ensemble:
        raise InputError(f"{method.name} takes one model, not {len(models)}")
    for model in models:
        if is_served(model):
            parse_address(model)
        if models.count(model) > 1:
            raise InputError(f"model {model} is named twice")


def _check_against_source(settings: Settings, source: Source | None, models: Sequence[str]) -> None:
    has_writer = bool(models or (source and source.run.writer))
    settings.check_source(replay=bool(source), has_writer=has_writer)
    if source and isinstance(settings, VotingSettings):
        source.check_count(settings.traces)


def _select(spec: RunSpec, dataset: Dataset, catalogue: Catalogue) -> Sequence[Problem]:
    problems = dataset.problems
    if spec.unseen_by:
        problems = roles.unseen_by(catalogue.model_info(spec.unseen_by), problems)
        if not problems:
            raise InputError(f"{spec.unseen_by} was trained on every problem of {dataset.name}")
    if spec.offset >= len(problems):
        count = len(problems)
        raise InputError(f"--offset {spec.offset} skips all {count} problems of {dataset.name}")
    return problems[spec.offset :][: spec.limit]


def _plan_writers(
    spec: RunSpec,
    settings: Settings,
    source: Source | None,
    problems: Sequence[Problem],
    dataset: Dataset,
    catalogue: Catalogue,
) -> tuple[list[Member], Prompts]:
    """Check the models that write, and word their prompts. A replay loads one only to ask."""
    asked = settings.asks_writer
    if source and (writer := source.run.writer):
        again = replace(writer, role="generator" if asked else "tokenizer", dtype=None)
        return [again], Prompts.of(source.run)
    prompts = Prompts.load(settings, dataset, problems, chosen="prompt" in spec.settings)
    members, scorers = [], settings.scorers_among(spec.models)
    for model in map(catalogue.model_info, spec.models):
        if source and not asked:
            return [model.as_member("tokenizer")], Prompts.of(source.run)
        if _is_chat(settings):  # Only a single model can chat.
            prompts = prompts.in_chat_format(model)
        if model.name in scorers:
            roles.check_scorer(model)
        roles.check_generator(model, prompts.render, problems)
        members.append(model.as_member())
    return members, Prompts.of(source.run) if source and not members else prompts


def plan_roles(
    settings: Settings, problems: Sequence[Problem], catalogue: Catalogue
) -> tuple[list[Member], dict[str, str]]:
    """Check the models in other roles, and load every prompt but the main one."""
    templates = {
        key: load_template(getattr(settings, key), placeholders)
        for key, placeholders in settings.templates.items()
    }
    members = []
    for role, name in settings.roles.items():
        model = catalogue.model_info(name)
        templates |= roles.role_prompts(model, role, settings)
        members.append(model.as_member(role))
        if model.trained_on and (seen := len(problems) - len(roles.unseen_by(model, problems))):
            log.warning(
                "the judge was trained on %d of these problems; --unseen-by skips them", seen
            )
    return members, templates
