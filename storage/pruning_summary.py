"""What pruning saved in a run, and how good its clusters were."""

from collections.abc import Mapping

from sqlalchemy import Connection, func, select

from cobeam.storage.runs import RunRecord
from cobeam.storage.tables import Job, Judgement, Trace


def savings(run: RunRecord, cost: Mapping[str, float]) -> dict[str, float | None]:
    """Compare with finishing every trace: exactly in replay, and otherwise by estimate."""
    unpruned = cost["unpruned_tokens"]
    if not unpruned:
        return dict.fromkeys(("tokens_saved", "saved_share", "net_saved_share"))
    saved = unpruned - cost["generated_tokens"]
    # A judge's tokens cannot be set against words.
    comparable = run.length_unit == "tokens" or not cost["judge_tokens"]
    return {
        "tokens_saved": saved,
        "saved_share": saved / unpruned,
        "net_saved_share": (saved - cost["judge_tokens"]) / unpruned if comparable else None,
    }


def cluster_figures(connection: Connection, run_id: int) -> dict[str, float | None]:
    counts = select(
        func.count().filter(Trace.fell_back.is_(True)),
        func.count(Trace.fell_back),
        func.count().filter(~Trace.final_known),
    )
    fell_back, gated, unknown = connection.execute(
        counts.join_from(Trace, Job).where(Job.run_id == run_id)
    ).one()
    cut = select(func.count()).join_from(Judgement, Job).where(Job.run_id == run_id, Judgement.cut)
    return {
        "fallback_rate": fell_back / gated if gated else None,
        "purity": None if unknown else _purity(connection, run_id),
        "cut_judgements": connection.scalar(cut),
    }


def _purity(connection: Connection, run_id: int) -> float | None:
    """Give the share of traces with an answer that have their cluster's most common one."""
    groups = (
        select(Trace.job_id, Trace.cluster, func.count().label("size"))
        .join(Job)
        .where(Job.run_id == run_id, Trace.cluster.is_not(None), Trace.answer_group.is_not(None))
        .group_by(Trace.job_id, Trace.cluster, Trace.answer_group)
        .subquery()
    )
    clusters = (
        select(func.max(groups.c.size).label("most"), func.sum(groups.c.size).label("size"))
        .group_by(groups.c.job_id, groups.c.cluster)
        .subquery()
    )
    totals = select(func.sum(clusters.c.most), func.sum(clusters.c.size))
    most, size = connection.execute(totals).one()
    return float(most / size) if size else None
