"""Trail events, a prompt for each model, a run's token limit, and an engine path's reason."""

import json

import sqlalchemy as sa
from alembic import op

from cobeam.migrations.columns import optional, owned_by, required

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
    op.create_table(
        "prompts",
        *owned_by("run", "prompts"),
        *required(sa.Text, "variant", "model", "opening", "closing"),
        *required(sa.Boolean, "chat"),
        *required(sa.Integer, "skipped"),
        *required(sa.JSON, "details"),
        sa.PrimaryKeyConstraint("run_id", "variant", "model", name="pk_prompts"),
    )
    _give_each_model_its_prompts()
    op.drop_table("kind_templates")
    for column in (*optional(sa.JSON, "turns"), *optional(sa.Text, "variant")):
        op.add_column("jobs", column)
    for column in optional(sa.BigInteger, "token_limit", "spent_tokens"):
        op.add_column("runs", column)
    op.add_column("placements", sa.Column("engine_reason", sa.Text))


def _give_each_model_its_prompts() -> None:
    connection = op.get_bind()
    shared = sa.text("""
        SELECT DISTINCT r.id, j.kind, m.name, coalesce(k.template, r.template),
               CAST(r.settings AS TEXT), CAST(r.templates AS TEXT)
        FROM runs r JOIN run_models m ON m.run_id = r.id
        JOIN (SELECT DISTINCT run_id, kind FROM jobs) j ON j.run_id = r.id
        LEFT JOIN kind_templates k ON k.run_id = r.id AND k.kind = j.kind
        WHERE m.role IN ('generator', 'tokenizer', 'aggregator')""")
    prompts = sa.Table("prompts", sa.MetaData(), autoload_with=connection)
    for run_id, kind, model, template, settings, others in connection.execute(shared).all():
        opening, _, closing = template.rpartition("{question}")
        marks = [json.loads(others).get(key) for key in ("thinking_opening", "thinking_closing")]
        chat, details = (
            bool(json.loads(settings).get("chat")),
            {"marks": marks} if all(marks) else {},
        )
        row = run_id, kind, model, opening, closing, chat, 0, details
        connection.execute(prompts.insert().values(row))
