"""Whole `cobeam run` commands on saved random models, offline and with default settings."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import torch
from safetensors.torch import load_file

from bench.commands import COBEAM, apart, rows, scratch_folder
from bench.limits import matmul_rate
from bench.random_models import SHAPES, build, question, tokenizer_for
from cobeam.worker.engine.forward import AttentionBackend


class Setup(NamedTuple):
    root: Path
    device: torch.device
    dtype: torch.dtype
    tiny: bool

    def folder(self, name):
        return self.root / (f"tiny-{name}" if self.tiny else name)


class Timing(NamedTuple):
    loading: float
    working: float
    passed: bool


def save(setup):
    for name in SHAPES:
        if not (folder := setup.folder(name)).exists():
            model, unfinished = build(name, *setup[1:]), f"{folder}.unfinished"
            model.save_pretrained(unfinished, max_shard_size="5GB")
            tokenizer_for(model).save_pretrained(unfinished)
            Path(unfinished).rename(folder)
            print(f"saved {folder}")
    return True


def run(setup, name, method, models, problems, **settings):
    """Run the command in the working folder, and pass its progress on."""
    lines = (json.dumps({"question": question(n), "answer": "#### 1"}) for n in range(problems))
    Path("test.jsonl").write_text("\n".join(lines))
    command = [COBEAM, "run", "gsm8k", "--from=test.jsonl", f"--name={name}", f"--method={method}"]
    command += [f"--model={setup.folder(model)}" for model in models]
    command += [f"--set={key}={value}" for key, value in (settings | {"reuse": "false"}).items()]
    command += [f"--device={setup.device}", f"--dtype={str(setup.dtype).removeprefix('torch.')}"]
    # The cache of digests is new, as on a node that has not seen these folders.
    environment = os.environ | {"HF_HUB_OFFLINE": "1", "XDG_CACHE_HOME": str(Path.cwd())}
    fastest = AttentionBackend["FUSED_GRAPHS" if setup.device.type == "cuda" else "NUMBA"]

    started = loaded = time.perf_counter()
    on_fastest_backend = 0
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=environment, text=True, **pipes) as process:
        for line in process.stderr:
            print(f"  {time.perf_counter() - started:5.1f} s  {line}", end="")
            if " is ready after " in line:
                loaded = time.perf_counter()
                on_fastest_backend += line.rstrip().endswith(fastest)
    if process.returncode:
        sys.exit(f"cobeam exited with {process.returncode}")
    return Timing(loaded - started, time.perf_counter() - loaded, on_fastest_backend == len(models))


def seconds_to_read(folders, device):
    """Time copying every tensor to the device, once that has been started."""
    torch.zeros(1, device=device)
    started = time.perf_counter()
    for path in (path for folder in folders for path in folder.glob("*.safetensors")):
        for tensor in load_file(path).values():
            tensor.to(device, copy=True)
    return time.perf_counter() - started


def time_start_up(setup):
    reading = apart(seconds_to_read, list(map(setup.folder, SHAPES)), setup.device)
    print(f"Reading the weights of four models: {reading:.1f} s")
    passed = []
    with scratch_folder():
        for name in ("first", "second"):
            timing = run(setup, name, "cbs", SHAPES, 1, max_steps=1, max_step_tokens=1)
            whole = timing.loading + timing.working
            print(f"The {name} command of one token: {whole:.1f} s, {whole - reading:.1f} s more")
            passed.append(timing.passed)
    return all(passed)


def time_cbs(setup):
    problems, steps, tokens = (2, 2, 4) if setup.tiny else (32, 5, 24)
    rate = apart(matmul_rate, setup.device, setup.dtype)
    with scratch_folder():
        timing = run(setup, "cbs", "cbs", SHAPES, problems, max_steps=steps, max_step_tokens=tokens)
        (result,), quotas = rows("results", "cbs"), rows("export", "cbs", "--table=quotas")
    rounds = len({(quota["problem_id"], quota["round"]) for quota in quotas})
    # The models share their spelling, so each has as many of the distinct tokens.
    shapes = [build(name, torch.device("meta"), setup.dtype, setup.tiny) for name in SHAPES]
    size = sum(each.num_parameters(exclude_embeddings=True) for each in shapes) / len(shapes)
    share = 2 * size * result["distinct_tokens"] / timing.working / rate
    print(
        f"CBS on {problems} problems: {timing.loading:.1f} s to load, then {rounds} rounds of "
        f"{timing.working / rounds:.3f} s, at {share:.0%} of the matmul rate"
    )
    return timing.passed


def time_vote(setup):
    problems, tokens = (2, 8) if setup.tiny else (64, 256)
    with scratch_folder():
        timing = run(setup, "vote", "self-consistency", [*SHAPES][:1], problems, max_tokens=tokens)
        (result,) = rows("results", "vote")
    print(
        f"A vote of 16 on {problems} problems: {timing.loading:.1f} s to load, then "
        f"{result['generated_tokens'] / timing.working:,.0f} tokens a second"
    )
    return timing.passed


PARTS = {"save": save, "start-up": time_start_up, "cbs": time_cbs, "vote": time_vote}
