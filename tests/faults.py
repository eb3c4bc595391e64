"""Runs real worker processes through a seeded series of faults, here and in bench/."""

import signal
import subprocess
import time
from contextlib import ExitStack, closing
from pathlib import Path
from random import Random

import redis
from sqlalchemy import text

from cobeam.storage.database import Database
from tests.servers import COMMAND, process, wait_until
from tests.stored import count

LEASE_SECONDS = 3
SEARCH = [
    "--method=cbs",
    "--set=beam_width=1",
    "--set=candidates_per_round=2",
    "--set=prompt=p.txt",
]

_TRAILS = [
    """SELECT problem_id, output, answer, verdict, generated_tokens, scored_tokens, distinct_tokens
       FROM v_results WHERE run = :run ORDER BY problem_id""",
    """SELECT problem_id, round, text, authors, kept, chosen, step_score, model, perplexity
       FROM v_candidates JOIN v_perplexities USING (candidate_id)
       WHERE run = :run ORDER BY problem_id, candidate_id, model""",
    """SELECT problem_id, round, model, quota, credit FROM v_quotas
       WHERE run = :run ORDER BY problem_id, round, model""",
]


def trails(database, run):
    with database.read() as connection:
        return [connection.execute(text(query), {"run": run}).all() for query in _TRAILS]


def write_inputs(server, jobs):
    """The arguments of the run, and what they give when nothing goes wrong."""
    Path("p.txt").write_text("Question: {question}\nAnswer:")
    Path("jobs.csv").write_text("question,answer\n" + "".join(f"Q{n}?,1\n" for n in range(jobs)))
    arguments = ["jobs.csv", *SEARCH, *server.models, "--name=night"]
    command = [COMMAND, "run", *arguments, "--db=sqlite:///calm.db"]
    subprocess.run(command, check=True, capture_output=True)
    with closing(Database("sqlite:///calm.db")) as calm:
        return arguments, trails(calm, "night")


def wait_for_share(database, share, jobs):
    wait_until(lambda: count(database, "state = 'done'") >= share * jobs, 120 + jobs)


def disturb_cluster(arguments, jobs, postgresql, broker, rounds, seed=0):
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
            leaving.terminate()
            workers.append(start())
            assert leaving.wait(60) == 0

        def freeze():
            frozen = busy_worker()
            frozen.send_signal(signal.SIGSTOP)
            time.sleep(2 * LEASE_SECONDS)
            frozen.send_signal(signal.SIGCONT)
            workers.append(frozen)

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
    # A shell's background job ignores Ctrl-C, and its children would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for number in range(kills):
        with process(*command, stderr=subprocess.DEVNULL) as run:
            wait_for_share(database, 0.7 * (number + 1) / kills, jobs)
            time.sleep(random.random() / 10)
            run.send_signal(signal.SIGKILL if number % 3 != 1 else signal.SIGINT)
            assert run.wait(60) in (-signal.SIGKILL, 1)
    subprocess.run([COMMAND, "resume", "night"], check=True, capture_output=True)
    return database
