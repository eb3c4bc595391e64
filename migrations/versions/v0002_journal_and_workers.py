"""The journal, the workers, and what it takes to set aside a job that kills its worker."""

import sqlalchemy as sa
from alembic import op

from cobeam.migrations.columns import optional, owned_by, required

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "journal",
        *required(sa.BigInteger().with_variant(sa.Integer, "sqlite"), "id"),
        *owned_by("job", "journal"),
        *required(sa.Text, "entries"),
        sa.PrimaryKeyConstraint("id", name="pk_journal"),
    )
    op.create_index("ix_journal_job_id", "journal", ["job_id"])
    op.create_table(
        "workers",
        *required(sa.Text, "name"),
        *required(sa.Double, "seen_at"),
        *optional(sa.Text, "queue"),
        *required(sa.JSON, "holds", "loaded", "refusals"),
        *optional(sa.JSON, "only_runs"),
        sa.PrimaryKeyConstraint("name", name="pk_workers"),
    )
    op.add_column("jobs", sa.Column("alone", sa.Boolean, nullable=False, server_default=sa.false()))
    op.add_column("results", sa.Column("limit_reached", sa.Text))
    for table, name in {"jobs": "crashes", "results": "replayed_calls", "runs": "size"}.items():
        op.add_column(table, sa.Column(name, sa.Integer, nullable=False, server_default="0"))
    op.execute("UPDATE runs SET size = (SELECT count(*) FROM jobs WHERE jobs.run_id = runs.id)")
