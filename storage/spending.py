"""A run's limit of tokens, and how many of them its workers have spent."""

from sqlalchemy import Connection, func, select, update

from cobeam.storage.tables import Job, Result, Run


def set_limit(connection: Connection, run_id: int, limit: int | None) -> None:
    """Change `run_tokens`. A run that had no limit starts from what its results have cost."""
    run = connection.execute(select(Run).where(Run.id == run_id)).one()
    if limit == run.token_limit:
        return
    cost = (
        select(func.sum(Result.generated_tokens - Result.reused_tokens))
        .join(Job)
        .where(Job.run_id == run_id)
    )
    spent = Run.spent_tokens if run.token_limit else int(connection.scalar(cost) or 0)
    values = {"token_limit": limit, "settings": {**run.settings, "run_tokens": limit}}
    connection.execute(update(Run).where(Run.id == run_id).values(spent_tokens=spent, **values))


def spend(connection: Connection, run_id: int, tokens: int = 0) -> tuple[int | None, int]:
    """Add to what the run has spent, and give its limit and the sum."""
    if tokens:
        added = func.coalesce(Run.spent_tokens, 0) + tokens
        connection.execute(update(Run).where(Run.id == run_id).values(spent_tokens=added))
    found = connection.execute(select(Run.token_limit, Run.spent_tokens).where(Run.id == run_id))
    limit, spent = found.one_or_none() or (None, 0)
    return limit, spent or 0


def why_paused(connection: Connection, run_id: int) -> str | None:
    """Say that the run has used up its tokens, and how to go on; None if it has not."""
    limit, spent = spend(connection, run_id)
    if limit is None or spent < limit:
        return None
    way_on = "`cobeam resume RUN --set run_tokens=N`, with a higher N"
    return (
        f"paused at run_tokens={limit}, with {spent:,} spent and nothing lost; go on with {way_on}"
    )
