"""A prompt for each kind of answer."""

import sqlalchemy as sa
from alembic import op

from cobeam.migrations.columns import owned_by, required

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "kind_templates",
        *owned_by("run", "kind_templates"),
        *required(sa.Text, "kind", "template"),
        sa.PrimaryKeyConstraint("run_id", "kind", name="pk_kind_templates"),
    )
