"""A job's journal of model calls. It is dropped when the job's result commits."""

import json
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, delete, insert, select

from cobeam.storage import jobs
from cobeam.storage.tables import JournalPage


def append_entries(connection: Connection, held: jobs.Claim, entries: Sequence[Any]) -> None:
    """Add to the journal, unless the lease is lost. A job that was cancelled may be resumed."""
    if jobs.is_held(connection, held) or jobs.was_cancelled(connection, held):
        page = json.dumps(entries, separators=(",", ":"))
        connection.execute(insert(JournalPage).values(job_id=held.job_id, entries=page))


def load_entries(connection: Connection, job_id: int) -> list[Any]:
    pages = select(JournalPage.entries).where(JournalPage.job_id == job_id).order_by(JournalPage.id)
    return [entry for page in connection.scalars(pages) for entry in json.loads(page)]


def drop_entries(connection: Connection, job_id: int) -> None:
    connection.execute(delete(JournalPage).where(JournalPage.job_id == job_id))
