"""Models on vLLM and SGLang servers, which a scripted one stands in for."""

import math
from pathlib import Path

import pytest

from tests.support.scripted_server import BOS
from tests.support.servers import free_port

SMALL = ["--set=beam_width=2", "--set=candidates_per_round=4", "--limit=2"]


@pytest.mark.parametrize("dialect", ["vllm", "sglang"])
def test_a_server_generates_and_scores_beside_a_local_model(
    cobeam, server, problems, tiny_models, dialect
):
    served = f"{dialect}:a@{server.url}/v1"
    models = [f"--model={served}", f"--model={tiny_models[1]}"]
    cobeam(
        "run",
        problems,
        "--method=cbs",
        *models,
        *SMALL,
        "--set=max_steps=1",
        "--set=max_step_tokens=40",
    )
    rows = cobeam.sql(f"""
        SELECT prompt, text, authors, tokens, perplexity
        FROM v_candidates JOIN v_results USING (problem_id)
        JOIN v_perplexities USING (candidate_id) WHERE model = '{served}'""")
    assert {row["authors"] for row in rows} == {served, tiny_models[1]}
    for row in rows:
        tokens = [BOS, *map(ord, row["prompt"] + row["text"])]
        scores = server.log_probs("a", tokens, 1 + len(row["prompt"]))
        assert row["perplexity"] == pytest.approx(math.exp(-sum(scores) / len(row["text"])))
        assert row["authors"] != served or row["text"].startswith("Step 1: We get")


@pytest.mark.parametrize("dialect", ["vllm", "sglang"])
def test_a_servers_traces_pause_go_on_and_replay(cobeam, server, problems, dialect):
    run = ["run", problems, f"--model={dialect}:a@{server.url}", "--limit=1", "--set=traces=4"]
    words = ["--set=pause_by=words", "--set=reasoning_words=get", "--set=pause_words=1"]
    cobeam(*run, "--method=prune", *words, "--set=chat=true", "--name=few")
    traces = cobeam.sql("SELECT * FROM v_traces")
    assert {trace["text"] for trace in traces if trace["stopped"]} == {"Step 1: We get"}
    assert all(
        trace["stopped"] or trace["text"].endswith(f"is {trace['answer']}.") for trace in traces
    )
    (live,) = cobeam.rows(*run, "--method=self-consistency", "--name=all")
    (again,) = cobeam.rows("run", "--traces-from=all", "--method=esc")
    assert (live["length_unit"], again["length_unit"], again["done"]) == ("tokens", "words", 1)


def test_requests_are_bounded_and_retried(cobeam, server, problems):
    failures = [429, 503, 500, 502]
    server.before_reply = lambda _, b: b and b.get("max_tokens") and failures and failures.pop()
    server.delay = 0.02
    cobeam(
        "run",
        problems,
        "--method=self-consistency",
        server.models[0],
        "--limit=3",
        "--server-requests=3",
    )
    assert (failures, server.most_active) == ([], 3)
    assert cobeam.sql("SELECT sum(attempt) AS n FROM v_jobs") == [{"n": 3}]
    assert all(body["top_k"] == -1 for body in server.completions())


def test_a_server_that_stays_away_fails_no_problem(cobeam, server, problems):
    server.before_reply = lambda _, body: body and body.get("max_tokens") and 503
    command = ["run", problems, "--method=greedy", server.models[0], "--name=away"]
    assert "answered 503" in cobeam(*command, "--server-seconds=1", expect=1).stderr
    assert cobeam.rows("status")[0]["waiting"] == 12
    server.before_reply = lambda *_: None
    assert cobeam.rows(*command)[0]["done"] == 12


def test_a_server_that_cannot_do_the_job_is_refused_before_anything_is_stored(
    cobeam, server, problems
):
    server.can_score = False
    assert "cannot score" in cobeam.error("run", problems, "--method=cbs", *server.models)
    greedy = ["run", problems, "--method=greedy"]
    assert "choose from: a, b" in cobeam.error(*greedy, f"--model=vllm:zz@{server.url}")
    assert (
        "cannot reach"
        in cobeam(*greedy, f"--model=vllm:a@http://127.0.0.1:{free_port()}", expect=1).stderr
    )
    assert cobeam.rows("status") == []


@pytest.mark.parametrize(
    "model", ["vllm:a@http://me:hunter2@{}", "vllm:a@http://{}?key=hunter2", "http://me:hunter2@{}"]
)
def test_a_secret_in_a_models_name_is_refused_without_being_shown(cobeam, server, problems, model):
    name = model.format(server.url.removeprefix("http://"))
    for call in (["--method=greedy", name], ["--method=prune", "b", f"--set=judge={name}"]):
        method, first, *rest = call
        first = first if first != "b" else f"vllm:b@{server.url}"
        assert "hunter2" not in cobeam.error("run", problems, method, f"--model={first}", *rest)


def test_a_key_goes_to_its_own_server_only_and_reaches_no_log_or_table(
    cobeam, server, problems, monkeypatch
):
    server.key, command = (
        "hunter2",
        ["run", problems, "--method=greedy", server.models[0], "--limit=1"],
    )
    monkeypatch.setenv("COBEAM_API_KEYS", "127.0.0.1:1=hunter2")
    assert "COBEAM_API_KEYS" in cobeam.error(*command)
    monkeypatch.setenv("COBEAM_API_KEYS", f"{server.url.removeprefix('http://')}=hunter2")
    server.before_reply = lambda _, body: body and body.get("max_tokens") and 400
    output = cobeam(*command, expect=1).output
    assert "no luck for Bearer ***" in output
    assert "hunter2" not in output
    assert not any(b"hunter2" in path.read_bytes() for path in Path().glob("cobeam.db*"))
