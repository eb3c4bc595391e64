"""Compares a database with the migrations, and runs the ones that it lacks."""

from functools import cache
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, func, inspect, select

from cobeam.reasoning.errors import InputError

# Not Alembic's default, which another program in the same database may be using.
VERSION_TABLE = "cobeam_version"

_MIGRATION_LOCK = int.from_bytes(b"cobeam")


def is_current(connection: Connection) -> bool:
    context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
    found = context.get_current_revision()
    if found is not None and found not in _revisions():
        raise InputError(f"the database has schema {found}, from a newer cobeam; upgrade cobeam")
    return found == _revisions()[0]


def upgrade(connection: Connection, revision: str = "head") -> None:
    """Migrate inside the caller's transaction, so that a failure changes nothing."""
    if connection.dialect.name == "postgresql":
        connection.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
    tables = set(inspect(connection).get_table_names())
    if VERSION_TABLE not in tables and (taken := tables & {"runs", "jobs", "results"}):
        raise InputError(f"the database already has a table {min(taken)!r} that is not cobeam's")
    config = alembic_config()
    config.attributes["connection"] = connection
    command.upgrade(config, revision)


def alembic_config() -> Config:
    config = Config()
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    return config


@cache
def _revisions() -> list[str]:
    """Newest first."""
    scripts = ScriptDirectory.from_config(alembic_config())
    return [script.revision for script in scripts.walk_revisions()]
