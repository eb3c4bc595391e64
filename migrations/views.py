"""The views, as they are today. They are made anew after every migration, so a change needs one."""

_OF_JOB = "JOIN jobs j ON j.id = x.job_id JOIN runs r ON r.id = j.run_id"
# A problem that came as a chat has a prompt of its own variant; any other, that of its kind.
_OWN_VARIANT = """
        LEFT JOIN prompts h ON h.run_id = j.run_id
            AND h.variant = j.variant AND h.model = k.model"""
_PROMPT = """h.opening || substr(j.question, h.skipped + 1) || h.closing,
                        k.opening || j.question || k.closing"""

VIEWS = {
    "v_runs": """
        SELECT r.name AS run, r.method, r.dataset, r.dataset_hash, r.seed,
               CAST(r.settings AS TEXT) AS settings, r.template,
               CAST(r.templates AS TEXT) AS templates, c.experiment, c.arm,
               source.name AS traces_from, r.length_unit, r.upper_bound, r.priority,
               CAST(r.packages AS TEXT) AS packages, r.created_at
        FROM runs r LEFT JOIN runs source ON source.id = r.source_id
        LEFT JOIN cells c ON c.run_id = r.id""",
    "v_models": """
        SELECT r.name AS run, m.position, m.name AS model, m.revision, m.role, p.worker, p.device,
               p.dtype, p.engine_path, CAST(p.packages AS TEXT) AS packages, m.path,
               p.engine_reason
        FROM run_models m JOIN runs r ON r.id = m.run_id
        LEFT JOIN placements p ON p.run_id = m.run_id AND p.model = m.name""",
    "v_jobs": """
        SELECT r.name AS run, j.problem_id, j.question, j.gold, j.kind, j.state, j.attempt,
               j.errors, j.lost_leases, j.crashes, j.error, j.worker, j.started_at, j.ended_at,
               CAST(j.accepted AS TEXT) AS accepted
        FROM jobs j JOIN runs r ON r.id = j.run_id""",
    "v_metadata": f"""
        SELECT r.name AS run, j.problem_id, x.name, x.value FROM metadata x {_OF_JOB}""",
    "v_results": f"""
        SELECT r.name AS run, j.problem_id, r.method, j.question,
               coalesce({_PROMPT},
                        replace(r.template, '{{question}}', j.question)) AS prompt,
               x.output, x.answer, j.gold, j.kind, x.verdict, x.truncated,
               x.generated_tokens, x.scored_tokens, x.distinct_tokens,
               x.computed_tokens, x.replayed_calls, x.judge_prompts, x.judge_tokens, x.seconds,
               x.unpruned_tokens, x.limit_reached, r.length_unit, r.upper_bound, x.cause,
               x.graded_by, x.grader_reply, x.reused_traces, x.reused_tokens, x.reused_seconds
        FROM results x {_OF_JOB}
        LEFT JOIN run_models m ON m.run_id = r.id AND m.position = 0
        LEFT JOIN prompts k ON k.run_id = r.id AND k.variant = j.kind AND k.model = m.name
        {_OWN_VARIANT}""",
    "v_prompts": f"""
        SELECT r.name AS run, j.problem_id, k.model, coalesce({_PROMPT}) AS prompt, k.chat
        FROM jobs j JOIN runs r ON r.id = j.run_id
        JOIN prompts k ON k.run_id = j.run_id AND k.variant = j.kind {_OWN_VARIANT}""",
    "v_earlier_verdicts": f"""
        SELECT r.name AS run, j.problem_id, x.grading, x.answer, x.verdict, x.replaced_at,
               x.graded_by, x.grader_reply
        FROM earlier_verdicts x {_OF_JOB}""",
    "v_candidates": f"""
        SELECT r.name AS run, j.problem_id, x.round, x.id AS candidate_id, p.id AS parent_id,
               x.text, x.authors, x.samples, x.step_score, x.path_score,
               x.kept_until IS NOT NULL AS kept, x.kept_until, x.finished, x.chosen, x.repetition,
               x.visits, x.value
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
               x.paused, x.paused_characters,
               coalesce(x.paused_text, substr(x.text, 1, x.paused_characters)) AS paused_text,
               x.signature, x.candidate_clusters, x.fell_back, x.cluster,
               x.at_cap, x.probe_text, x.probe_answer, x.score, x.correct, x.upstream_correct,
               r.upper_bound, x.seconds, x.reused
        FROM traces x {_OF_JOB}""",
    "v_judgements": f"""
        SELECT r.name AS run, j.problem_id, x.trace_index, x.other_index, x.probability, x.same,
               x.tokens, x.cut, r.upper_bound
        FROM judgements x {_OF_JOB}""",
    "v_exchanges": f"""
        SELECT r.name AS run, j.problem_id, x.number, x.round, x.role, x.model, x.request, x.reply
        FROM exchanges x {_OF_JOB}""",
    "v_events": f"""
        SELECT r.name AS run, j.problem_id, x.number, x.kind, x.data FROM events x {_OF_JOB}""",
}
