"""Copies runs from one database to another, with every row that belongs to them."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, Select, Text, exists, func, insert, literal, select, text

from cobeam.storage.problems import insert_in_batches
from cobeam.storage.tables import Base, Candidate, Job, JournalPage, LivePage, Run

_TABLES = [
    mapper.class_
    for table in Base.metadata.sorted_tables
    for mapper in Base.registry.mappers
    if mapper.local_table is table and mapper.class_ is not LivePage
]


def copy_runs(source: Connection, target: Connection, names: Mapping[int, str]) -> list[int]:
    """Copy the runs of these ids under these names, and give their new ids.

    Those that others replay must be among them.
    """
    shift, run_ids = _candidate_shift(source, target, list(names)), dict[int, int]()
    for old_id in sorted(names):  # A source is older than its replays.
        row = dict(source.execute(select(Run.__table__).where(Run.id == old_id)).mappings().one())
        row |= {"name": names[row.pop("id")], "source_id": run_ids.get(row["source_id"])}
        row["created_at"] = _timestamp(row["created_at"], target)
        run_ids[old_id] = target.execute(insert(Run).values(row).returning(Run.id)).scalar_one()
        _copy_rows(source, target, old_id, run_ids[old_id], shift)
    if target.dialect.name == "postgresql":
        sequence = func.pg_get_serial_sequence("candidates", "id")
        highest = select(func.max(Candidate.id)).scalar_subquery()
        target.execute(
            select(func.setval(sequence, func.greatest(highest, func.nextval(sequence))))
        )
    return list(run_ids.values())


def _copy_rows(
    source: Connection, target: Connection, old_id: int, new_id: int, shift: int
) -> None:
    def read(query: Select[*tuple[Any, ...]]) -> Iterator[dict[str, Any]]:
        return map(dict, source.execute(query.execution_options(yield_per=1000)).mappings())

    def job_ids(connection: Connection, run_id: int) -> list[int]:
        return list(connection.scalars(select(Job.id).where(Job.run_id == run_id).order_by(Job.id)))

    def copied(table: type[Base], row: dict[str, Any]) -> dict[str, Any]:
        if table is Candidate:  # Its id is in the views.
            row["id"] += shift
        elif table in (Job, JournalPage):
            del row["id"]
        return row | (
            {"run_id": new_id} if "run_id" in row else {"job_id": new_jobs[row["job_id"]]}
        )

    new_jobs: dict[int, int] = {}
    for table in _TABLES:
        columns, rows = table.__table__.columns, select(table.__table__)
        if "run_id" in columns:
            rows = rows.where(columns.run_id == old_id)
        elif "job_id" in columns:
            rows = rows.join(Job).where(Job.run_id == old_id)
        else:
            continue
        rows = rows.order_by(columns.id) if table in (Job, JournalPage) else rows
        insert_in_batches(target, table, (copied(table, row) for row in read(rows)))
        if table is Job:
            new_jobs = dict(zip(job_ids(source, old_id), job_ids(target, new_id), strict=True))


def _candidate_shift(source: Connection, target: Connection, run_ids: list[int]) -> int:
    """Keep the candidates' ids if they are free, and else move them past the target's."""
    span = select(func.min(Candidate.id), func.max(Candidate.id)).join(Job)
    lowest, highest = source.execute(span.where(Job.run_id.in_(run_ids))).one()
    if target.dialect.name == "postgresql":  # No worker may take an id meanwhile.
        target.execute(text("LOCK TABLE candidates IN SHARE ROW EXCLUSIVE MODE"))
    if lowest is None or not target.scalar(
        select(exists().where(Candidate.id.between(lowest, highest)))
    ):
        return 0
    return int(target.execute(select(func.max(Candidate.id))).scalar_one() - lowest + 1)


def _timestamp(time: datetime, target: Connection) -> object:
    """Write a time in UTC. SQLite keeps a text with no zone, which its views show as it is."""
    time = time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC)
    is_sqlite = target.dialect.name == "sqlite"
    return literal(str(time.replace(tzinfo=None)), Text) if is_sqlite else time
