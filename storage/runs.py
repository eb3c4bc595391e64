"""Stores and finds runs."""

import hashlib
import json
import platform
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cached_property
from importlib.metadata import version
from typing import Any, Literal, NamedTuple

from sqlalchemy import ColumnElement, Connection, Update, delete, exists, insert, select, update

from cobeam.reasoning.answers import Kind
from cobeam.reasoning.errors import InputError, unknown
from cobeam.reasoning.grading import GradingSettings
from cobeam.reasoning.methods import Method, method_or_stand_in
from cobeam.reasoning.prompts import Prompt
from cobeam.reasoning.settings import Role, Settings
from cobeam.storage.problems import Problem, add_problems
from cobeam.storage.prompts import SHARED_VARIANTS, Prompts, load_prompts, store_prompts
from cobeam.storage.tables import Job, Placement, Run, RunModel, State

JUDGE_FORMAT = "judge_format"  # Among a run's templates: "chat", if the judge's is in that format.
PROBE_EVERY = "probe_every"  # Among the settings of an import without text; 0 if it has no probes.

Part = Literal["generator", "tokenizer"] | Role


@dataclass(frozen=True)
class Ensemble:
    """What a worker must load for a run."""

    revisions: Mapping[str, str]  # By model name.
    device: str | None
    dtype: str | None
    paths: Mapping[str, str] = field(default_factory=dict)
    settled_dtypes: Mapping[str, str] = field(default_factory=dict)  # If the user named none.
    verified: Sequence[str] = ()  # Those whose hidden states a verifier reads.

    def dtype_of(self, name: str) -> str | None:
        """Give the dtype that the user named, or else the one that a worker has settled."""
        return self.dtype or self.settled_dtypes.get(name)

    @property
    def queue(self) -> str:
        """The queue that runs on these models share, so a worker goes on without reloading."""
        more = filter(None, [self.paths, self.settled_dtypes, self.verified])
        key = json.dumps([self.revisions, self.device, self.dtype, *more], sort_keys=True)
        return f"cobeam.{hashlib.sha256(key.encode()).hexdigest()[:16]}"


@dataclass(frozen=True)
class Member:
    """A model of a run. A replay needs only the tokenizer of the model that wrote its traces."""

    name: str
    revision: str
    role: Part = "generator"
    path: str | None = field(default=None, compare=False, repr=False)
    dtype: str | None = field(default=None, compare=False, repr=False)
    identity: Mapping[str, Any] | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True)
class RunRecord:
    name: str
    method: str
    settings: Mapping[str, Any]
    template: str  # That of its first model, for its most common kind of answer.
    seed: int
    dataset: str
    dataset_hash: str
    problems_hash: str
    priority: int
    packages: Mapping[str, str]
    members: Sequence[Member]
    device: str | None = None
    dtype: str | None = None
    templates: Mapping[str, str] = field(default_factory=dict)
    source_id: int | None = None  # The run whose traces this one replays.
    length_unit: Literal["tokens", "words"] = "tokens"
    upper_bound: bool = False  # An oracle knew how the traces end.
    prompts: Prompts = field(default_factory=dict)  # But for those of problems that came as chats.
    chosen: Sequence[str] | None = None  # The settings that the user gave, if that was recorded.
    trace_pool: str | None = None  # The same for runs that may ask for the same traces.

    def prompt(self, kind: Kind, model: str | None = None) -> Prompt:
        """Give a model's prompt for problems of this kind, or else the first model's."""
        own, first = self.prompts.get(kind, {}), self.writer.name if self.writer else ""
        imported = Prompt(self.template, self.settings.get("chat", False))
        return own.get(model or first) or own.get(first) or imported

    @cached_property
    def declared(self) -> Method:
        """What its method declares: nothing if that is not installed, no rule if that is gone."""
        method = method_or_stand_in(self.method)
        if self.settings.keys().isdisjoint(method.retired_settings):
            return method
        return replace(method, verify=(), weigh=None)

    @property
    def retirement(self) -> str | None:
        """Why it can get no further, and what to do, if it followed a rule that is gone."""
        if self.settings.keys().isdisjoint(self.declared.retired_settings):
            return None
        return (
            f"run {self.name!r} followed an earlier rule of {self.method}, and cannot go on; "
            f"`cobeam cancel` it, and run it again under another --name"
        )

    @property
    def lacks_text(self) -> bool:
        """Whether it is an import of traces that have only lengths, answers and probes."""
        return PROBE_EVERY in self.settings

    @cached_property
    def typed_settings(self) -> Settings:
        return self.declared.stored_settings(self.settings)

    @cached_property
    def grading(self) -> GradingSettings:
        return self.typed_settings.grading

    @property
    def generators(self) -> list[str]:
        return [member.name for member in self.members if member.role == "generator"]

    def insists_on_confidences(self, *, served: bool) -> bool:
        """Say whether a stored trace must have the confidences that this run asks for.

        A replay can use a local model's confidences, and never a server's.
        """
        return not served or self.declared.needs_confidences

    def model_for(self, role: Role) -> str | None:
        """Name the model in that role."""
        return next((member.name for member in self.members if member.role == role), None)

    @property
    def writer(self) -> Member | None:
        """The model in whose tokens the traces are measured."""
        return next((m for m in self.members if m.role in ("generator", "tokenizer")), None)

    @property
    def ensemble(self) -> Ensemble:
        loaded = [member for member in self.members if member.role != "tokenizer"]
        return Ensemble(
            {member.name: member.revision for member in loaded},
            self.device,
            self.dtype,
            {member.name: member.path for member in loaded if member.path},
            {member.name: member.dtype for member in loaded if member.dtype},
            [member.name for member in loaded if member.role == "verifier"],
        )


_OWN_COLUMNS = [each.name for each in fields(RunRecord) if each.name not in ("members", "prompts")]


def create_run(connection: Connection, run: RunRecord, problems: Sequence[Problem]) -> int:
    row = {column: getattr(run, column) for column in _OWN_COLUMNS} | {
        "queue": run.ensemble.queue,
        "size": len(problems),
    }
    run_id = connection.execute(insert(Run).values(row).returning(Run.id)).scalar_one()
    _add_members(connection, run_id, run.members)
    store_prompts(connection, run_id, run.prompts)
    add_problems(connection, run_id, problems)
    return run_id


def extend_run(
    connection: Connection, run_id: int, run: RunRecord, more: Sequence[Problem]
) -> None:
    """Add problems to a stored run, which `run` describes as it will then be."""
    add_problems(connection, run_id, more)
    hashes = {"dataset_hash": run.dataset_hash, "problems_hash": run.problems_hash}
    connection.execute(
        update(Run).where(Run.id == run_id).values(size=Run.size + len(more), **hashes)
    )


def lock_run(connection: Connection, name: str) -> None:
    """Keep others from changing the run of that name until the transaction ends."""
    connection.execute(select(Run.id).where(Run.name == name).with_for_update(key_share=True))


def change_grading(connection: Connection, run_id: int, run: RunRecord) -> None:
    """Give a stored run the settings, templates and models of `run`."""
    values = {"settings": run.settings, "templates": run.templates, "queue": run.ensemble.queue}
    connection.execute(update(Run).where(Run.id == run_id).values(chosen=run.chosen, **values))
    connection.execute(delete(RunModel).where(RunModel.run_id == run_id))
    _add_members(connection, run_id, run.members)


def _add_members(connection: Connection, run_id: int, members: Sequence[Member]) -> None:
    for position, member in enumerate(members):
        connection.execute(
            insert(RunModel).values(run_id=run_id, position=position, **asdict(member))
        )


def load_run(connection: Connection, run_id: int) -> RunRecord:
    row = connection.execute(select(Run).where(Run.id == run_id)).one()
    models = select(RunModel).where(RunModel.run_id == run_id).order_by(RunModel.position)
    members = [
        Member(m.name, m.revision, m.role, m.path, m.dtype, m.identity)
        for m in connection.execute(models)
    ]
    own = {column: getattr(row, column) for column in _OWN_COLUMNS}
    prompts = load_prompts(connection, run_id, SHARED_VARIANTS)
    return RunRecord(**own, members=members, prompts=prompts)


def load_source(connection: Connection, run: RunRecord) -> RunRecord:
    """Load the run that wrote this one's traces, which is itself unless it is a replay."""
    return load_run(connection, run.source_id) if run.source_id else run


def run_ids(connection: Connection) -> dict[str, int]:
    """Give every run's id by its name, oldest first."""
    return {
        row.name: row.id for row in connection.execute(select(Run.name, Run.id).order_by(Run.id))
    }


def find_run(connection: Connection, name: str) -> int:
    ids = run_ids(connection)
    if not ids:
        raise InputError(f"unknown run {name!r}; this database has no runs yet")
    if name not in ids:
        raise unknown("run", name, list(ids)[-1000:])
    return ids[name]


class WaitingRun(NamedTuple):
    id: int
    queue: str
    priority: int
    trace_pool: str | None = None


def runs_with_waiting_jobs(
    connection: Connection, only: Collection[int] | None = None
) -> list[WaitingRun]:
    """List them, the most urgent first, and among equals the smallest."""
    wanted: list[ColumnElement[bool]] = [] if only is None else [Run.id.in_(only)]
    waiting = exists().where(Job.state == State.WAITING, Job.run_id == Run.id)
    query = select(Run.id, Run.queue, Run.priority, Run.trace_pool).where(waiting, *wanted)
    ordered = query.order_by(Run.priority.desc(), Run.size, Run.id)
    return [WaitingRun(*row) for row in connection.execute(ordered)]


def storing_confidences(connection: Connection, run_ids: Collection[int]) -> set[int]:
    """Pick out the runs that store their traces' confidences."""
    query = select(Run.id, Run.settings).where(Run.id.in_(run_ids), Run.trace_pool.is_not(None))
    return {row.id for row in connection.execute(query) if row.settings.get("confidence_top_k")}


def record_placements(
    connection: Connection, run_id: int, worker: str, placements: Sequence[Mapping[str, object]]
) -> None:
    connection.execute(
        delete(Placement).where(Placement.run_id == run_id, Placement.worker == worker)
    )
    for placement in placements:
        connection.execute(insert(Placement).values(run_id=run_id, worker=worker, **placement))


def settle_dtypes(connection: Connection, run_id: int, offered: Mapping[str, str]) -> None:
    """Fix the dtype of each model that has none, and move the run to the queue for those.

    A run from before this was recorded keeps the dtype in which it has been worked on.
    """
    connection.execute(select(Run.id).where(Run.id == run_id).with_for_update(key_share=True))
    for name, dtype in offered.items():
        used = select(Placement.dtype).where(Placement.run_id == run_id, Placement.model == name)
        connection.execute(
            _of_model(run_id, name)
            .where(RunModel.dtype.is_(None))
            .values(dtype=connection.scalar(used.limit(1)) or dtype)
        )
    if connection.scalar(select(exists().where(Run.id == run_id))):
        queue = load_run(connection, run_id).ensemble.queue
        connection.execute(update(Run).where(Run.id == run_id).values(queue=queue))


def settle_identity(
    connection: Connection, run_id: int, name: str, identity: Mapping[str, Any]
) -> None:
    """Record what a server holds, unless another worker was first."""
    unknown_so_far = _of_model(run_id, name).where(RunModel.identity.is_(None))
    connection.execute(unknown_so_far.values(identity=identity))


def _of_model(run_id: int, name: str) -> Update:
    return update(RunModel).where(RunModel.run_id == run_id, RunModel.name == name)


def delete_run(connection: Connection, run_id: int) -> None:
    """Delete a run with its problems, results and trails."""
    if replays := list(connection.scalars(select(Run.name).where(Run.source_id == run_id))):
        raise InputError(f"its traces are replayed by {', '.join(replays[:5])}; delete those first")
    if connection.scalar(select(exists().where(Job.state == State.RUNNING, Job.run_id == run_id))):
        raise InputError("it is being worked on; `cobeam cancel` it first")
    connection.execute(delete(Run).where(Run.id == run_id))


def package_versions() -> dict[str, str]:
    names = ("cobeam", "torch", "transformers", "tokenizers")
    return {"python": platform.python_version(), **{name: version(name) for name in names}}
