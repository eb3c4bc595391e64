"""A fault of a server or a worker fails no problem, and mixes no other weights into a run."""

import threading
import time
from dataclasses import replace
from itertools import count

import pytest

from cobeam.reasoning import methods
from cobeam.reasoning.methods import METHODS, greedy
from cobeam.reasoning.models import Sampling
from cobeam.scheduler.models.servers.identity import difference
from tests.support import stored
from tests.support.scripted_server import is_completion, text_of
from tests.support.servers import wait_until
from tests.worker.test_cluster import serving


def states(cobeam):
    rows = cobeam.sql(
        "SELECT state, count(*) AS n, sum(errors) AS errors FROM v_jobs GROUP BY state"
    )
    return {row["state"]: (row["n"], row["errors"]) for row in rows}


@pytest.mark.parametrize("dialect", ["vllm", "sglang"])
@pytest.mark.parametrize("outage", [503, None])
def test_a_server_with_other_weights_stops_the_run(cobeam, server, problems, dialect, outage):
    run = ["run", problems, "--method=self-consistency", f"--model={dialect}:a@{server.url}"]
    run += ["--set=traces=4", "--in-flight=2"]
    cobeam(*run, "--name=calm")
    completions = count()

    def restart(_, body):
        if is_completion(body) and next(completions) == 20:
            server.weights = 1
            return outage
        return None

    server.before_reply = restart
    assert "other weights" in cobeam(*run, "--name=night", expect=1).stderr
    assert "log-probabilities of a fixed text" in cobeam("resume", "night", expect=1).stderr
    assert "other weights" in cobeam("status", "night").stdout
    server.weights = 0
    cobeam("resume", "night")
    traces = "SELECT text FROM v_traces WHERE run = '{}' ORDER BY problem_id, trace_index"
    assert cobeam.sql(traces.format("night")) == cobeam.sql(traces.format("calm"))


def test_a_server_that_cannot_score_is_known_by_what_it_reports(cobeam, server, problems):
    def restart(_, body):
        if is_completion(body) and server.root is None:
            server.root = "step-2000"
            return 502
        return None

    server.can_score, server.before_reply = False, restart
    stopped = cobeam("run", problems, "--method=greedy", server.models[0], expect=1)
    assert "its root was 'a' and is 'step-2000'" in stopped.stderr
    assert states(cobeam) == {"waiting": (12, 0)}


def test_rounding_is_not_taken_for_other_weights():
    def scoring(*log_probs):
        return {"reports": {}, "log_probs": log_probs * 30}

    assert difference(scoring(-2, -5), scoring(-2.04, -4.95)) is None
    assert difference(scoring(-2, -5), scoring(-2.2, -4.8))
    assert difference(scoring(-2, -5), scoring(-1.95, -4.95))


@pytest.mark.parametrize("fault", [404, 500, "hang", "nonsense"])
def test_a_broken_server_fails_no_problem(cobeam, server, problems, fault, monkeypatch):
    monkeypatch.setattr("cobeam.scheduler.models.servers.http._TRIES_OF_A_FAILING_REQUEST", 2)

    def fail(_, body):
        if is_completion(body) and len(server.completions()) > 4:
            return time.sleep(1.5) if fault == "hang" else fault
        return None

    server.before_reply = fail
    run = ["run", problems, "--method=greedy", server.models[0], "--name=r", "--in-flight=4"]
    assert "no other problem fared better" in cobeam(*run, "--server-seconds=1", expect=1).stderr
    assert states(cobeam) == {"done": (4, 0), "waiting": (8, 0)}
    assert server.url in cobeam("status").stdout
    server.before_reply = lambda *_: None
    assert cobeam.rows("resume", "r")[0]["done"] == 12


def test_a_problem_fails_if_others_succeed_on_the_same_server(cobeam, server, problems):
    server.before_reply = lambda _, b: is_completion(b) and "0 + 0" in text_of(b["prompt"]) and 400
    cobeam("run", problems, "--method=greedy", server.models[0], "--in-flight=1", expect=1)
    assert states(cobeam) == {"done": (11, 0), "failed": (1, 2)}


@pytest.fixture
def plug_in(monkeypatch):
    """Install a method with the given `solve`, or with None remove it."""

    def install(solve):
        method = methods.Method("own", "", METHODS["greedy"].settings, solve)
        monkeypatch.setitem(METHODS, "own", method) if solve else monkeypatch.delitem(
            METHODS, "own"
        )

    return install


async def lacking_a_package(task, settings):
    import not_installed  # noqa: F401


@pytest.mark.parametrize(
    ("solve", "cause"), [(None, "unknown method 'own'"), (lacking_a_package, "not_installed")]
)
def test_a_worker_that_lacks_a_method_backs_off_and_serves_the_other_runs(
    cobeam, cluster, redis_url, server, problems, plug_in, solve, cause, monkeypatch
):
    plug_in(greedy.solve)
    for method in ("own", "greedy"):
        cobeam("submit", problems, f"--method={method}", server.models[0], f"--name={method}")
    plug_in(solve)
    with serving(cluster, redis_url):
        wait_until(lambda: stored.count(cluster, "state = 'done'") == 12)
        assert cause in wait_until(lambda: cobeam.rows("status", "own")[0]["unserved"])
    assert stored.count(cluster, "run = 'own' AND state = 'waiting' AND errors = 0") == 12
    monkeypatch.delenv("COBEAM_BROKER")
    assert cause in cobeam("resume", "own", expect=1).stderr
    plug_in(greedy.solve)
    assert cobeam.rows("resume", "own")[0]["done"] == 12


def test_retry_drops_the_reply_that_caused_a_failure_and_keeps_the_others(
    cobeam, server, problems, plug_in
):
    async def solve(task, settings):
        await greedy.solve(replace(task, trail=[]), settings)
        (reply,) = await task.models[0].generate(task.prompt_text, [Sampling(5)])
        if reply.text != "Step ":
            raise ValueError("a bad reply")
        return await greedy.solve(task, settings)

    plug_in(solve)
    server.garble = lambda body: body["max_tokens"] == 5
    run = ["run", problems, "--method=own", server.models[0], "--limit=1", "--name=r"]
    assert "a bad reply" in cobeam(*run, expect=1).stderr
    server.garble, server.requests = lambda _: False, []
    assert cobeam.rows("retry", "r")[0]["done"] == 1
    assert [body["max_tokens"] for body in server.completions()] == [5]


def test_a_long_trace_costs_a_server_tokens_in_proportion(cobeam, server, problems):
    server.context, server.padding = 70_000, 63_000
    run = ["run", problems, "--method=greedy", server.models[0], "--limit=1"]
    (summary,) = cobeam.rows(*run, "--set=max_tokens=64000")
    assert summary["generated_tokens"] > 63_000
    assert summary["computed_tokens"] < 5 * summary["generated_tokens"]


def test_the_time_that_a_server_is_down_is_not_the_problems(cobeam, server, problems):
    back = threading.Event()

    def stay_away(_, body):
        if is_completion(body) and not back.is_set():
            threading.Timer(3, back.set).start()
            return 503
        return None

    server.padding, server.before_reply = 300, stay_away
    run = ["run", problems, "--method=greedy", server.models[0], "--limit=1"]
    assert cobeam.rows(*run, "--set=problem_seconds=2.5")[0]["limited"] == 0


def test_a_cache_that_is_too_small_for_every_problem_fails_none(cobeam, problems, tiny_models):
    run = ["run", problems, "--method=greedy", f"--model={tiny_models[0]}", "--cache-gb=0.00001"]
    assert "raise --cache-gb" in cobeam(*run, expect=1).stderr
    assert states(cobeam) == {"waiting": (12, 0)}
