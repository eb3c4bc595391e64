"""Runs the `cobeam` command as a user would, and measures it."""

import json
import re
import subprocess
import sys
import tempfile
import time
from contextlib import chdir, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

COBEAM = Path(sys.executable).with_name("cobeam")
MODELS = ("HuggingFaceTB/SmolLM2-360M-Instruct", "ibm-granite/granite-4.0-350m")


@dataclass(frozen=True)
class Usage:
    seconds: float
    peak_bytes: int

    def __str__(self):
        return f"{self.seconds:.1f} s, {self.peak_bytes / 1e6:,.0f} MB"


def measure(*arguments):
    """With start-up. The peak is read from /proc, as a child's rusage includes its parent's."""
    started, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile("w+") as log:
        command = [COBEAM, *map(str, arguments)]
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


@contextmanager
def scratch_folder():
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        yield
