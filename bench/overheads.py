"""What it costs a vote to be watched in `cobeam view`, and to be scored by a verifier.

    python -m bench.overheads GSM8K.jsonl

The arms take turns to write the same traces. The browser runs on the same machine.
"""

import os
import subprocess
import sys
import time
from contextlib import contextmanager, nullcontext
from pathlib import Path
from statistics import fmean, stdev

import numpy as np
import psutil

from bench.commands import MODELS, scratch_folder
from cobeam.api import Client
from cobeam.reasoning.verifier import Probe, SavedVerifier
from cobeam.scheduler.models.checkpoints import open_checkpoint
from tests.support import servers
from tests.support.browser import chromium

MODEL, PROBLEMS, TURNS = MODELS[1], 32, 5
PLAIN = {"method": "self-consistency", "settings": {"confidence_top_k": 0}}
VERIFIED = {"method": "best-of-n", "settings": {"reward_model": "verifier"}}


def save_verifier():
    """Its weights make no difference to its time."""
    checkpoint = open_checkpoint(MODEL)
    probe = Probe(np.ones(2 * checkpoint.config.hidden_size, np.float32), 0)
    Path("verifier").mkdir()
    SavedVerifier(probe, MODEL, checkpoint.revision, frozenset()).save(Path("verifier"))


@contextmanager
def watching(run):
    with (
        servers.process(
            "view", run, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        ) as server,
        chromium() as browser,
    ):
        (page := browser.new_page()).goto(f"{server.stdout.readline().strip()}#run={run}&problem=0")
        page.wait_for_selector("#list .problem")
        before, started = cpu_of_children(), time.perf_counter()
        yield
        share = (cpu_of_children() - before) / (time.perf_counter() - started) / os.cpu_count()
        print(f"the server and the browser took {share:.1%} of the processor")


def cpu_of_children():
    return sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children(recursive=True))


def main(problems):
    save_verifier()
    arms = {"plain": PLAIN, "watched": PLAIN, "with a verifier": VERIFIED}
    seconds = {name: [] for name in arms}
    with Client() as client:

        def submit(arm, limit):
            settings = arm["settings"] | {"reuse": False, "traces": 8, "max_tokens": 128}
            spec = {"method": arm["method"], "settings": settings, "dtype": "float32"}
            return client.submit(problems, models=MODEL, limit=limit, **spec)

        client.wait(submit(PLAIN, 1))  # Loads the model.
        for _ in range(TURNS):
            for name, arm in arms.items():
                run = submit(arm, PROBLEMS)
                with watching(run) if name == "watched" else nullcontext():
                    started = time.perf_counter()
                    client.wait(run)
                    seconds[name].append(time.perf_counter() - started)
    for name, own in seconds.items():
        more = [each / plain - 1 for each, plain in zip(own, seconds["plain"], strict=True)]
        error = stdev(more) / TURNS**0.5
        print(f"{name}: {fmean(own):.1f} s; {fmean(more):+.1%}, standard error {error:.1%}")


if __name__ == "__main__":
    file = Path(sys.argv[1]).resolve()
    with scratch_folder():
        main(file)
