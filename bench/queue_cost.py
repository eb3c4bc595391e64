"""What the queue and storage cost: enqueueing, and a problem whose method does next to nothing."""

import json
import subprocess
from pathlib import Path

from bench.commands import MODELS, measure, scratch_folder
from bench.reading import problems
from tests.support import servers

ENQUEUED, WORKED = 100_000, 2000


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


def main():
    enqueue("embedded")
    work("embedded")
    with servers.postgresql_server(durable=True) as postgresql, servers.redis_server() as redis:
        where = [f"--db={postgresql.url}/postgres", f"--broker={redis.url}"]
        enqueue("cluster", *where)
        with servers.process("worker", *where, stderr=subprocess.DEVNULL):
            work("cluster", *where)


if __name__ == "__main__":
    with scratch_folder():
        main()
