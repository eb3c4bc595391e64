"""Workers that share Redis and PostgreSQL, as processes and in this one."""

import logging
import signal
import threading
from contextlib import ExitStack, contextmanager
from pathlib import Path

import redis
from celery.worker.state import reserved_requests

from cobeam.scheduler.broker import Broker
from cobeam.scheduler.reconciler import LeaseWatch, refill
from cobeam.scheduler.routing import choose_run
from cobeam.storage import jobs
from cobeam.storage.runs import WaitingRun, runs_with_waiting_jobs
from cobeam.worker.options import WorkerOptions
from cobeam.worker.service.worker import Worker
from tests.client.test_run import TRAIL, assert_same_trail
from tests.support import stored, tiny
from tests.support.servers import free_port, process, wait_until
from tests.support.stored import count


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
        ((run_id, queue, *_),) = runs_with_waiting_jobs(connection)
        jobs.claim(connection, *jobs.next_jobs(connection, run_id, 1), queue, "dead", 0)
    refill(cluster, Broker(redis_url), queue, 12)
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
        assert "other: no live worker can serve it: none holds other" in cobeam("status").stdout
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


def test_only_an_empty_queue_is_refilled_and_only_by_a_window(cluster, redis_url):
    stored.create_run(cluster, size=40)
    broker = Broker(redis_url)
    for _ in range(3):
        refill(cluster, broker, stored.ENSEMBLE.queue, 16)
    assert broker.length(stored.ENSEMBLE.queue) == 16


def test_a_small_run_is_not_starved_by_a_large_one(cobeam, cluster, problems, server, redis_url):
    Path("many.csv").write_text("question\n" + "Why?\n" * 300)
    server.delay = 0.02
    with serving(cluster, redis_url, in_flight=2):
        cobeam("submit", "many.csv", "--method=greedy", server.models[0], "--name=large")
        wait_until(lambda: count(cluster, "state = 'done'"))
        for name, model in zip(("same", "other"), server.models, strict=True):
            cobeam("run", problems, "--method=greedy", model, f"--name={name}", "--limit=4")
        assert cobeam.rows("cancel", "large")[0]["cancelled"] > 0


def test_a_worker_leaves_its_queue_only_for_urgency_or_for_a_smaller_run_that_nobody_serves():
    small, large, urgent = WaitingRun(1, "s", 0), WaitingRun(2, "l", 0), WaitingRun(3, "u", 1)
    assert choose_run([small, large], "l", served_by_others=[]) == small
    assert choose_run([small, large], "l", served_by_others=["s", "l"]) == large
    assert choose_run([small, large], "s", served_by_others=["s"]) == small
    assert choose_run([urgent, small], "s", served_by_others=["u"]) == urgent


def test_cancel_stops_running_jobs_and_resume_goes_on(cobeam, cluster, problems, server, redis_url):
    release = threading.Event()
    cobeam("submit", problems, "--method=greedy", server.models[0], "--name=night")
    assert "no live worker can serve it" in cobeam("status", "night").stdout
    server.before_reply = lambda _, body: (
        body and body.get("max_tokens") and release.wait() and None
    )
    with serving(cluster, redis_url, in_flight=8) as worker:
        wait_until(lambda: len(server.completions()) == 8)
        assert (
            cobeam.rows("status", "--workers")[0].items()
            >= {"worker": worker.name, "running": 8}.items()
        )
        assert cobeam.rows("cancel", "night")[0]["state"] == "cancelled"
        wait_until(lambda: not reserved_requests)
        release.set()
        assert count(cluster, view="v_results") == 0
        cobeam("resume", "night", "--detach")
        assert '"done": 12' in cobeam("status", "--watch", "--format=jsonl").stdout.splitlines()[-1]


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
