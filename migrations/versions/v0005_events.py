"""Trail events that have no table of their own."""

import sqlalchemy as sa
from alembic import op

from cobeam.migrations.columns import owned_by, required

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "events",
        *owned_by("job", "events"),
        *required(sa.Integer, "number"),
        *required(sa.Text, "kind", "data"),
        sa.PrimaryKeyConstraint("job_id", "number", name="pk_events"),
    )
