"""Runs the `cobeam` command as a user would, and measures it."""

import json
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir, contextmanager, suppress
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path

from bench import breakdown

COBEAM = Path(sys.executable).with_name("cobeam")
MODELS = ("HuggingFaceTB/SmolLM2-360M-Instruct", "ibm-granite/granite-4.0-350m")


@dataclass(frozen=True)
class Usage:
    seconds: float
    peak_bytes: int

    def __str__(self):
        return f"{self.seconds:.1f} s, {self.peak_bytes / 1e6:,.0f} MB"


def measure(*arguments, program=(COBEAM,)):
    """With start-up. The peak is read from /proc, as a child's rusage includes its parent's."""
    started, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile("w+") as log:
        command = [*program, *map(str, arguments)]
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=log)
        while process.poll() is None:
            if found := re.search(
                r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text()
            ):
                peak = int(found[1]) * 1024
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.1)
        if process.returncode:
            log.seek(0)
            sys.exit(log.read())
    return Usage(time.perf_counter() - started, peak)


def rows(*arguments):
    return json.loads(subprocess.check_output([COBEAM, *map(str, arguments), "--format=json"]))


def apart(function, *arguments):
    """In a process of its own, so that its memory and threads are gone for the next timing."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


@contextmanager
def scratch_folder():
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        yield


def measure_with_breakdown(*arguments):
    usage = measure(*arguments, program=(sys.executable, breakdown.__file__))
    return usage, breakdown.describe(json.loads(Path("breakdown.json").read_text()), usage.seconds)
