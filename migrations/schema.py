"""Compares a database with the migrations, and runs the ones that it lacks.

Alembic is imported only to migrate, since every command starts with this check.
"""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Connection, func, inspect, select, text

from cobeam.migrations.views import VIEWS
from cobeam.reasoning.errors import InputError

if TYPE_CHECKING:
    from alembic.config import Config

# Not Alembic's default, which another program in the same database may be using.
VERSION_TABLE = "cobeam_version"

_MIGRATION_LOCK = int.from_bytes(b"cobeam")


def current_revision(connection: Connection) -> str | None:
    """Read the schema's revision; None if there is none. A newer cobeam's is refused."""
    if not inspect(connection).has_table(VERSION_TABLE):
        return None
    found: str | None = connection.scalar(text(f"SELECT version_num FROM {VERSION_TABLE}"))
    if found is not None and found not in _revisions():
        raise InputError(f"the database has schema {found}, from a newer cobeam; upgrade cobeam")
    return found


def newest_revision() -> str:
    return _revisions()[0]


def upgrade(connection: Connection) -> None:
    """Migrate inside the caller's transaction, so that a failure changes nothing."""
    from alembic import command

    if connection.dialect.name == "postgresql":
        connection.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
    if (found := current_revision(connection)) == newest_revision():
        return  # Another process was first.
    inspector = inspect(connection)
    names = {*inspector.get_table_names(), *inspector.get_view_names()}
    if found is None and (taken := names & {"runs", "jobs", "results", *VIEWS}):
        raise InputError(f"the database already has a table {min(taken)!r} that is not cobeam's")
    for name in names & VIEWS.keys():
        connection.execute(text(f"DROP VIEW {name}"))
    command.upgrade(alembic_config(connection), "head")
    for name, query in VIEWS.items():
        connection.execute(text(f"CREATE VIEW {name} AS {query}"))


def alembic_config(connection: Connection | None = None) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    return config


@cache
def _revisions() -> list[str]:
    """List them, newest first. A file is named after its revision, as in v0001_what.py."""
    files = Path(__file__).with_name("versions").glob("v*.py")
    return sorted((file.name[1:5] for file in files), reverse=True)
