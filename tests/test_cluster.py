"""Workers that share Redis and PostgreSQL, as processes and in this one."""

import logging
import signal
import subprocess
import sys
import threading
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import pytest
import redis
from sqlalchemy import text

from cobeam.scheduler.broker import Broker
from cobeam.scheduler.reconciler import WINDOW, LeaseWatch, refill
from cobeam.storage import jobs
from cobeam.storage.database import Database
from cobeam.storage.runs import runs_with_waiting_jobs
from cobeam.worker.options import WorkerOptions
from cobeam.worker.service import Worker
from tests import stored, tiny
from tests.servers import free_port, wait_until
from tests.test_run import TRAIL, assert_same_trail

COMMAND = Path(sys.executable).with_name("cobeam")


@pytest.fixture
def cluster(_own_folder, postgresql_url, redis_url, monkeypatch):
    monkeypatch.setenv("COBEAM_DB", postgresql_url)
    monkeypatch.setenv("COBEAM_BROKER", redis_url)
    with closing(Database(postgresql_url)) as database:
        yield database


@contextmanager
def process(*arguments):
    with subprocess.Popen([COMMAND, *arguments]) as started:
        try:
            yield started
        finally:
            started.kill()


@contextmanager
def serving(database, broker_url, **options):
    stop = threading.Event()
    worker = Worker(database, Broker(broker_url), WorkerOptions(**options))
    thread = threading.Thread(target=worker.serve, args=[lambda: not stop.is_set()])
    thread.start()
    try:
        yield worker
    finally:
        stop.set()
        thread.join()


def count(database, condition):
    with database.read() as connection:
        return connection.scalar(text(f"SELECT count(*) FROM v_jobs WHERE {condition}"))


def test_workers_give_the_trail_of_an_embedded_run(cobeam, cluster, small_cbs, monkeypatch):
    with ExitStack() as stack:
        workers = [stack.enter_context(process("worker", "--in-flight=2")) for _ in range(2)]
        assert cobeam.rows("run", *small_cbs, "--name=shared")[0]["done"] == 12
        for worker in workers:
            worker.send_signal(signal.SIGTERM)
        assert [worker.wait(60) for worker in workers] == [0, 0]
    assert count(cluster, "attempt = 1") == 12

    monkeypatch.delenv("COBEAM_BROKER")
    cobeam("run", *small_cbs, "--name=embedded")
    shared, embedded = (cobeam.sql(TRAIL.format(name)) for name in ("shared", "embedded"))
    assert_same_trail(shared, embedded)


def test_a_worker_recovers_lost_messages_and_lapsed_leases(cobeam, cluster, small_cbs, redis_url):
    assert cobeam.rows("submit", *small_cbs)[0]["waiting"] == 12
    with cluster.write() as connection:
        ((run_id, queue),) = runs_with_waiting_jobs(connection)
        jobs.claim(connection, jobs.waiting_ids(connection, run_id, 1)[0], queue, "dead", 0)
    assert Broker(redis_url).length(queue) == 12
    redis.Redis.from_url(redis_url).flushall()
    with serving(cluster, redis_url, lease_seconds=3):
        wait_until(lambda: count(cluster, "state = 'done'") == 12)
    assert count(cluster, "problem_id = '0' AND lost_leases > 0 AND errors = 0") == 1


def test_a_worker_moves_on_by_priority_and_leaves_what_it_does_not_hold(
    cobeam, cluster, problems, tiny_models, redis_url
):
    other = tiny.save("other", "gpt2")
    for name, model, priority in [("low", 0, 0), ("high", 1, 5), ("other", 2, 9)]:
        cobeam(
            *("submit", problems, "--method=greedy", "--set=max_tokens=4", f"--name={name}"),
            *(f"--model={[*tiny_models, other][model]}", f"--priority={priority}"),
        )
    with serving(cluster, redis_url, models=dict.fromkeys(tiny_models, "cpu")):
        wait_until(lambda: count(cluster, "state = 'done'") == 24)
    order = cobeam.sql("SELECT run FROM v_jobs WHERE state = 'done' ORDER BY started_at")
    assert [row["run"] for row in order] == ["high"] * 12 + ["low"] * 12
    assert count(cluster, "run = 'other' AND attempt = 0") == 12


def test_a_model_that_changed_since_submission_is_not_used(cobeam, cluster, problems, caplog):
    cobeam("submit", problems, "--method=greedy", "--model", tiny.save("model", "llama"))
    tiny.save("model", "llama", initializer_range=0.1)
    logging.getLogger().addHandler(caplog.handler)  # The command replaced the handlers.
    with serving(cluster, None):
        wait_until(lambda: "have changed since the run was submitted" in caplog.text)
    assert count(cluster, "attempt = 0") == 12


def test_an_interrupted_run_hands_its_jobs_back_and_goes_on_when_repeated(cobeam, small_cbs):
    command = ["run", *small_cbs, "--name=night", "--set=max_steps=8", "--in-flight=2"]
    with closing(Database("sqlite:///cobeam.db")) as database:
        with process(*command) as run:
            wait_until(lambda: count(database, "state = 'done'"))
            run.send_signal(signal.SIGTERM)
            assert run.wait(60) == 1
        assert count(database, "state = 'running'") == 0
        assert count(database, "state = 'waiting'") > 0
        assert cobeam.rows(*command)[0]["done"] == 12
        assert count(database, "errors + lost_leases = 0") == 12


def test_only_an_empty_queue_is_refilled_and_only_by_a_window(cluster, redis_url):
    stored.create_run(cluster, size=3 * WINDOW)
    broker = Broker(redis_url)
    for _ in range(3):
        refill(cluster, broker, stored.ENSEMBLE.queue)
    assert broker.length(stored.ENSEMBLE.queue) == WINDOW


def test_no_lease_expires_until_its_holder_has_had_time_to_renew_it(cluster):
    stored.claim(cluster, stored.create_run(cluster)[0], lease_seconds=-1)
    LeaseWatch(cluster, lease_seconds=3600).check()
    assert count(cluster, "state = 'running'") == 1
    LeaseWatch(cluster, lease_seconds=0).check()
    assert count(cluster, "state = 'running'") == 0


def test_an_unreachable_broker_enqueues_nothing(cobeam, small_cbs):
    url = f"redis://:hunter2@127.0.0.1:{free_port()}/0"
    (message,) = cobeam("submit", *small_cbs, "--broker", url, expect=1).stderr.splitlines()
    assert "cannot use the broker" in message
    assert "hunter2" not in message
    assert cobeam.rows("status") == []
