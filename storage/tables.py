"""The tables. Users query the views, which the migrations define on top of these."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated, Any, ClassVar

from sqlalchemy import (
    JSON,
    BigInteger,
    DateTime,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Text,
    UniqueConstraint,
    false,
    func,
)
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column
from sqlalchemy.sql.functions import FunctionElement

from cobeam.reasoning.answers import Kind

# SQLite numbers rows by itself only in a column declared INTEGER, which is 64 bits there.
_LongId = BigInteger().with_variant(Integer, "sqlite")

# A worker or a message may still know the id of something that has been deleted.
_NEVER_REUSE_IDS = {"sqlite_autoincrement": True}

RunKey = Annotated[int, mapped_column(ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True)]
JobKey = Annotated[int, mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True)]
Count = Annotated[int, mapped_column(BigInteger)]
OptionalJson = Annotated[Any | None, mapped_column(JSON(none_as_null=True), nullable=True)]


class State(StrEnum):
    WAITING = "waiting"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        }
    )
    type_annotation_map: ClassVar = {str: Text, float: Double, dict[str, Any]: JSON}


class Run(Base):
    __tablename__ = "runs"
    __table_args__ = _NEVER_REUSE_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    method: Mapped[str]
    settings: Mapped[dict[str, Any]]
    chosen: Mapped[OptionalJson]  # The settings that the user gave. The rest were defaults.
    template: Mapped[str]
    seed: Mapped[int] = mapped_column(BigInteger)
    dataset: Mapped[str]
    dataset_hash: Mapped[str]  # Of the file.
    problems_hash: Mapped[str]  # Of the problems taken from it.
    device: Mapped[str | None]  # As asked for; `placements` has what was used.
    dtype: Mapped[str | None]
    priority: Mapped[int]
    size: Mapped[int] = mapped_column(server_default="0")  # Its problems.
    queue: Mapped[str]
    trace_pool: Mapped[str | None] = mapped_column(index=True)  # Of runs that may share traces.
    packages: Mapped[dict[str, Any]]
    templates: Mapped[dict[str, Any]]  # The prompts beside `template`.
    source_id: Mapped[int | None] = mapped_column(ForeignKey("runs.id"))  # The run replayed.
    length_unit: Mapped[str]
    upper_bound: Mapped[bool]
    token_limit: Mapped[int | None] = mapped_column(BigInteger)  # Its `run_tokens`.
    spent_tokens: Mapped[int | None] = mapped_column(BigInteger)  # Kept only under a limit.
    created_at: Mapped[datetime] = mapped_column(DateTime(timezone=True), default=func.now())


class RunModel(Base):
    __tablename__ = "run_models"

    run_id: Mapped[RunKey]
    position: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]
    revision: Mapped[str]
    role: Mapped[str]
    path: Mapped[str | None]  # Of a folder, resolved where the run was submitted.
    # The first worker settles these: a local model's dtype, and what a server's weights are.
    dtype: Mapped[str | None]
    identity: Mapped[OptionalJson]


class ModelPrompt(Base):
    """The text around a question, for one model and the problems of one variant."""

    __tablename__ = "prompts"

    run_id: Mapped[RunKey]
    variant: Mapped[str] = mapped_column(primary_key=True)  # A kind of answer, or a job's own.
    model: Mapped[str] = mapped_column(primary_key=True)
    opening: Mapped[str]
    closing: Mapped[str]
    chat: Mapped[bool]
    skipped: Mapped[int]  # The question's first characters, which `opening` has as earlier turns.
    details: Mapped[dict[str, Any]]


class Cell(Base):
    """Where a run stands in an experiment's table."""

    __tablename__ = "cells"

    run_id: Mapped[RunKey]
    experiment: Mapped[str]
    arm: Mapped[str]
    dataset: Mapped[str]
    position: Mapped[int]


class Placement(Base):
    """How one worker ran one of a run's models."""

    __tablename__ = "placements"

    run_id: Mapped[RunKey]
    worker: Mapped[str] = mapped_column(primary_key=True)
    model: Mapped[str] = mapped_column(primary_key=True)
    device: Mapped[str]
    dtype: Mapped[str]
    engine_path: Mapped[str]
    engine_reason: Mapped[str | None]  # Why a causal model has that path.
    packages: Mapped[dict[str, Any]]


class Job(Base):
    """One problem of one run. Times are seconds since 1970 on the database's clock."""

    __tablename__ = "jobs"
    __table_args__ = (
        UniqueConstraint("run_id", "problem_id"),
        Index(None, "state", "run_id", "id"),
        _NEVER_REUSE_IDS,
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    run_id: Mapped[int] = mapped_column(ForeignKey("runs.id", ondelete="CASCADE"))
    problem_id: Mapped[str]
    question: Mapped[str]
    gold: Mapped[str | None]
    kind: Mapped[Kind] = mapped_column(Text)
    choices: Mapped[list[str]] = mapped_column(JSON)
    turns: Mapped[OptionalJson]  # Before its last.
    accepted: Mapped[OptionalJson]  # Answers that count beside `gold`.
    variant: Mapped[str | None]  # Of its prompts, if it has such turns.
    state: Mapped[str] = mapped_column(default=State.WAITING.value)
    attempt: Mapped[int] = mapped_column(default=0)
    errors: Mapped[int] = mapped_column(default=0)
    lost_leases: Mapped[int] = mapped_column(default=0)
    alone: Mapped[bool] = mapped_column(server_default=false())  # Nothing else runs on its worker.
    crashes: Mapped[int] = mapped_column(server_default="0")  # Leases lost while alone.
    error: Mapped[str | None]
    worker: Mapped[str | None]
    lease_until: Mapped[float | None]
    started_at: Mapped[float | None]
    ended_at: Mapped[float | None]
    activity: Mapped[OptionalJson]  # How far the attempt under way has come.


class Metadata(Base):
    """A problem's value in one of its dataset's other columns."""

    __tablename__ = "metadata"

    job_id: Mapped[JobKey]
    name: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[str]


class LivePage(Base):
    """Some of the trail of an attempt that is under way."""

    __tablename__ = "live_pages"

    id: Mapped[int] = mapped_column(_LongId, primary_key=True)
    job_id: Mapped[int] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), index=True)
    attempt: Mapped[int]
    events: Mapped[str]


class JournalPage(Base):
    __tablename__ = "journal"

    id: Mapped[int] = mapped_column(_LongId, primary_key=True)
    job_id: Mapped[int] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), index=True)
    entries: Mapped[str]


class Worker(Base):
    __tablename__ = "workers"

    name: Mapped[str] = mapped_column(primary_key=True)
    seen_at: Mapped[float]
    queue: Mapped[str | None]
    holds: Mapped[list[str]] = mapped_column(JSON)
    loaded: Mapped[list[str]] = mapped_column(JSON)
    only_runs: Mapped[list[int] | None] = mapped_column(JSON)
    refusals: Mapped[dict[str, Any]]


class Result(Base):
    __tablename__ = "results"

    job_id: Mapped[JobKey]
    answer: Mapped[str | None]
    verdict: Mapped[str]
    truncated: Mapped[bool]
    generated_tokens: Mapped[Count]
    scored_tokens: Mapped[Count]
    distinct_tokens: Mapped[Count]
    computed_tokens: Mapped[Count]
    unpruned_tokens: Mapped[Count]
    judge_prompts: Mapped[Count]
    judge_tokens: Mapped[Count]
    replayed_calls: Mapped[int] = mapped_column(server_default="0")
    limit_reached: Mapped[str | None]
    seconds: Mapped[float]
    output: Mapped[str]
    cause: Mapped[str | None]  # Why it is not right.
    graded_by: Mapped[str | None]  # The model whose verdict it is.
    grader_reply: Mapped[str | None]
    reused_traces: Mapped[Count] = mapped_column(server_default="0")
    reused_tokens: Mapped[Count] = mapped_column(server_default="0")
    reused_seconds: Mapped[float] = mapped_column(server_default="0")


class EarlierVerdict(Base):
    """What a result said before it was graded again. The first grading is number 1."""

    __tablename__ = "earlier_verdicts"

    job_id: Mapped[JobKey]
    grading: Mapped[int] = mapped_column(primary_key=True)
    answer: Mapped[str | None]
    verdict: Mapped[str]
    replaced_at: Mapped[float]
    graded_by: Mapped[str | None]
    grader_reply: Mapped[str | None]


class Candidate(Base):
    __tablename__ = "candidates"
    __table_args__ = (UniqueConstraint("job_id", "number"),)

    id: Mapped[int] = mapped_column(_LongId, primary_key=True)
    job_id: Mapped[int] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"))
    number: Mapped[int]
    parent_number: Mapped[int | None]
    round: Mapped[int]
    text: Mapped[str]
    authors: Mapped[str]
    samples: Mapped[int]
    step_score: Mapped[float]
    path_score: Mapped[float]
    finished: Mapped[bool]
    repetition: Mapped[str | None]
    kept_until: Mapped[int | None]  # The last round whose beam it was in.
    chosen: Mapped[bool]
    visits: Mapped[int | None]  # Of a tree search.
    value: Mapped[float | None]


class Perplexity(Base):
    __tablename__ = "perplexities"

    job_id: Mapped[JobKey]
    candidate_number: Mapped[int] = mapped_column(primary_key=True)
    model: Mapped[str] = mapped_column(primary_key=True)
    tokens: Mapped[int]
    perplexity: Mapped[float]
    authored: Mapped[bool]


class Quota(Base):
    __tablename__ = "quotas"

    job_id: Mapped[JobKey]
    round: Mapped[int] = mapped_column(primary_key=True)
    model: Mapped[str] = mapped_column(primary_key=True)
    quota: Mapped[int]
    samples: Mapped[int]
    credit: Mapped[int]


class Trace(Base):
    __tablename__ = "traces"

    job_id: Mapped[JobKey]
    trace_index: Mapped[int] = mapped_column(primary_key=True)
    model: Mapped[str]
    tokens: Mapped[int]
    finished: Mapped[bool]
    stopped: Mapped[bool]
    answer: Mapped[str | None]
    final_answer: Mapped[str | None]
    final_known: Mapped[bool]
    answer_group: Mapped[int | None]
    vote_weight: Mapped[float | None]
    score: Mapped[float | None]
    correct: Mapped[bool | None]  # Of the final answer.
    paused: Mapped[bool | None]
    paused_characters: Mapped[int | None]
    paused_text: Mapped[str | None]  # Only where it is not how `text` begins.
    signature: Mapped[str | None]
    candidate_clusters: Mapped[str | None]
    fell_back: Mapped[bool | None]
    cluster: Mapped[int | None]
    at_cap: Mapped[bool | None]
    probe_text: Mapped[str | None]
    probe_answer: Mapped[str | None]
    upstream_correct: Mapped[bool | None]
    text: Mapped[str]
    confidences: Mapped[bytes | None]  # A little-endian float32 for each token.
    token_ids: Mapped[bytes | None]  # A little-endian int32 for each, as they were sampled.
    sample_key: Mapped[str | None] = mapped_column(index=True)  # Of all that decided its tokens.
    sample: Mapped[OptionalJson]  # What else it takes to use it again.
    seconds: Mapped[float | None]
    reused: Mapped[bool | None]
    probes: Mapped[OptionalJson]  # Of a trace that was imported without its text.


class Judgement(Base):
    __tablename__ = "judgements"

    job_id: Mapped[JobKey]
    trace_index: Mapped[int] = mapped_column(primary_key=True)
    other_index: Mapped[int] = mapped_column(primary_key=True)
    probability: Mapped[float]
    same: Mapped[bool]
    tokens: Mapped[int]
    cut: Mapped[bool]


class Exchange(Base):
    __tablename__ = "exchanges"

    job_id: Mapped[JobKey]
    number: Mapped[int] = mapped_column(primary_key=True)
    round: Mapped[int]
    role: Mapped[str]
    model: Mapped[str]
    request: Mapped[str]
    reply: Mapped[str]


class Event(Base):
    """A trail event that has no table of its own."""

    __tablename__ = "events"

    job_id: Mapped[JobKey]
    number: Mapped[int] = mapped_column(primary_key=True)
    kind: Mapped[str]
    data: Mapped[str]  # Its fields, in JSON.


class Now(FunctionElement[float]):
    """Seconds since 1970."""

    type = Double()
    inherit_cache = True


@compiles(Now, "sqlite")
def _now_on_sqlite(*_: object, **__: object) -> str:
    return "((julianday('now') - 2440587.5) * 86400.0)"


@compiles(Now, "postgresql")
def _now_on_postgresql(*_: object, **__: object) -> str:
    return "date_part('epoch', clock_timestamp())"


def columns_of(event: Any, table: type[Base], **more: object) -> dict[str, object]:
    """Start a row with those fields of a dataclass that the table has columns for."""
    names, columns = event.__dataclass_fields__, table.__table__.columns
    return {name: getattr(event, name) for name in names if name in columns} | more
