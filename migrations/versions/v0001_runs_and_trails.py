"""Runs, jobs, results, and the trails of searches and traces."""

import sqlalchemy as sa
from alembic import op

from cobeam.migrations.columns import optional, owned_by, required

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "runs",
        *required(sa.Integer, "id"),
        *required(sa.Text, "name", "method", "template"),
        *required(sa.Text, "dataset", "dataset_hash", "problems_hash", "queue"),
        *required(sa.JSON, "settings", "templates", "packages"),
        *required(sa.BigInteger, "seed"),
        *required(sa.Integer, "priority"),
        *optional(sa.Text, "device", "dtype"),
        *optional(sa.Integer, "source_id"),
        *required(sa.Text, "length_unit"),
        *required(sa.Boolean, "upper_bound"),
        sa.ForeignKeyConstraint(["source_id"], ["runs.id"], name="fk_runs_source_id"),
        *required(sa.DateTime(timezone=True), "created_at"),
        sa.PrimaryKeyConstraint("id", name="pk_runs"),
        sa.UniqueConstraint("name", name="uq_runs_name"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "run_models",
        *owned_by("run", "run_models"),
        *required(sa.Integer, "position"),
        *required(sa.Text, "name", "revision", "role"),
        sa.PrimaryKeyConstraint("run_id", "position", name="pk_run_models"),
    )
    op.create_table(
        "placements",
        *owned_by("run", "placements"),
        *required(sa.Text, "worker", "model", "device", "dtype", "engine_path"),
        *required(sa.JSON, "packages"),
        sa.PrimaryKeyConstraint("run_id", "worker", "model", name="pk_placements"),
    )
    op.create_table(
        "jobs",
        *required(sa.Integer, "id"),
        *owned_by("run", "jobs"),
        *required(sa.Text, "problem_id", "state", "kind"),
        *required(sa.Integer, "attempt", "errors", "lost_leases"),
        *optional(sa.Double, "lease_until", "started_at", "ended_at"),
        *optional(sa.Text, "worker", "error", "gold"),
        *required(sa.Text, "question"),
        *required(sa.JSON, "choices"),
        sa.PrimaryKeyConstraint("id", name="pk_jobs"),
        sa.UniqueConstraint("run_id", "problem_id", name="uq_jobs_run_id_problem_id"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_jobs_state_run_id_id", "jobs", ["state", "run_id", "id"])
    op.create_table(
        "results",
        *owned_by("job", "results"),
        *optional(sa.Text, "answer"),
        *required(sa.Text, "verdict"),
        *required(sa.Boolean, "truncated"),
        *required(sa.BigInteger, "generated_tokens", "scored_tokens", "distinct_tokens"),
        *required(sa.BigInteger, "computed_tokens", "unpruned_tokens"),
        *required(sa.BigInteger, "judge_prompts", "judge_tokens"),
        *required(sa.Double, "seconds"),
        *required(sa.Text, "output"),
        sa.PrimaryKeyConstraint("job_id", name="pk_results"),
    )
    op.create_table(
        "earlier_verdicts",
        *owned_by("job", "earlier_verdicts"),
        *required(sa.Integer, "grading"),
        *optional(sa.Text, "answer"),
        *required(sa.Text, "verdict"),
        *required(sa.Double, "replaced_at"),
        sa.PrimaryKeyConstraint("job_id", "grading", name="pk_earlier_verdicts"),
    )
    op.create_table(
        "candidates",
        *required(sa.BigInteger().with_variant(sa.Integer, "sqlite"), "id"),
        *owned_by("job", "candidates"),
        *required(sa.Integer, "number", "round", "samples"),
        *optional(sa.Integer, "parent_number", "kept_until"),
        *required(sa.Double, "step_score", "path_score"),
        *required(sa.Boolean, "finished", "chosen"),
        *optional(sa.Text, "repetition"),
        *required(sa.Text, "authors", "text"),
        sa.PrimaryKeyConstraint("id", name="pk_candidates"),
        sa.UniqueConstraint("job_id", "number", name="uq_candidates_job_id_number"),
    )
    op.create_table(
        "perplexities",
        *owned_by("job", "perplexities"),
        *required(sa.Integer, "candidate_number", "tokens"),
        *required(sa.Text, "model"),
        *required(sa.Double, "perplexity"),
        *required(sa.Boolean, "authored"),
        sa.PrimaryKeyConstraint("job_id", "candidate_number", "model", name="pk_perplexities"),
    )
    op.create_table(
        "quotas",
        *owned_by("job", "quotas"),
        *required(sa.Integer, "round", "quota", "samples", "credit"),
        *required(sa.Text, "model"),
        sa.PrimaryKeyConstraint("job_id", "round", "model", name="pk_quotas"),
    )
    op.create_table(
        "traces",
        *owned_by("job", "traces"),
        *required(sa.Integer, "trace_index", "tokens"),
        *required(sa.Boolean, "finished", "stopped", "final_known"),
        *optional(sa.Integer, "answer_group", "paused_characters", "cluster"),
        *optional(sa.Double, "vote_weight"),
        *optional(sa.Boolean, "fell_back", "at_cap", "upstream_correct"),
        *optional(sa.Text, "answer", "final_answer", "signature", "candidate_clusters"),
        *optional(sa.Text, "probe_text", "probe_answer"),
        *required(sa.Text, "model", "text"),
        *optional(sa.LargeBinary, "confidences"),
        sa.PrimaryKeyConstraint("job_id", "trace_index", name="pk_traces"),
    )
    op.create_table(
        "judgements",
        *owned_by("job", "judgements"),
        *required(sa.Integer, "trace_index", "other_index", "tokens"),
        *required(sa.Double, "probability"),
        *required(sa.Boolean, "same", "cut"),
        sa.PrimaryKeyConstraint("job_id", "trace_index", "other_index", name="pk_judgements"),
    )
