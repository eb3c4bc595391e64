"""What the queue and storage cost: enqueueing, a problem of next to no work, and finding traces."""

import json
import subprocess
import time
from contextlib import closing
from pathlib import Path

from bench.commands import MODELS, measure, scratch_folder
from bench.reading import problems
from cobeam.reasoning.models import Origin, Sampling
from cobeam.reasoning.trail import Trace
from cobeam.storage import tables
from cobeam.storage.database import DEFAULT_URL, Database
from cobeam.storage.problems import insert_in_batches
from cobeam.storage.traces import find_samples, trace_rows
from cobeam.worker.solving.reuse import TraceReuse
from tests.support import servers, stored

ENQUEUED, WORKED, STORED = 100_000, 2000, 1_000_000


def enqueue(label, *where):
    for count in (ENQUEUED // 10, ENQUEUED):
        problems(count).to_csv("p.csv", index=False)
        run = ["p.csv", "--method=greedy", f"--model={MODELS[0]}", f"--name={count}"]
        print(f"{label}, submitting {count:,}: {measure('submit', *run, *where)}")
        measure("cancel", count, *where)


def work(label, *where):
    """A vote over one stored trace needs no model. The whole command is timed."""
    lines = ({"question": f"{n}?", "answer": n, "traces": [f"It is {n}."]} for n in range(WORKED))
    Path("t.jsonl").write_text("\n".join(map(json.dumps, lines)))
    measure("traces", "import", "t.jsonl", "--name=stored", *where)
    usage = measure("run", "--traces-from=stored", "--method=self-consistency", *where)
    print(f"{label}, {WORKED:,} problems: {1000 * usage.seconds / WORKED:.1f} ms each")


def look_up(label, url):
    """Time a problem's search for its 16 traces, among a million others."""

    def keys(problem):
        return TraceReuse("weights").keys(
            problem, [Sampling(9, 1, seed=n, trace=n) for n in range(16)]
        )

    with closing(Database(url)) as database:
        origin = Origin("key", 1, False, "It is 4.", "eos", 0, 0)
        (row,) = trace_rows([Trace(0, "m", origin.text, 4, True, "4", origin=origin)]).values()
        for job_id in stored.create_run(database, "traces", STORED // 4000):
            own = (key for problem in range(250) for key in keys((job_id, problem)))
            rows = (
                row | {"job_id": job_id, "trace_index": n, "sample_key": k}
                for n, k in enumerate(own)
            )
            with database.write() as connection:
                insert_in_batches(connection, tables.Trace, rows)
        with database.write() as connection:  # As autovacuum would have, while they came in.
            if connection.dialect.name == "postgresql":
                connection.exec_driver_sql("ANALYZE traces")
        for due, writer in ((0, None), (16, job_id)):
            started = time.perf_counter()
            for problem in range(250):
                with database.read() as connection:
                    assert len(find_samples(connection, keys((writer, problem)), 0)) == due
            each = 1000 * (time.perf_counter() - started) / 250
            print(f"{label}, looking for 16 of {STORED:,} traces and finding {due}: {each:.2f} ms")


def main():
    enqueue("embedded")
    work("embedded")
    look_up("embedded", DEFAULT_URL)
    with servers.postgresql_server(durable=True) as postgresql, servers.redis_server() as redis:
        where = [f"--db={postgresql.url}/postgres", f"--broker={redis.url}"]
        enqueue("cluster", *where)
        with servers.process("worker", *where, stderr=subprocess.DEVNULL):
            work("cluster", *where)
        look_up("cluster", f"{postgresql.url}/postgres")


if __name__ == "__main__":
    with scratch_folder():
        main()
