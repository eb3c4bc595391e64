"""A prompt for each kind of answer, what identifies a run's models, and the tokens of traces."""

import sqlalchemy as sa
from alembic import op

from cobeam.migrations.columns import optional, owned_by, required

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "kind_templates",
        *owned_by("run", "kind_templates"),
        *required(sa.Text, "kind", "template"),
        sa.PrimaryKeyConstraint("run_id", "kind", name="pk_kind_templates"),
    )
    for column in (*optional(sa.Text, "path", "dtype"), *optional(sa.JSON, "identity")):
        op.add_column("run_models", column)
    op.add_column("traces", *optional(sa.LargeBinary, "token_ids"))
