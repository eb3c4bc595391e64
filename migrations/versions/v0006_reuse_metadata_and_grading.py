"""Reusable traces, a dataset's other columns, wider grading, and the trails of running problems."""

import sqlalchemy as sa
from alembic import op

from cobeam.migrations.columns import optional, owned_by, required

revision = "0006"
down_revision = "0005"

_LONG_ID = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    op.create_table(
        "metadata",
        *owned_by("job", "metadata"),
        *required(sa.Text, "name", "value"),
        sa.PrimaryKeyConstraint("job_id", "name", name="pk_metadata"),
    )
    op.create_table(
        "live_pages",
        *required(_LONG_ID, "id"),
        *owned_by("job", "live_pages"),
        *required(sa.Integer, "attempt"),
        *required(sa.Text, "events"),
        sa.PrimaryKeyConstraint("id", name="pk_live_pages"),
    )
    op.create_index("ix_live_pages_job_id", "live_pages", ["job_id"])
    savings = {"reused_traces": sa.BigInteger, "reused_tokens": sa.BigInteger}
    added = {
        "runs": [*optional(sa.JSON, "chosen"), *optional(sa.Text, "trace_pool")],
        "jobs": optional(sa.JSON, "accepted", "activity"),
        "results": [
            *optional(sa.Text, "cause", "graded_by", "grader_reply"),
            *(
                sa.Column(name, kind, nullable=False, server_default="0")
                for name, kind in {**savings, "reused_seconds": sa.Double}.items()
            ),
        ],
        "earlier_verdicts": optional(sa.Text, "graded_by", "grader_reply"),
        "traces": [
            *optional(sa.Text, "sample_key"),
            *optional(sa.JSON, "sample", "probes"),
            *optional(sa.Double, "seconds"),
            *optional(sa.Boolean, "reused"),
        ],
    }
    for table, columns in added.items():
        for column in columns:
            op.add_column(table, column)
    op.create_index("ix_traces_sample_key", "traces", ["sample_key"])
    op.create_index("ix_runs_trace_pool", "runs", ["trace_pool"])
