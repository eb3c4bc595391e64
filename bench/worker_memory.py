"""A worker's memory over 20,000 searches, on the real engine with two tiny random models."""

import subprocess
from contextlib import closing
from pathlib import Path

import psutil

from bench.commands import measure, scratch_folder
from bench.reading import problems
from cobeam.storage.database import Database
from tests.support import faults, servers, tiny

JOBS = 20_000
SIZES = ("beam_width=2", "candidates_per_round=4", "max_steps=2", "max_step_tokens=4")


def main():
    models = [tiny.save(Path("llama"), "llama", "pieces"), tiny.save(Path("qwen"), "qwen3")]
    problems(JOBS).to_csv("p.csv", index=False)
    run = [*(f"--model={model}" for model in models), *(f"--set={size}" for size in SIZES)]
    measure("submit", "p.csv", "--method=cbs", *run)
    with (
        closing(Database("sqlite:///cobeam.db")) as database,
        servers.process("worker", stderr=subprocess.DEVNULL) as worker,
    ):
        for share in (0.01, 0.1, 0.25, 0.5, 0.75, 0.99):
            faults.wait_for_share(database, share, JOBS)
            held = psutil.Process(worker.pid).memory_info()
            private = held.rss - held.shared  # The system may drop libraries' pages at any time.
            print(f"after {share * JOBS:,.0f} jobs: {private / 1e6:.0f} MB", flush=True)


if __name__ == "__main__":
    with scratch_folder():
        main()
