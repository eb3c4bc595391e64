"""Checks and resolves everything about a run before any of it is stored."""

import hashlib
import json
import secrets
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

from cobeam.reasoning.errors import InputError
from cobeam.reasoning.formats import check_number, split_key
from cobeam.reasoning.methods import Method, find_method
from cobeam.reasoning.prompts import Prompt
from cobeam.reasoning.settings import Settings, StepSettings, TraceSettings, VotingSettings
from cobeam.reasoning.verifier import VERIFIER, SavedVerifier, is_verifier
from cobeam.scheduler.datasets import Dataset
from cobeam.scheduler.datasets.defaults import CHAT_LIMITS, MOST_PARAGRAPHS, mixed_settings
from cobeam.scheduler.models.folders import start_hashing
from cobeam.scheduler.models.servers import is_endpoint, is_served
from cobeam.scheduler.models.servers.address import parse_address
from cobeam.scheduler.planning import roles
from cobeam.scheduler.planning.cast import plan_roles, warn_if_seen
from cobeam.scheduler.planning.catalogue import Catalogue
from cobeam.scheduler.planning.prompts import Writer, check_chat_settings, message_prompt
from cobeam.scheduler.planning.replay import Source, open_source
from cobeam.scheduler.spec import RunSpec
from cobeam.storage.database import Database
from cobeam.storage.problems import Problem
from cobeam.storage.prompts import SHARED_VARIANTS, Prompts
from cobeam.storage.runs import Member, RunRecord, package_versions

_LONGEST_NAME = 200


@dataclass(frozen=True)
class Plan:
    run: RunRecord
    problems: Sequence[Problem]
    dataset: Dataset
    problem_prompts: Prompts = field(default_factory=dict)  # Of those that came as chats.


def plan_run(spec: RunSpec, database: Database, catalogue: Catalogue | None = None) -> Plan:
    """Plan a run. The quick checks come first, so a slip does not wait for the models."""
    if catalogue is None:
        with Catalogue() as own:
            return plan_run(spec, database, own)
    method = find_method(spec.method)
    source = _source(spec, method, database)
    check_models(method, spec.models, replay=bool(source))
    dataset = source.dataset if source else catalogue.dataset_of(spec)
    settings = resolve_settings(method, spec.settings, dataset, spec.models)
    _check_against_source(settings, source, spec.models)
    name = check_name(_invent_name(dataset, method) if spec.name is None else spec.name)
    start_hashing([*spec.models, *settings.roles.values()])
    problems = _select(spec, dataset, catalogue)

    members, writers = _choose_writers(spec, settings, source, catalogue)
    if any(writer.chat and writer.chat.thinking_opening for writer in writers):
        settings = resolve_settings(method, spec.settings, dataset, spec.models, thinks=True)
    prompts = _word_prompts(writers, settings, dataset, problems, catalogue)
    if source and not writers:
        prompts = source.run.prompts
    others, templates = plan_roles(settings, problems, catalogue, spec.models)
    if folder := settings.verifier_folder:
        verifier = roles.open_verifier(folder, members)
        others.append(replace(members[0], role="verifier"))
        templates[VERIFIER] = verifier.probe.as_text()
        warn_if_seen("verifier", verifier.trained_on, problems)
    run = RunRecord(
        name=name,
        method=method.name,
        settings=settings.model_dump(),
        template=_main_template(prompts, members, source, problems),
        prompts={key: own for key, own in prompts.items() if key in SHARED_VARIANTS},
        seed=spec.seed,
        dataset=dataset.name,
        dataset_hash=dataset.file_hash,
        problems_hash=hash_problems(problems),
        priority=spec.priority,
        packages=package_versions(),
        members=[*members, *others],
        templates=templates,
        upper_bound=settings.is_upper_bound,
        device=spec.device,
        dtype=spec.dtype,
        source_id=source.run_id if source else None,
        length_unit=source.length_unit(members) if source else "tokens",
        chosen=sorted({key if split_key(key)[0] is None else "per_model" for key in spec.settings}),
    )
    of_chats = {key: each for key, each in prompts.items() if key not in SHARED_VARIANTS}
    return Plan(replace(run, trace_pool=_trace_pool(run, settings)), problems, dataset, of_chats)


def resolve_settings(
    method: Method,
    given: Mapping[str, object],
    dataset: Dataset,
    models: Sequence[str] = (),
    *,
    thinks: bool = False,
) -> Settings:
    """Lay the user's settings over the dataset's defaults, which differ for a chat."""
    defaults = dict(dataset.defaults)
    if not issubclass(method.settings, TraceSettings):
        defaults.pop("chat", None)
    if models and all(map(is_endpoint, models)):
        defaults["chat"] = True
    if any(map(is_endpoint, models)):
        defaults |= method.settings.for_whole_replies
    if thinks and issubclass(method.settings, StepSettings):  # Thinking has no numbered steps.
        defaults["step_boundary"] = "paragraph"
    asked = method.resolve(given, defaults)

    usual = dict(mixed_settings(dataset.name, list(dataset.kinds), chat=asked.chat))
    writers = (*models, asked.roles.get("aggregator", ""))
    chats = (asked.chat, *(own.get("chat") for own in asked.per_model.values()))
    if any(chats) or any(map(is_endpoint, writers)):
        usual |= CHAT_LIMITS
        if isinstance(asked, StepSettings) and asked.step_boundary == "paragraph":
            usual["max_steps"] = MOST_PARAGRAPHS
    settings = method.resolve(given, usual | defaults)
    for number, _ in map(split_key, given):
        if number is not None:
            check_number(number, models)
    settings.check_models(models)
    return settings


def check_name(name: str) -> str:
    if not (name.strip() and name.isprintable() and len(name) <= _LONGEST_NAME):
        raise InputError(f"a run's name must be 1 to {_LONGEST_NAME} printable characters")
    return name


def hash_problems(problems: Sequence[Problem]) -> str:
    digest = hashlib.sha256()
    for problem in problems:
        digest.update(json.dumps(problem.content).encode())
    return digest.hexdigest()


def _invent_name(dataset: Dataset, method: Method) -> str:
    stamp = f"{datetime.now():%m%d-%H%M}-{secrets.token_hex(2)}"
    return f"{Path(dataset.name).stem}-{method.name}-{stamp}"


def _trace_pool(run: RunRecord, settings: Settings) -> str | None:
    """Hash what runs must have in common to share a trace; None if this one takes none."""
    if run.source_id or not (isinstance(settings, TraceSettings) and settings.reuses_traces):
        return None
    writer, own = run.members[0], settings.of_model(1)
    if is_served(writer.name) and not own.revision:
        return None
    chance = None
    if isinstance(settings, VotingSettings):
        chance = run.seed, settings.temperature, settings.top_p
    shared = writer.revision, run.template, settings.max_tokens, chance
    return hashlib.sha256(repr(shared).encode()).hexdigest()[:16]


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
        if method.continues_text:
            roles.check_not_endpoint(model, "go on from a given text")
        if models.count(model) > 1:
            raise InputError(f"model {model} is named twice")


def _check_against_source(settings: Settings, source: Source | None, models: Sequence[str]) -> None:
    if source and source.run.lacks_text:
        source.check_without_text(settings, models)
    for model in models if settings.halts_traces else ():
        roles.check_not_endpoint(model, "stop a trace midway")
    # Recorded probes stand in for the writer.
    has_writer = bool(models or (source and (source.run.writer or source.run.lacks_text)))
    settings.check_source(replay=bool(source), has_writer=has_writer)
    if source and isinstance(settings, VotingSettings):
        source.check_count(settings.traces)


def _select(spec: RunSpec, dataset: Dataset, catalogue: Catalogue) -> Sequence[Problem]:
    problems = dataset.problems
    if spec.unseen_by:
        opened = SavedVerifier.load if is_verifier(spec.unseen_by) else catalogue.model_info
        problems = roles.unseen_by(opened(spec.unseen_by).trained_on, problems)
        if not problems:
            raise InputError(f"{spec.unseen_by} was trained on every problem of {dataset.name}")
    if spec.offset >= len(problems):
        count = len(problems)
        raise InputError(f"--offset {spec.offset} skips all {count} problems of {dataset.name}")
    return problems[spec.offset :][: spec.limit]


def _choose_writers(
    spec: RunSpec, settings: Settings, source: Source | None, catalogue: Catalogue
) -> tuple[list[Member], list[Writer]]:
    """Check the models whose text this is, and list those that need prompts."""
    asked = settings.asks_writer
    if source and (writer := source.run.writer):
        if asked:
            roles.check_not_endpoint(writer.name, "score a trace or go on from it")
        return [replace(writer, role="generator" if asked else "tokenizer", dtype=None)], []

    writers, scorers = [], settings.scorers_among(spec.models)
    for number, name in enumerate(spec.models, 1):
        model = catalogue.model_info(*filter(None, [name, settings.of_model(number).revision]))
        if source and not asked:
            return [model.as_member("tokenizer")], []
        roles.check_kind(model, "causal language model")
        if name in scorers:
            roles.check_scorer(model)
        writers.append(Writer(model, number, settings, spec.settings))
    members = [writer.model.as_member() for writer in writers]
    if (aggregator := settings.roles.get("aggregator")) and aggregator not in spec.models:
        writers.append(Writer(catalogue.model_info(aggregator), None, settings, spec.settings))
    check_chat_settings(settings, writers)
    return members, writers


def _word_prompts(
    writers: Sequence[Writer],
    settings: Settings,
    dataset: Dataset,
    problems: Sequence[Problem],
    catalogue: Catalogue,
) -> Prompts:
    found: dict[str, dict[str, Prompt]] = defaultdict(dict)
    shares_text, by_model = settings.shares_text and len(writers) > 1, {}
    for writer in writers:
        own = writer.prompts(settings, dataset.name, problems, shares_text=shares_text)
        roles.check_generator(writer.model, own, problems)
        by_model[writer.model.name] = own | (message_prompt(writer.model) if writer.chat else {})
    if (critic := settings.roles.get("critic")) and critic not in by_model:
        is_chat = settings.chat or is_endpoint(critic)
        by_model[critic] = message_prompt(catalogue.model_info(critic)) if is_chat else {}
    for model, own in by_model.items():
        for variant, prompt in own.items():
            found[variant][model] = prompt
    return found


def _main_template(
    prompts: Prompts, members: Sequence[Member], source: Source | None, problems: Sequence[Problem]
) -> str:
    ((kind, _),) = Counter(problem.kind for problem in problems).most_common(1)
    if source and prompts is source.run.prompts:
        return source.run.template
    return prompts[kind][members[0].name].template
