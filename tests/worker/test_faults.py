"""Whatever goes wrong, each problem is done once, and as it would have been."""

import asyncio
import resource
import signal
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path

import pytest

from cobeam.storage.database import Database
from cobeam.worker.service import job_runner
from cobeam.worker.solving.solver import Solver
from tests.support import faults, servers
from tests.support.servers import process, wait_until
from tests.support.stored import count

JOBS = 150


@pytest.fixture
def database():
    with closing(Database("sqlite:///cobeam.db")) as opened:
        yield opened


def test_a_cluster_loses_and_doubles_nothing(server):
    arguments, expected = faults.write_inputs(server.models, JOBS, "vote")
    server.delay = 0.1
    with servers.postgresql_server() as postgresql, servers.redis_server() as broker:
        database = faults.disturb_cluster(arguments, JOBS, server, postgresql, broker, rounds=1)
        assert count(database, "state = 'done' AND errors = 0") == JOBS
        assert count(database, "lost_leases > 0")
        assert faults.trails(database, "night") == expected
        assert count(database, view="journal") == 0
    assert "run night, problem 7, attempt " in Path("workers.log").read_text()


def test_an_embedded_run_loses_and_doubles_nothing(server):
    arguments, expected = faults.write_inputs(server.models, 60)
    server.delay = 0.15
    with closing(faults.disturb_embedded(arguments, 60, kills=3)) as database:
        assert faults.trails(database, "night") == expected
        assert count(database, "lost_leases > 0")
        assert count(database, "replayed_calls > 0", "v_results")


def test_after_a_kill_finished_chunks_of_a_long_trace_are_not_written_again(
    cobeam, server, problems, database
):
    server.padding, release = 900, threading.Event()
    command = [
        "run",
        problems,
        "--method=greedy",
        server.models[0],
        "--limit=1",
        "--set=max_tokens=2000",
    ]
    server.before_reply = lambda *_: len(server.completions()) == 3 and release.wait() and None
    with process(*command, "--name=long"):
        wait_until(lambda: len(server.completions()) == 3)
        wait_until(lambda: count(database, "entries LIKE '%,256,%'", "journal"))
    release.set()
    server.before_reply, server.requests = lambda *_: None, []
    assert cobeam.rows("resume", "long")[0]["replayed_calls"] == 1
    assert len(server.completions()) == 2
    cobeam(*command, "--name=calm")
    first, second = cobeam.sql("SELECT output, generated_tokens, distinct_tokens FROM v_results")
    assert first == second


def test_a_job_that_is_given_up_while_its_journal_is_saved_keeps_its_last_call(
    cobeam, server, problems, monkeypatch
):
    saving, given_up, replayed = threading.Event(), threading.Event(), []
    append, solve = job_runner.append_entries, Solver.solve

    def append_slowly(*arguments, **more):
        saving.set()
        given_up.wait(10)
        append(*arguments, **more)

    async def solve_at_the_second_attempt(solver, run, problem, recording, resources):
        journal = resources.journal
        await journal.remember("first", lambda: asyncio.sleep(0))
        await journal.remember("last", lambda: asyncio.to_thread(saving.wait))
        replayed.append(journal.recalled_calls)
        if not given_up.is_set():
            given_up.set()
            raise asyncio.CancelledError
        return await solve(solver, run, problem, recording, resources)

    monkeypatch.setattr(job_runner, "append_entries", append_slowly)
    monkeypatch.setattr(Solver, "solve", solve_at_the_second_attempt)
    cobeam("run", problems, "--method=greedy", server.models[0], "--limit=1")
    assert replayed == [0, 2]


def test_a_job_that_keeps_killing_its_worker_is_set_aside_alone(cobeam, server, problems, database):
    cobeam("submit", problems, "--method=greedy", server.models[0], "--name=poison")
    poison = [*map(ord, "What is 3 + 9?")]

    def strike(_, body):
        if body and body.get("max_tokens") and poison[-8:] == body["prompt"][-17:-9]:
            worker.kill()

    server.before_reply, deaths = strike, 0
    while count(database, "state IN ('waiting', 'running')"):
        with process("resume", "poison") as worker:
            deaths += worker.wait(100) == -signal.SIGKILL
    assert deaths == 5
    (failed,) = cobeam.sql("SELECT problem_id, error FROM v_jobs WHERE state <> 'done'")
    assert failed["problem_id"] == "3"
    assert "died or hung 3 times" in failed["error"]


def test_a_full_disk_is_reported_and_loses_nothing(cobeam, server, problems, database):
    cobeam("submit", problems, "--method=self-consistency", server.models[0], "--name=full")
    log, unlimited = [], resource.RLIM_INFINITY
    server.delay = 0.05
    with process("resume", "full", "--in-flight=1", stderr=subprocess.PIPE, text=True) as run:
        wait_until(lambda: count(database, "state = 'done'"))
        resource.prlimit(run.pid, resource.RLIMIT_FSIZE, (1, unlimited))  # No file may grow.
        while "waiting for the database" not in "".join(log):
            log.append(run.stderr.readline())
            assert log[-1]
        resource.prlimit(run.pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
        assert run.wait(100) == 0
    assert "disk" in log[-1]
    assert count(database, "state = 'done' AND attempt = 1") == 12


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("time.sleep(1000)", "one forward pass has taken more than 1 s"),
        ("raise RuntimeError('CUDA error: an illegal memory access')", "illegal memory access"),
    ],
)
def test_a_broken_engine_ends_the_process(small_cbs, database, fault, message):
    script = f"""if True:
        import time
        from cobeam.cli import main
        from cobeam.worker.engine.tree_runner import TreeRunner
        finish = TreeRunner._finish
        def broken(runner, *arguments, **named):
            if runner.tree.capacity > 512:  # Not during the check at load.
                {fault}
            return finish(runner, *arguments, **named)
        TreeRunner._finish = broken
        main()"""
    command = [sys.executable, "-c", script, "run", *small_cbs, "--stall-seconds=1"]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert ended.returncode == 1
    assert message in ended.stderr
    assert count(database, "errors > 0") == 0
