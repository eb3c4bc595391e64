import pytest
from sqlalchemy import text

FIRST_JOB = (
    "job_id = (SELECT min(j.id) FROM jobs j JOIN runs r ON r.id = j.run_id WHERE r.name = '{}')"
)


def test_untouched_runs_pass(cobeam, morning):
    checked = {run["run"]: cobeam.rows("verify", run["run"]) for run in cobeam.rows("runs")}
    counts = {row["column"]: row["checked"] for row in checked["first"] + checked["pruned"]}
    for column, view, run in [
        ("v_candidates.step_score", "v_candidates", "first"),
        ("v_quotas.quota", "v_quotas", "first"),
        ("v_judgements.same", "v_judgements", "pruned"),
    ]:
        assert counts[column] == len(cobeam.sql(f"SELECT 1 FROM {view} WHERE run = '{run}'")) > 8


def test_each_altered_value_is_named(cobeam, morning):
    for run, change, cause in [
        ("first", "results SET verdict = 'unparsed' WHERE TRUE", "v_results, problem 0: verdict"),
        ("first", "results SET output = 'x' WHERE TRUE", "v_results, problem 0: output"),
        ("first", "quotas SET quota = quota + 1 WHERE round = 3", "v_quotas, problem 0, round 3"),
        ("first", "quotas SET credit = credit + 1 WHERE round = 2", "round 2, model vllm:a"),
        ("first", "candidates SET kept_until = NULL WHERE round = 1", "kept is"),
        (
            "first",
            "perplexities SET perplexity = perplexity * 1.0001 WHERE candidate_number = 0",
            "step_score is",
        ),
        ("votes", "traces SET vote_weight = NULL WHERE trace_index = 2", "trace_index 2: vote_w"),
        ("pruned", "traces SET cluster = 9 WHERE trace_index = 3", "trace_index 3: cluster is 9"),
        ("pruned", "judgements SET same = NOT same WHERE trace_index = 1", "other_index 0: same"),
        (
            "oracle",
            "judgements SET probability = 1 - probability, same = NOT same WHERE TRUE",
            "probability",
        ),
    ]:
        with morning.write() as connection:
            connection.execute(text(f"UPDATE {change} AND {FIRST_JOB.format(run)}"))
        assert cause in cobeam("verify", run, expect=1).stderr


@pytest.mark.parametrize(
    "arguments",
    [
        "--method=cbs --set=max_tokens=14 --set=max_step_tokens=9 --set=quota_temperature=2",
        "--method=cbs --set=max_tokens=45",
        "--method=prune --set=pause_tokens=10",
        "--method=deepconf",
        "--method=esc",
        "--method=auto --set=max_tokens=70",
    ],
)
def test_runs_at_their_limits_and_other_votes_pass(cobeam, server, problems, arguments):
    server.steps, server.padding = 4, 3
    models = server.models if "cbs" in arguments else server.models[:1]
    size = "candidates_per_round=8" if "cbs" in arguments else "traces=6"
    cobeam("run", problems, *arguments.split(), *models, f"--set={size}", "--limit=3", "--name=it")
    assert "follow from" in cobeam("verify", "it").stderr
