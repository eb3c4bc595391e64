"""Time cobeam on a GPU, and check its results. It needs an 80 GB card, and downloads nothing.

    python -m bench.gpu [PART ...] [--folder /dev/shm/models]

rounds    rounds in the shape of CBS on the engine, beside plain transformers
traces    long traces on the engine, beside `generate`
start-up  `cobeam run` up to its first answer, beside reading the weights
cbs       `cobeam run --method cbs` on four models
vote      `cobeam run --method self-consistency` on one

Each part has a process of its own and 4 minutes. The first two need only torch and transformers.
The others first save 70 GB of models. The exit code is 1 if a part runs out of time, a model
leaves its fastest attention, or its log-probabilities are out of bounds.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

ENGINE_PARTS, COMMAND_PARTS = ("rounds", "traces"), ("start-up", "cbs", "vote")
MOST_SECONDS = 240


def run_here(part, args):
    import torch

    from bench.gpu import commands, engine
    from cobeam.worker.engine.devices import resolve_device

    device = resolve_device(args.device)
    if not (device.type == "cuda" or args.tiny):
        sys.exit("there is no GPU here; add --tiny to try the code on a CPU")
    dtype = torch.bfloat16 if device.type == "cuda" else torch.float32
    torch.manual_seed(0)
    if part in ENGINE_PARTS:
        return engine.PARTS[part](device, dtype, args.tiny)
    return commands.PARTS[part](commands.Setup(args.folder.resolve(), device, dtype, args.tiny))


def run_apart(part, options):
    print(f"== {part}")
    started = time.perf_counter()
    command = [sys.executable, "-u", "-m", "bench.gpu", f"--here={part}", *options]
    with subprocess.Popen(command) as process:
        try:
            process.wait(MOST_SECONDS)
        except subprocess.TimeoutExpired:
            end_with_children(process.pid)
    passed = process.returncode == 0
    print(f"{part} {'took' if passed else 'FAILED after'} {time.perf_counter() - started:.0f} s")
    return passed


def end_with_children(pid):
    import psutil

    parent = psutil.Process(pid)
    for process in (*parent.children(recursive=True), parent):
        with suppress(psutil.NoSuchProcess):
            process.kill()


def main():
    layout = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=layout)
    parser.add_argument("parts", nargs="*", metavar="PART", help="default: all")
    parser.add_argument("--folder", type=Path, help="keeps the saved models for the next time")
    parser.add_argument("--device")
    parser.add_argument("--tiny", action="store_true", help="tiny models; this also runs on a CPU")
    parser.add_argument("--here", help=argparse.SUPPRESS)
    args, known = parser.parse_args(), [*ENGINE_PARTS, *COMMAND_PARTS]
    if args.here:
        sys.exit(not run_here(args.here, args))
    if not set(parts := args.parts or known) <= set(known):
        parser.error(f"the parts are {', '.join(known)}")
    if set(parts) & set(COMMAND_PARTS):
        parts.insert(0, "save")

    sys.stdout.reconfigure(line_buffering=True)
    with tempfile.TemporaryDirectory() as temporary:
        options = [f"--folder={args.folder or temporary}", *["--tiny"] * args.tiny]
        options += [f"--device={args.device}"] * bool(args.device)
        sys.exit(not all([run_apart(part, options) for part in parts]))  # noqa: C419 (runs all)


if __name__ == "__main__":
    main()
