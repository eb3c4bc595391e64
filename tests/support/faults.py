"""Runs real worker processes through a seeded series of faults, here and in bench/."""

import signal
import subprocess
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from random import Random

import psutil
import redis
from sqlalchemy import text

from cobeam.storage.database import Database
from tests.support import tiny
from tests.support.scripted_server import is_completion
from tests.support.servers import COMMAND, process, wait_until
from tests.support.stored import count

LEASE_SECONDS = 3
FREEZE_SECONDS = 11  # Past the lease, and the grader's deadline.
METHODS = {
    "cbs": ["--method=cbs", "--set=beam_width=1", "--set=candidates_per_round=2"],
    "vote": ["--method=self-consistency", "--set=traces=5"],
}

_TRAILS = [
    """SELECT problem_id, output, answer, verdict, generated_tokens, scored_tokens, distinct_tokens
       FROM v_results WHERE run = :run ORDER BY problem_id""",
    """SELECT problem_id, round, text, authors, kept, chosen, step_score, model, perplexity
       FROM v_candidates JOIN v_perplexities USING (candidate_id)
       WHERE run = :run ORDER BY problem_id, candidate_id, model""",
    """SELECT problem_id, round, model, quota, credit FROM v_quotas
       WHERE run = :run ORDER BY problem_id, round, model""",
    """SELECT problem_id, text, answer, answer_group, correct FROM v_traces
       WHERE run = :run ORDER BY problem_id, trace_index""",
]


def trails(database, run):
    with database.read() as connection:
        return [connection.execute(text(query), {"run": run}).all() for query in _TRAILS]


def write_inputs(models, jobs, method="cbs", more=()):
    """The arguments of the run, and what they give when nothing goes wrong.

    It takes algebra to tell which answers are equal, and which are right.
    """
    Path("p.txt").write_text("Question: {question}\nAnswer:")
    rows = (f"Simplify {n}.,x + {n + 2} - {n}\n" for n in range(jobs))
    Path("jobs.csv").write_text("question,answer\n" + "".join(rows))
    arguments = ["jobs.csv", *METHODS[method], *more, "--set=prompt=p.txt", "--name=night"]
    arguments += models[: None if method == "cbs" else 1]
    command = [COMMAND, "run", *arguments, "--db=sqlite:///calm.db"]
    subprocess.run(command, check=True, capture_output=True)
    with closing(Database("sqlite:///calm.db")) as calm:
        return arguments, trails(calm, "night")


def wait_for_share(database, share, jobs):
    wait_until(lambda: count(database, "state = 'done'") >= share * jobs, 120 + jobs)


def signal_family(parent, sent, *, itself=True):
    """Signal a worker and its grader, as a supervisor does, or the grader alone."""
    for member in [*psutil.Process(parent.pid).children(), *[parent] * itself]:
        with suppress(psutil.NoSuchProcess):
            member.send_signal(sent)


def disturb_cluster(arguments, jobs, server, postgresql, broker, rounds, seed=0):
    """The database, once every job has ended."""
    url, random = f"{postgresql.url}/postgres", Random(seed)
    where = [f"--db={url}", f"--broker={broker.url}"]
    subprocess.run([COMMAND, "submit", *arguments, *where], check=True, capture_output=True)
    database = Database(url)

    with ExitStack() as stack, Path("workers.log").open("a") as log:

        def start():
            options = (f"--lease-seconds={LEASE_SECONDS}", "--in-flight=4")
            return stack.enter_context(process("worker", *where, *options, stderr=log))

        def busy_worker():
            """Taken out of `workers`."""

            def find():
                holding = "state = 'running' AND worker LIKE '%:{}:%'"
                return [w for w in workers if count(database, holding.format(w.pid))]

            workers.remove(chosen := random.choice(wait_until(find)))
            return chosen

        def kill():
            busy_worker().kill()
            workers.append(start())

        def stop_gently():
            leaving = busy_worker()
            signal_family(leaving, signal.SIGTERM)
            workers.append(start())
            assert leaving.wait(60) == 0

        def freeze():
            frozen = busy_worker()
            signal_family(frozen, signal.SIGSTOP)
            time.sleep(FREEZE_SECONDS)
            signal_family(frozen, signal.SIGCONT)
            workers.append(frozen)

        def kill_graders():
            wait_until(lambda: any(psutil.Process(w.pid).children() for w in workers))
            for worker in workers:
                signal_family(worker, signal.SIGKILL, itself=False)

        def wait_for_refusals(cause):
            refusing = f"CAST(refusals AS TEXT) LIKE '%{cause}%' AND name LIKE '%:{{}}:%'"
            wait_until(
                lambda: all(count(database, refusing.format(w.pid), "workers") for w in workers)
            )

        def break_server():
            status = random.choice([404, 500])
            server.before_reply = lambda _, body: is_completion(body) and status
            wait_for_refusals(f"answered {status}")
            server.before_reply = lambda *_: None

        def swap_weights():
            server.before_reply = lambda *_: 503
            time.sleep(1)
            server.weights, server.before_reply = 1, lambda *_: None
            wait_for_refusals("other weights")
            server.weights = 0

        def wipe_redis():
            redis.Redis.from_url(broker.url).flushall()

        def restart(server):
            server.stop()
            time.sleep(1)
            server.start()

        workers = [start(), start()]
        kinds = [
            kill,
            stop_gently,
            kill_graders,
            break_server,
            swap_weights,
            wipe_redis,
            lambda: restart(broker),
            lambda: restart(postgresql),
        ]
        faults = [f for _ in range(rounds) for f in [*random.sample(kinds, len(kinds)), freeze]]
        for number, fault in enumerate(faults):
            wait_for_share(database, 0.7 * number / len(faults), jobs)
            fault()
        wait_until(lambda: not count(database, "state IN ('waiting', 'running')"), 120 + jobs)
        assert [worker.poll() for worker in workers] == [None, None]
    return database


def disturb_embedded(arguments, jobs, kills, seed=0):
    """The lease is long, so only the lock of a dead process can free its jobs in time."""
    database, random = Database("sqlite:///cobeam.db"), Random(seed)
    command = ["run", *arguments, "--lease-seconds=100000", "--in-flight=8"]
    for number in range(kills):
        with process(*command, stderr=subprocess.DEVNULL) as run:
            wait_for_share(database, 0.7 * (number + 1) / kills, jobs)
            time.sleep(random.random() / 10)
            signal_family(run, signal.SIGKILL, itself=False)
            time.sleep(random.random() / 10)
            run.send_signal(signal.SIGKILL if number % 3 != 1 else signal.SIGINT)
            assert run.wait(60) in (-signal.SIGKILL, 1)
    subprocess.run([COMMAND, "resume", "night"], check=True, capture_output=True)
    return database


def overwrite_weights(jobs):
    """Write other weights over a model's file during a run. Give its trails, and a calm run's."""
    models, more = (
        [f"--model={tiny.save('model', 'llama')}"],
        ["--set=max_tokens=24", "--in-flight=1"],
    )
    other = Path(tiny.save("other", "llama", initializer_range=0.1), "model.safetensors")
    arguments, expected = write_inputs(models, jobs, "vote", more)
    with (
        closing(Database("sqlite:///cobeam.db")) as database,
        process("run", *arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run,
    ):
        wait_until(lambda: count(database, "state = 'done'"))
        with Path("model/model.safetensors").open("r+b") as weights:
            weights.write(other.read_bytes())
        assert count(database, "state = 'waiting'")
        assert run.wait(120 + jobs) == 0
        return trails(database, "night"), expected
