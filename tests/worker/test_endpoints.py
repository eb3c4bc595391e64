"""OpenAI-compatible endpoints, which the scripted server stands in for."""

import json
import time
from collections import Counter
from email.utils import formatdate
from itertools import count
from pathlib import Path

import pytest

from cobeam.scheduler.models.servers.address import parse_address
from cobeam.worker.solving import solver

CHAT = "/v1/chat/completions"


@pytest.fixture
def vote(problems, server):
    model = f"--model={server.endpoints[0]}"
    return ["run", problems, "--method=self-consistency", model, "--set=traces=3", "--name=it"]


def refusing(parameter, message):
    error = {"message": message, "param": parameter, "type": "invalid_request_error"}
    return 400, error, {}


def paid_twice(server):
    return [body for body, times in Counter(map(repr, server.served)).items() if times > 1]


@pytest.fixture(autouse=True)
def _ledger(server):
    """Note the requests that got a reply."""
    server.served, reply = [], server._chat
    server._chat = lambda body: server.served.append(body) or reply(body)


def remarks(cobeam):
    rows = cobeam.sql("SELECT DISTINCT data FROM v_events WHERE kind = 'EndpointRemark'")
    return sorted(json.loads(row["data"])["remark"] for row in rows)


def test_a_vote_needs_two_paths_and_counts_the_reported_tokens(cobeam, vote, server, database_url):
    db = f"--db={database_url}"
    (summary,) = cobeam.rows(*vote, "--set=system=Be brief.", "--limit=2", db)
    assert (summary["generated_tokens"], summary["computed_tokens"]) == (600, 780)
    assert summary["distinct_tokens"] == 2 * 330
    assert {path for path, _ in server.requests} == {"/v1/models", CHAT}
    assert len({body["seed"] for body in server.chats()}) == 6
    assert not any(body.keys() & {"n", "stop", "chat_template_kwargs"} for body in server.chats())
    sent = {tuple(m["content"] for m in body["messages"]) for body in server.chats()}
    stored = cobeam.rows("sql", "SELECT prompt FROM v_prompts", db)
    assert {"\n".join(texts) for texts in sent} == {row["prompt"] for row in stored}
    assert {body["messages"][0]["role"] for body in server.chats()} == {"system"}
    cobeam("verify", "it", db)
    assert cobeam.rows("run", "--traces-from=it", "--method=esc", db)[0]["done"] == 2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--method=cbs {a}", "cannot go on from a given text"),
        ("--method=prune {a}", "cannot go on from a given text"),
        ("--method=best-of-n {a}", "cannot score text"),
        ("--method=cbs-prm {local} --set=reward_model={name}", "cannot score text"),
        ("--method=greedy {a} --set=chat=false", "can only chat"),
        ("--method=greedy --model=openai:c@{url}", "unknown model of"),
        ("--method=greedy --model=openai:a@{url}/v1?key=1", "cannot hold a password or a query"),
    ],
)
def test_what_it_cannot_do_is_refused_at_submission(cobeam, problems, server, arguments, cause):
    name = server.endpoints[0]
    call = arguments.format(a=f"--model={name}", name=name, local=server.models[0], url=server.url)
    assert cause in cobeam.error("submit", problems, *call.split())
    assert not server.chats()
    assert not cobeam.rows("runs")


@pytest.mark.parametrize(
    ("errors", "left_out", "noted"),
    [
        (
            {
                "max_tokens": "Unsupported parameter. Use 'max_completion_tokens' instead.",
                "temperature": "Unsupported value: only the default (1) value is supported.",
                "top_p": "Unsupported parameter.",
            },
            {"max_tokens", "temperature", "top_p"},
            ["temperature", "top_p"],
        ),
        (
            {"max_completion_tokens": "Extra inputs are not permitted", "seed": "Unknown name"},
            {"max_completion_tokens", "seed"},
            ["seed"],
        ),
        (
            {"max_tokens": "64000 is too large. This model supports at most 16384 tokens."},
            {"max_tokens", "max_completion_tokens"},
            [],
        ),
    ],
)
@pytest.mark.parametrize("has_field", [True, False])
def test_refused_parameters_are_left_out(cobeam, vote, server, errors, left_out, noted, has_field):
    def check(_path, body):
        for key in errors.keys() & (body or {}):
            return refusing(key if has_field else None, f"'{key}': {errors[key]}")
        return None

    server.before_reply = check
    assert cobeam.rows(*vote, "--in-flight=1", "--server-requests=1")[0]["done"] == 12
    everything = {"max_tokens", "max_completion_tokens", "temperature", "top_p", "seed"}
    assert {frozenset(everything - body.keys()) for body in server.served} == {frozenset(left_out)}
    assert len(server.chats()) - len(server.served) <= 3 * len(errors)
    assert remarks(cobeam) == [f"it does not take {key}" for key in noted]
    assert cobeam("results", "it").stdout.count("(problems: 12)") == len(noted)


def test_a_limit_past_the_context_is_left_to_the_server(cobeam, vote, server):
    error = refusing("messages", "The maximum context length is 8192, and you requested 64030.")
    server.before_reply = lambda _, body: error if "max_tokens" in (body or {}) else None
    assert cobeam.rows(*vote, "--limit=1")[0]["done"] == 1


def test_an_error_that_quotes_the_request_costs_the_others_no_parameter(cobeam, vote, server):
    server.before_reply = lambda _, body: (400, body, {}) if "What is 0" in str(body) else None
    assert cobeam.rows(*vote, "--limit=3", "--in-flight=1", expect=1)[0]["done"] == 2
    assert all({"seed", "top_p"} < b.keys() for b in server.served if "What is" in str(b))


@pytest.mark.parametrize(
    ("choice", "expected", "remark"),
    [
        (
            {"message": {"reasoning_content": "Is it \\boxed{7}?", "content": "\\boxed{0}"}},
            ("<think>\nIs it \\boxed{7}?\n</think>\n\n\\boxed{0}", "correct", False, 100),
            None,
        ),
        (
            {"message": {"reasoning": "\\boxed{0}", "content": None}, "finish_reason": "length"},
            ("<think>\n\\boxed{0}", "unparsed", True, 100),
            None,
        ),
        (
            {"message": {"refusal": "Not 0.", "content": None}},
            ("", "unparsed", False, 100),
            "it refused: Not 0.",
        ),
        ({"message": {"content": ""}}, ("", "unparsed", False, 100), "its reply is empty"),
        (
            {"message": {"content": "So 0"}, "finish_reason": "content_filter"},
            ("So 0", "unparsed", True, 100),
            "its content filter cut the reply",
        ),
        (
            {
                "message": {"content": [{"type": "text", "text": "0\0\ud800"}]},
                "usage": {"prompt_tokens": 5, "completion_tokens": 2, "total_tokens": 907},
            },
            ("0\ufffd?", "correct", False, 902),
            None,
        ),
        (
            {"message": {"content": "It is 0."}, "usage": None},
            ("It is 0.", "correct", False, 2),
            "it reports no usage, so its tokens are estimated",
        ),
    ],
)
def test_replies_of_every_shape(cobeam, problems, server, choice, expected, remark):
    server.chat_reply = lambda _: dict(choice)
    cobeam("run", problems, "--method=greedy", f"--model={server.endpoints[0]}", "--limit=1")
    (row,) = cobeam.sql("SELECT output, verdict, truncated, generated_tokens FROM v_results")
    assert tuple(row.values()) == expected
    assert (remarks(cobeam), len(server.chats())) == ([remark] * bool(remark), 1)


@pytest.mark.parametrize("header", ["Retry-After", "retry-after-ms", "date"])
def test_no_request_is_sent_before_retry_after(cobeam, vote, server, header):
    times = []

    def limit(path, _body):
        if path == CHAT and not times.append(time.time()) and len(times) == 1:
            values = {"Retry-After": "1.5", "retry-after-ms": "1500"}
            date = {"Retry-After": formatdate(times[0] + 2.5, usegmt=True)}
            return 429, "slow down", {header: values[header]} if header in values else date
        return None

    server.before_reply = limit
    assert cobeam.rows(*vote, "--limit=2", "--server-requests=1")[0]["done"] == 2
    assert times[1] - times[0] >= 1.5


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ((429, {"code": "insufficient_quota"}, {}), "the quota is used up"),
        ((402, "pay", {}), "the quota is used up"),
        ((429, "tomorrow", {"Retry-After": "86400"}), "asks for a wait of 86400 s"),
        ((401, "revoked", {}), "give its key"),
    ],
)
def test_a_run_stops_when_the_account_does_and_pays_nothing_twice(
    cobeam, vote, server, fault, cause
):
    calls, server.delay = count(), 0.05
    server.before_reply = lambda path, _: fault if path == CHAT and next(calls) >= 10 else None
    assert cause in cobeam(*vote, expect=1).stderr
    assert len(server.served) == 10
    assert cobeam.sql("SELECT max(errors) AS most FROM v_jobs") == [{"most": 0}]

    server.before_reply = lambda *_: None
    (summary,) = cobeam.rows("resume", "it")
    assert (summary["done"], summary["generated_tokens"], len(server.served)) == (12, 3600, 36)


def test_paid_replies_outlast_errors(cobeam, vote, server, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(solver, "_is_usual", None)
        cobeam(*vote, "--limit=2", expect=1)
        cobeam("retry", "it", expect=1)
    assert cobeam.rows("retry", "it")[0]["done"] == 2
    assert len(server.chats()) == 6


def test_a_refused_problem_fails_alone_and_no_control_is_paid_for(cobeam, vote, server):
    too_long = 400, {"code": "context_length_exceeded", "param": "messages"}, {}
    server.before_reply = lambda _, body: too_long if "What is 1 + 1" in str(body) else None
    (summary,) = cobeam.rows(*vote, "--limit=3", expect=1)
    assert (summary["done"], summary["failed"]) == (2, 1)
    assert sum("What is" in str(body) for body in server.served) == 6


@pytest.mark.parametrize("way_on", ["resume", "run"])
def test_a_run_pauses_at_run_tokens_and_goes_on(cobeam, vote, server, database_url, way_on):
    db = f"--db={database_url}"
    result = cobeam(*vote, "--set=run_tokens=1050", db, expect=1)
    assert "paused at run_tokens=1050, with 1,100 spent" in " ".join(result.stdout.split())
    assert cobeam.rows("status", db)[0]["state"] == "paused"
    assert "with a higher N" in cobeam.error("resume", "it", db)
    cobeam(*vote, "--set=run_tokens=1050", db, expect=1)
    assert len(server.served) == 11

    again = ["resume", "it"] if way_on == "resume" else vote
    cobeam(*again, "--set=run_tokens=2000", db, expect=1)
    assert len(server.served) == 20
    (summary,) = cobeam.rows(*again, "--set=run_tokens=3600", db)
    assert (summary["done"], summary["generated_tokens"], paid_twice(server)) == (12, 3600, [])
    assert "only run_tokens can" in cobeam.error("resume", "it", "--set=traces=9", db)


def test_a_search_pauses_too_and_ends_as_it_would_have(cobeam, small_cbs):
    calm, *_ = cobeam.rows("run", *small_cbs, "--limit=4", "--name=calm")
    limit = calm["generated_tokens"] // 2
    cobeam("run", *small_cbs, "--limit=4", "--name=it", f"--set=run_tokens={limit}", expect=1)
    assert cobeam.rows("run", *small_cbs, "--limit=4", "--name=it")[0]["replayed_calls"] > 0
    steps = "SELECT text, kept FROM v_candidates WHERE run = '{}' ORDER BY problem_id, candidate_id"
    assert cobeam.sql(steps.format("it")) == cobeam.sql(steps.format("calm"))


def test_it_aggregates_for_few_shot_models(cobeam, problems, server):
    aggregator = f"--set=aggregator={server.endpoints[0]}"
    cobeam("run", problems, "--method=moa", *server.models, aggregator, "--limit=1", "--name=it")
    ((message,),) = [body["messages"] for body in server.chats()]
    assert "Attempt 2:\nStep 1" in message["content"]
    assert "Question:" not in message["content"]
    assert cobeam.rows("export", "it")[0]["output"].startswith("So it is")
    cobeam("verify", "it")


def test_it_is_a_critic_even_if_it_must_think(cobeam, problems, server):
    def reply(body):
        if body["max_tokens"] < 1000:
            return {"message": {"content": None}, "finish_reason": "length"}
        return {"message": {"reasoning_content": "Not 1.", "content": "Candidate\n2"}}

    server.chat_reply = reply
    call = "--method=panel", server.models[0], f"--set=critic={server.endpoints[1]}", "--limit=2"
    cobeam("run", problems, *call, "--in-flight=1")
    assert {row["reply"] for row in cobeam.sql("SELECT reply FROM v_exchanges")} == {"Candidate 2"}
    assert sum(body["max_tokens"] < 1000 for body in server.chats()) <= 3
    firsts = cobeam.sql(
        "SELECT chosen FROM v_candidates WHERE round = 1 AND problem_id = '0' ORDER BY candidate_id"
    )
    assert [row["chosen"] for row in firsts][:2] == [0, 1]


@pytest.mark.parametrize(
    ("verdict", "probability"), [("Identical.", 1), ("**Not** identical", 0), ("Perhaps", 0.5)]
)
def test_it_judges_by_writing_a_label(cobeam, problems, server, verdict, probability):
    server.chat_reply = lambda _: {"message": {"content": verdict}}
    pruning = "--method=prune", "--set=traces=4", "--set=pause_tokens=17", "--limit=1", "--name=it"
    judge = f"--set=judge={server.endpoints[1]}"
    (summary,) = cobeam.rows("run", problems, *pruning, server.models[0], judge)
    assert cobeam.sql("SELECT DISTINCT probability FROM v_judgements") == [
        {"probability": probability}
    ]
    assert summary["judge_tokens"] == 130 * len(server.chats()) == 130 * summary["judge_prompts"]
    traces = cobeam.sql("SELECT sum(tokens) AS tokens FROM v_traces")
    assert traces == [{"tokens": summary["generated_tokens"]}]


def test_thinking_and_template_arguments_are_passed_on(cobeam, vote, server):
    arguments = '--set=template_args={"reasoning_effort": "low"}'
    cobeam(*vote, "--limit=1", "--set=thinking=true", arguments)
    body = server.chats()[0]
    assert (body["reasoning_effort"], body["chat_template_kwargs"]["enable_thinking"]) == (
        "low",
        True,
    )


def test_a_key_goes_to_its_own_server_and_nowhere_else(cobeam, vote, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "hunter2")
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    names = ("https://api.openai.com", "http://api.openai.com", "https://api.openai.com.example")
    assert [parse_address(f"openai:a@{url}/v1").key for url in names] == ["hunter2", None, None]
    cobeam(*vote, "--limit=1", "--name=without")
    assert set(server.keys) == {None}

    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
    server.key = "hunter2"
    server.before_reply = lambda _, body: 404 if "What is 1 + 1" in str(body) else None
    result = cobeam(*vote, "--limit=2", expect=1)
    assert "no luck for Bearer ***" in result.stderr
    cobeam("export", "it", "-o", "out")
    cobeam("report", "it")
    assert "hunter2" not in result.output
    assert not [p for p in Path().rglob("*") if p.is_file() and b"hunter2" in p.read_bytes()]
