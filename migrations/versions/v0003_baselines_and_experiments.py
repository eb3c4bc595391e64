"""Experiments, and the trails of the baselines."""

import sqlalchemy as sa
from alembic import op

from cobeam.migrations.columns import owned_by, required

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "cells",
        *owned_by("run", "cells"),
        *required(sa.Text, "experiment", "arm", "dataset"),
        *required(sa.Integer, "position"),
        sa.PrimaryKeyConstraint("run_id", name="pk_cells"),
    )
    op.create_table(
        "exchanges",
        *owned_by("job", "exchanges"),
        *required(sa.Integer, "number", "round"),
        *required(sa.Text, "role", "model", "request", "reply"),
        sa.PrimaryKeyConstraint("job_id", "number", name="pk_exchanges"),
    )
    op.add_column("candidates", sa.Column("visits", sa.Integer))
    op.add_column("candidates", sa.Column("value", sa.Double))
    op.add_column("traces", sa.Column("score", sa.Double))
    op.add_column("traces", sa.Column("correct", sa.Boolean))
    op.add_column("traces", sa.Column("paused", sa.Boolean))
    op.add_column("traces", sa.Column("paused_text", sa.Text))
