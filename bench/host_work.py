"""Time the host's side of a GPU's pass, without a GPU.

    python -m bench.host_work

The model is left out. The time runs from the arrival of one pass's results to the launch of the
next, which is how long a card waits unless it has a second pass to work on.
"""

import asyncio
import time
from contextlib import closing
from dataclasses import replace
from random import Random
from statistics import median
from unittest.mock import patch

import torch

from bench.random_models import SHAPES, build, tokenizer_for
from cobeam.reasoning.models import Sampling
from cobeam.reasoning.steps import solution_stops
from cobeam.worker.backend import SampleCallbacks
from cobeam.worker.engine import sampling
from cobeam.worker.engine.engine import Engine
from cobeam.worker.engine.forward import AttentionBackend, Forward
from cobeam.worker.engine.loaded_model import LoadedModel

PREAMBLE, TOKENS, ROWS = 400, 100, 512
STOPS = solution_stops("Question:")
# Problems, samples of each, and tokens after the preamble.
WORK = [(1, 1, 70), (16, 8, 70), (16, 16, 70), (32, 16, 70), (64, 1, 4096)]


async def write(engine, name, problems, samples, length):
    def on(problem, tokens):
        prompt = [*range(PREAMBLE), *Random(problem).choices(range(1000), k=length)]
        seeds = range(problem * samples, (problem + 1) * samples)
        samplings = [Sampling(tokens, 1.0, 0.9, seed, STOPS) for seed in seeds]
        callbacks = SampleCallbacks(lambda *_: None, lambda: False)
        return engine.backend(name, "").generate(prompt, samplings, callbacks)

    for tokens in (1, TOKENS):  # The first turn reads the prompts.
        await asyncio.gather(*(on(problem, tokens) for problem in range(problems)))


def waits(loaded, problems, samples, length):
    """List the waits before those passes in which every sample has a row of its own."""
    logits, found, arrived = torch.zeros(ROWS, loaded.model.config.vocab_size), [], [0.0]
    logits[:, -32:] = 30 + torch.rand(32)  # No stop string has these tokens.

    def launch(_forward, arrays, *_):
        inputs, _, part_counts, _ = arrays
        if (part_counts > 0).sum() == problems * samples and inputs[1, 0] > PREAMBLE + length:
            found.append(time.perf_counter() - arrived[0])
        return logits

    def fetch(tensor):
        arrived[0] = time.perf_counter()
        return tensor.numpy

    with (
        patch.object(Forward, "_by_graph_or_kernel", launch),
        patch.object(sampling, "fetch", fetch),
        patch("cobeam.worker.engine.loaded_model.step_tokens", lambda _: ROWS),
        closing(Engine([loaded], 2**30)) as engine,
    ):
        asyncio.run(write(engine, loaded.name, problems, samples, length))
    return found


def main():
    name = next(iter(SHAPES))
    model = build(name, torch.device("cpu"), torch.float32, tiny=True)
    with patch("cobeam.worker.engine.loaded_model.pack_linear_layers"):  # So nothing is drafted.
        loaded = LoadedModel(name, model, tokenizer_for(model), 8192)
    loaded.engine_path = replace(loaded.engine_path, attention=AttentionBackend.KERNEL)
    for problems, samples, length in WORK:
        wait = median(waits(loaded, problems, samples, length))
        print(
            f"{problems} x {samples} samples after {PREAMBLE + length} tokens: {wait * 1e3:.2f} ms"
        )


if __name__ == "__main__":
    main()
