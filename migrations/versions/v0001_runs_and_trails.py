"""Runs, jobs, results, the trails of searches and traces, and the views on them."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

_OF_JOB = "JOIN jobs j ON j.id = x.job_id JOIN runs r ON r.id = j.run_id"

VIEWS = {
    "v_runs": """
        SELECT r.name AS run, r.method, r.dataset, r.dataset_hash, r.seed,
               CAST(r.settings AS TEXT) AS settings, r.template, r.judge_template,
               source.name AS traces_from, r.length_unit, r.upper_bound, r.priority,
               CAST(r.packages AS TEXT) AS packages, r.created_at
        FROM runs r LEFT JOIN runs source ON source.id = r.source_id""",
    "v_models": """
        SELECT r.name AS run, m.position, m.name AS model, m.revision, m.role, p.worker, p.device,
               p.dtype, p.engine_path, CAST(p.packages AS TEXT) AS packages
        FROM run_models m JOIN runs r ON r.id = m.run_id
        LEFT JOIN placements p ON p.run_id = m.run_id AND p.model = m.name""",
    "v_jobs": """
        SELECT r.name AS run, j.problem_id, j.question, j.gold, j.kind, j.state, j.attempt,
               j.errors, j.lost_leases, j.error, j.worker, j.started_at, j.ended_at
        FROM jobs j JOIN runs r ON r.id = j.run_id""",
    "v_results": f"""
        SELECT r.name AS run, j.problem_id, r.method, j.question,
               replace(r.template, '{{question}}', j.question) AS prompt, x.output, x.answer,
               j.gold, j.kind, x.verdict, x.truncated,
               x.generated_tokens, x.scored_tokens, x.distinct_tokens,
               x.computed_tokens, 0 AS replayed_calls, x.judge_prompts, x.judge_tokens, x.seconds,
               x.unpruned_tokens, r.length_unit, r.upper_bound
        FROM results x {_OF_JOB}""",
    "v_earlier_verdicts": f"""
        SELECT r.name AS run, j.problem_id, x.grading, x.answer, x.verdict, x.replaced_at
        FROM earlier_verdicts x {_OF_JOB}""",
    "v_candidates": f"""
        SELECT r.name AS run, j.problem_id, x.round, x.id AS candidate_id, p.id AS parent_id,
               x.text, x.authors, x.samples, x.step_score, x.path_score,
               x.kept_until IS NOT NULL AS kept, x.kept_until, x.finished, x.chosen, x.repetition
        FROM candidates x {_OF_JOB}
        LEFT JOIN candidates p ON p.job_id = x.job_id AND p.number = x.parent_number""",
    "v_perplexities": """
        SELECT c.id AS candidate_id, x.model, x.tokens, x.perplexity, x.authored
        FROM perplexities x
        JOIN candidates c ON c.job_id = x.job_id AND c.number = x.candidate_number""",
    "v_quotas": f"""
        SELECT r.name AS run, j.problem_id, x.round, x.model, x.quota, x.samples, x.credit
        FROM quotas x {_OF_JOB}""",
    "v_traces": f"""
        SELECT r.name AS run, j.problem_id, x.trace_index, x.model, x.text, x.tokens, r.length_unit,
               x.finished, x.stopped, x.answer, x.final_answer, x.answer_group, x.vote_weight,
               x.paused_characters, x.signature, x.candidate_clusters, x.fell_back, x.cluster,
               x.at_cap, x.probe_text, x.probe_answer, x.upstream_correct, r.upper_bound
        FROM traces x {_OF_JOB}""",
    "v_judgements": f"""
        SELECT r.name AS run, j.problem_id, x.trace_index, x.other_index, x.probability, x.same,
               x.tokens, x.cut, r.upper_bound
        FROM judgements x {_OF_JOB}""",
}


def upgrade() -> None:
    op.create_table(
        "runs",
        *_required(sa.Integer, "id"),
        *_required(sa.Text, "name", "method", "template"),
        *_required(sa.Text, "dataset", "dataset_hash", "problems_hash", "queue"),
        *_required(sa.JSON, "settings", "packages"),
        *_required(sa.BigInteger, "seed"),
        *_required(sa.Integer, "priority"),
        *_optional(sa.Text, "device", "dtype", "judge_template"),
        *_optional(sa.Integer, "source_id"),
        *_required(sa.Text, "length_unit"),
        *_required(sa.Boolean, "upper_bound"),
        sa.ForeignKeyConstraint(["source_id"], ["runs.id"], name="fk_runs_source_id"),
        *_required(sa.DateTime(timezone=True), "created_at"),
        sa.PrimaryKeyConstraint("id", name="pk_runs"),
        sa.UniqueConstraint("name", name="uq_runs_name"),
    )
    op.create_table(
        "run_models",
        *_owned_by("run", "run_models"),
        *_required(sa.Integer, "position"),
        *_required(sa.Text, "name", "revision", "role"),
        sa.PrimaryKeyConstraint("run_id", "position", name="pk_run_models"),
    )
    op.create_table(
        "placements",
        *_owned_by("run", "placements"),
        *_required(sa.Text, "worker", "model", "device", "dtype", "engine_path"),
        *_required(sa.JSON, "packages"),
        sa.PrimaryKeyConstraint("run_id", "worker", "model", name="pk_placements"),
    )
    op.create_table(
        "jobs",
        *_required(sa.Integer, "id"),
        *_owned_by("run", "jobs"),
        *_required(sa.Text, "problem_id", "state", "kind"),
        *_required(sa.Integer, "attempt", "errors", "lost_leases"),
        *_optional(sa.Double, "lease_until", "started_at", "ended_at"),
        *_optional(sa.Text, "worker", "error", "gold"),
        *_required(sa.Text, "question"),
        *_required(sa.JSON, "choices"),
        sa.PrimaryKeyConstraint("id", name="pk_jobs"),
        sa.UniqueConstraint("run_id", "problem_id", name="uq_jobs_run_id_problem_id"),
    )
    op.create_index("ix_jobs_state_run_id_id", "jobs", ["state", "run_id", "id"])
    op.create_table(
        "results",
        *_owned_by("job", "results"),
        *_optional(sa.Text, "answer"),
        *_required(sa.Text, "verdict"),
        *_required(sa.Boolean, "truncated"),
        *_required(sa.BigInteger, "generated_tokens", "scored_tokens", "distinct_tokens"),
        *_required(sa.BigInteger, "computed_tokens", "unpruned_tokens"),
        *_required(sa.BigInteger, "judge_prompts", "judge_tokens"),
        *_required(sa.Double, "seconds"),
        *_required(sa.Text, "output"),
        sa.PrimaryKeyConstraint("job_id", name="pk_results"),
    )
    op.create_table(
        "earlier_verdicts",
        *_owned_by("job", "earlier_verdicts"),
        *_required(sa.Integer, "grading"),
        *_optional(sa.Text, "answer"),
        *_required(sa.Text, "verdict"),
        *_required(sa.Double, "replaced_at"),
        sa.PrimaryKeyConstraint("job_id", "grading", name="pk_earlier_verdicts"),
    )
    op.create_table(
        "candidates",
        *_required(sa.BigInteger().with_variant(sa.Integer, "sqlite"), "id"),
        *_owned_by("job", "candidates"),
        *_required(sa.Integer, "number", "round", "samples"),
        *_optional(sa.Integer, "parent_number", "kept_until"),
        *_required(sa.Double, "step_score", "path_score"),
        *_required(sa.Boolean, "finished", "chosen"),
        *_optional(sa.Text, "repetition"),
        *_required(sa.Text, "authors", "text"),
        sa.PrimaryKeyConstraint("id", name="pk_candidates"),
        sa.UniqueConstraint("job_id", "number", name="uq_candidates_job_id_number"),
    )
    op.create_table(
        "perplexities",
        *_owned_by("job", "perplexities"),
        *_required(sa.Integer, "candidate_number", "tokens"),
        *_required(sa.Text, "model"),
        *_required(sa.Double, "perplexity"),
        *_required(sa.Boolean, "authored"),
        sa.PrimaryKeyConstraint("job_id", "candidate_number", "model", name="pk_perplexities"),
    )
    op.create_table(
        "quotas",
        *_owned_by("job", "quotas"),
        *_required(sa.Integer, "round", "quota", "samples", "credit"),
        *_required(sa.Text, "model"),
        sa.PrimaryKeyConstraint("job_id", "round", "model", name="pk_quotas"),
    )
    op.create_table(
        "traces",
        *_owned_by("job", "traces"),
        *_required(sa.Integer, "trace_index", "tokens"),
        *_required(sa.Boolean, "finished", "stopped", "final_known"),
        *_optional(sa.Integer, "answer_group", "paused_characters", "cluster"),
        *_optional(sa.Double, "vote_weight"),
        *_optional(sa.Boolean, "fell_back", "at_cap", "upstream_correct"),
        *_optional(sa.Text, "answer", "final_answer", "signature", "candidate_clusters"),
        *_optional(sa.Text, "probe_text", "probe_answer"),
        *_required(sa.Text, "model", "text"),
        *_optional(sa.LargeBinary, "confidences"),
        sa.PrimaryKeyConstraint("job_id", "trace_index", name="pk_traces"),
    )
    op.create_table(
        "judgements",
        *_owned_by("job", "judgements"),
        *_required(sa.Integer, "trace_index", "other_index", "tokens"),
        *_required(sa.Double, "probability"),
        *_required(sa.Boolean, "same", "cut"),
        sa.PrimaryKeyConstraint("job_id", "trace_index", "other_index", name="pk_judgements"),
    )
    for name, query in VIEWS.items():
        op.execute(f"CREATE VIEW {name} AS {query}")


def _required(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def _optional(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name in names]


def _owned_by(owner: str, table: str) -> list[sa.schema.SchemaItem]:
    column = f"{owner}_id"
    name = f"fk_{table}_{column}"
    key = sa.ForeignKeyConstraint([column], [f"{owner}s.id"], name=name, ondelete="CASCADE")
    return [*_required(sa.Integer, column), key]
