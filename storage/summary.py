"""What a run achieved and what it cost."""

import json
import math
from dataclasses import fields
from datetime import UTC
from statistics import NormalDist
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, case, func, select

from cobeam.reasoning.cost import Cost
from cobeam.reasoning.grading import CAUSES
from cobeam.reasoning.trail import EndpointRemark
from cobeam.storage.progress import run_progress
from cobeam.storage.pruning_summary import cluster_figures, savings
from cobeam.storage.runs import RunRecord, load_run
from cobeam.storage.slices import column_values, in_natural_order
from cobeam.storage.tables import Event, Job, Placement, Quota, Result, Run, State

_REMARKS_SHOWN = 5
_IS_MISS = Result.verdict.not_in(("correct", "ungraded"))
_CAUSES = [
    func.count()
    .filter(_IS_MISS, func.coalesce(Result.cause, "unknown") == cause)
    .label(f"wrong_{cause}")
    for cause in CAUSES
]


def summarise(connection: Connection, run_id: int) -> dict[str, Any]:
    """Sum up a run. Accuracy is over the problems with a result and a gold answer."""
    run, progress = load_run(connection, run_id), run_progress(connection, run_id)
    counts = _of_run(
        run_id,
        _count(Result.verdict != "ungraded").label("graded"),
        _count(Result.verdict == "correct").label("correct"),
        _count(Result.truncated.is_(True)).label("truncated"),
        _count(Result.verdict == "timeout").label("timeouts"),
        _count(Result.limit_reached.is_not(None)).label("limited"),
        _count(Result.verdict == "unparsed").label("unparsed"),
        _count(Result.graded_by.is_not(None)).label("model_graded"),
        _count(Result.grader_reply.is_not(None) & Result.graded_by.is_(None)).label(
            "unclear_grades"
        ),
        *_CAUSES,
    )
    cost = _total_cost(connection, run_id)
    tally = connection.execute(counts).one()
    later = [counts for number, counts in lock_in(connection, run_id).items() if number > 1]
    return {
        "run": run.name,
        "method": run.method,
        "dataset": run.dataset,
        "models": _writers(run),
        "judge": run.typed_settings.report_labels.get("judge"),
        "upper_bound": run.upper_bound,
        "replayed": run.source_id is not None,
        "problems": progress.total,
        "done": progress.done,
        "failed": progress.failed,
        "cancelled": progress.cancelled,
        "paused": progress.paused,
        **tally._asdict(),
        **_accuracy(tally.correct, tally.graded),
        "grader": run.grading.grader or None,
        "tolerance": run.grading.tolerance or None,
        "length_unit": run.length_unit,
        **cost,
        **savings(run, cost),
        **cluster_figures(connection, run_id),
        "engine_paths": _engine_paths(connection, run_id),
        "endpoint_remarks": _endpoint_remarks(connection, run_id),
        "lock_in": sum(locked for locked, _ in later) / sum(n for _, n in later) if later else None,
    }


def summarise_by(connection: Connection, run_id: int, column: str) -> list[dict[str, Any]]:
    """Sum up the problems that have each value of one of the dataset's other columns."""
    values = column_values(connection, run_id, column).subquery()
    query = (
        select(values.c.value, func.count().label("problems"))
        .add_columns(_count(Result.verdict != "ungraded").label("graded"))
        .add_columns(_count(Result.verdict == "correct").label("correct"))
        .add_columns(func.avg(Result.distinct_tokens).label("distinct_tokens"), *_CAUSES)
        .outerjoin_from(values, Result, Result.job_id == values.c.job_id)
        .group_by(values.c.value)
    )
    return [
        {"by": column, "value": row.value, "problems": row.problems, "graded": row.graded}
        | {"correct": row.correct, **_accuracy(row.correct, row.graded)}
        | {"distinct_tokens": row.distinct_tokens and float(row.distinct_tokens)}
        | {cause.name: getattr(row, cause.name) for cause in _CAUSES}
        for row in sorted(connection.execute(query), key=lambda row: in_natural_order(row.value))
    ]


def _accuracy(correct: int, graded: int) -> dict[str, float | None]:
    low, high = wilson_interval(correct, graded) if graded else (None, None)
    return {
        "accuracy": correct / graded if graded else None,
        "accuracy_low": low,
        "accuracy_high": high,
    }


def list_runs(connection: Connection) -> list[dict[str, Any]]:
    """Describe every run, oldest first."""
    marks = (
        select(Job.run_id, func.avg(case((Result.verdict == "correct", 1.0), else_=0.0)))
        .join_from(Result, Job)
        .where(Result.verdict != "ungraded")
        .group_by(Job.run_id)
    )
    accuracies = {run_id: float(share) for run_id, share in connection.execute(marks)}
    records = []
    for run_id, created in connection.execute(
        select(Run.id, Run.created_at).order_by(Run.id)
    ).all():
        run, progress = load_run(connection, run_id), run_progress(connection, run_id)
        local = created.replace(tzinfo=created.tzinfo or UTC).astimezone()  # SQLite drops the zone.
        records.append(
            {
                "run": run.name,
                "method": run.method + " (upper bound)" * run.upper_bound,
                "dataset": run.dataset,
                "models": _writers(run),
                "state": progress.state,
                "done": progress.done,
                "problems": progress.total,
                "accuracy": accuracies.get(run_id),
                "created": f"{local:%Y-%m-%d %H:%M}",
            }
        )
    return records


def wilson_interval(successes: float, trials: int) -> tuple[float, float]:
    """Give the 95% interval. SciPy takes longer to import than `results` does to run."""
    z = NormalDist().inv_cdf(0.975)
    spread = z * math.sqrt(max(0, successes * (trials - successes)) / trials + z * z / 4)
    low, high = ((successes + z * z / 2 + side * spread) / (trials + z * z) for side in (-1, 1))
    return low if successes else 0.0, high if successes < trials else 1.0


def problem_rows(connection: Connection, run_id: int) -> list[dict[str, Any]]:
    query = (
        select(Job.problem_id, Job.state, Result.answer, Job.gold, Result.verdict)
        .add_columns(Result.truncated, Result.distinct_tokens, Result.seconds, Job.error)
        .add_columns(Result.cause)
        .outerjoin_from(Job, Result)
        .where(Job.run_id == run_id)
        .order_by(Job.id)
    )
    run = load_run(connection, run_id)
    label = {"upper_bound": True} if run.upper_bound else {}
    graded_by = [Result.graded_by] if run.grading.grader else []
    return [row._asdict() | label for row in connection.execute(query.add_columns(*graded_by))]


def failures(connection: Connection, run_id: int) -> list[tuple[str, int]]:
    """List each cause and how many problems it failed, the most common first."""
    query = (
        select(Job.error, func.count().label("problems"))
        .where(Job.state == State.FAILED, Job.run_id == run_id)
        .group_by(Job.error)
        .order_by(func.count().desc())
    )
    return [(row.error, row.problems) for row in connection.execute(query)]


def _engine_paths(connection: Connection, run_id: int) -> list[str]:
    """Say which path each local model took, and why."""
    columns = Placement.model, Placement.engine_path, Placement.engine_reason
    query = select(*columns).where(Placement.run_id == run_id, Placement.engine_reason.is_not(None))
    return [
        f"{model}: {path} path, as {reason}"
        for model, path, reason in connection.execute(query.distinct().order_by(*columns))
    ]


def _endpoint_remarks(connection: Connection, run_id: int) -> list[str]:
    """Say what endpoints most often did not do as they were asked."""
    query = select(Event.data, func.count()).join(Job).where(Job.run_id == run_id)
    query = query.where(Event.kind == EndpointRemark.__name__).group_by(Event.data)
    commonest = query.order_by(func.count().desc(), Event.data).limit(_REMARKS_SHOWN)
    return [
        "{model}: {remark:.200}".format_map(json.loads(data)) + f" (problems: {count:,})"
        for data, count in connection.execute(commonest)
    ]


def _writers(run: RunRecord) -> str:
    return ",".join(m.name for m in run.members if m.role in ("generator", "tokenizer"))


def _total_cost(connection: Connection, run_id: int) -> dict[str, float]:
    sums = _of_run(run_id, *(func.sum(getattr(Result, field.name)) for field in fields(Cost)))
    totals = zip(fields(Cost), connection.execute(sums).one(), strict=True)
    # PostgreSQL sums integers as decimals.
    return {
        f.name: float(total or 0) if f.type is float else int(total or 0) for f, total in totals
    }


def lock_in(connection: Connection, run_id: int) -> dict[int, tuple[int, int]]:
    """Count, by round, the problems in which one of several models had every slot, and all."""
    rounds = (
        select(Quota.round, _count(Quota.quota > 0).label("generators"))
        .join_from(Quota, Job)
        .where(Job.run_id == run_id)
        .group_by(Quota.job_id, Quota.round)
        .having(func.count() > 1)
        .subquery()
    )
    counts = select(rounds.c.round, _count(rounds.c.generators == 1), func.count())
    return {n: (some, of) for n, some, of in connection.execute(counts.group_by(rounds.c.round))}


def _of_run(run_id: int, *columns: ColumnElement[Any]) -> Select[*tuple[Any, ...]]:
    return select(*columns).join_from(Result, Job).where(Job.run_id == run_id)


def _count(condition: ColumnElement[bool]) -> ColumnElement[int]:
    return func.count().filter(condition)
