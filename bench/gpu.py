"""Time the engine on a GPU beside plain transformers, and check that they agree.

    pip install --no-deps .
    python -m bench.gpu

It needs torch, transformers and an 80 GB card, and downloads nothing. `--tiny` also runs on a CPU.
It exits with 1 if a model leaves its fastest route, or its log-probabilities are out of bounds.
"""

import argparse
import asyncio
import gc
import sys
import time
from contextlib import closing
from random import Random
from typing import NamedTuple

import torch

from bench.limits import matmul_rate, memory_rate, seconds_of
from bench.random_models import SHAPES, build, tokenizer_for
from cobeam.reasoning.models import Sampling
from cobeam.worker.backend import Oversight
from cobeam.worker.engine.devices import resolve_device
from cobeam.worker.engine.engine import Engine
from cobeam.worker.engine.forward import routes_for
from cobeam.worker.engine.network import Network
from cobeam.worker.engine.parity import ROUNDING, deviation, plain_log_probs

BEAM, QUOTA, TRACES = 4, 2, 15  # Four models fill the paper's 32 candidates.
TEMPERATURE, TOP_P = 0.6, 0.9


class Sizes(NamedTuple):
    preamble: int = 400
    question: int = 70
    step: int = 24
    rounds: int = 5
    problems: int = 16
    trace: int = 4096


TINY = Sizes(preamble=20, question=5, step=4, rounds=2, problems=2, trace=40)


class Plain:
    """One batched `generate` for a whole beam, and one forward pass for each candidate."""

    def __init__(self, model):
        self.model, self.vocabulary = model, model.config.vocab_size

    async def generate(self, paths, samples, length):
        inputs = torch.tensor(paths, device=self.model.device)
        return self.model.generate(
            inputs,
            attention_mask=torch.ones_like(inputs),
            do_sample=True,
            temperature=TEMPERATURE,
            top_p=TOP_P,
            top_k=0,
            max_new_tokens=length,
            num_return_sequences=samples,
        ).tolist()

    async def score(self, paths, length):
        return [plain_log_probs(self.model, path, length).sum().item() for path in paths]

    def retain(self, paths):
        """There is no cache between calls."""


class OnEngine:
    """One problem's use of one model."""

    def __init__(self, engine, name, seed):
        self.backend, self._seeds = engine.backend(name, ""), Random(f"{name} {seed}")
        self.vocabulary = engine.networks[name].model.config.vocab_size

    async def generate(self, paths, samples, length):
        grown = await asyncio.gather(*(self._continue(path, samples, length) for path in paths))
        return [path for some in grown for path in some]

    async def score(self, paths, length):
        return await self.backend.score([(path, len(path) - length) for path in paths])

    async def log_probs(self, path, length):
        ends = range(len(path) - length + 1, len(path) + 1)
        return torch.tensor(await self.score([path[:end] for end in ends], 1))

    def retain(self, paths):
        self.backend.retain([""], paths)

    async def _continue(self, path, count, length):
        seeds, samples = [self._seeds.getrandbits(60) for _ in range(count)], {}
        samplings = [Sampling(length, TEMPERATURE, TOP_P, seed) for seed in seeds]
        await self.backend.generate(path, samplings, Oversight(samples.__setitem__, lambda: False))
        return [[*path, *samples[place].token_ids] for place in range(count)]


def prompt_for(problem, sizes):
    preamble = Random("preamble").choices(range(1000), k=sizes.preamble)
    return preamble + Random(problem).choices(range(1000), k=sizes.question)


def spelt_for(member, paths):
    return [[token % member.vocabulary for token in path] for path in paths]


async def search(members, prompt, sizes):
    """Rounds in the shape of CBS, with even quotas. Returns the last round's candidates."""
    beam = [prompt] * BEAM
    for _ in range(sizes.rounds):
        for member in members:
            member.retain(spelt_for(member, beam))
        proposals = await asyncio.gather(
            *(member.generate(spelt_for(member, beam), QUOTA, sizes.step) for member in members)
        )
        parents = [path for path in beam for _ in range(QUOTA)]
        steps = (pair for some in proposals for pair in zip(parents, some, strict=True))
        paths = list(dict.fromkeys((*parent, *path[-sizes.step :]) for parent, path in steps))
        scores = await asyncio.gather(
            *(member.score(spelt_for(member, paths), sizes.step) for member in members)
        )
        ranked = sorted(zip(map(sum, zip(*scores, strict=True)), paths, strict=True), reverse=True)
        beam = [path for _, path in ranked[:BEAM]]
    return paths


def timed(device, *work):
    async def together():
        results.extend(await asyncio.gather(*work))

    results = []
    return seconds_of(lambda: asyncio.run(together()), device), results


def agrees(network, member, paths, length):
    """What the engine noted while it worked, against uncached forward passes."""
    found = torch.cat([asyncio.run(member.log_probs(path, length)) for path in paths])
    model = network.model
    ours = model.config._attn_implementation
    model.set_attn_implementation("eager")
    expected = torch.cat([plain_log_probs(model, path, length) for path in paths])
    model.set_attn_implementation(ours)
    gap, bound, fitness = deviation(found, expected), ROUNDING[model.dtype], network.fitness
    route = fitness.obstacle or fitness.route
    print(f"  {network.name}: {route}; deviation {gap:.2g}, at most {bound}")
    return gap <= bound and route is routes_for(model)[0]


def engine_of(models, cache_bytes):
    networks = [Network(name, model, tokenizer_for(model), 8192) for name, model in models.items()]
    return closing(Engine(networks, cache_bytes))


def time_rounds(models, sizes, device, matmuls, cache_bytes):
    plain = [Plain(model) for model in models.values()]
    timed(device, search(plain, prompt_for(0, sizes), sizes._replace(rounds=1)))  # Warms up.
    theirs = timed(device, search(plain, prompt_for(0, sizes), sizes))[0] / sizes.rounds
    print(f"A round of CBS: plain transformers {theirs:.3f} s")

    with engine_of(models, cache_bytes) as engine:
        for problems in (range(1), range(1, 2), range(2, 2 + sizes.problems)):
            teams = {n: [OnEngine(engine, name, n) for name in models] for n in problems}
            work = (search(team, prompt_for(n, sizes), sizes) for n, team in teams.items())
            seconds, candidates = timed(device, *work)
            operations = sum(
                2 * model.num_parameters(exclude_embeddings=True) * m.backend.spent.computed_tokens
                for team in teams.values()
                for model, m in zip(models.values(), team, strict=True)
            )
            ours = seconds / len(problems) / sizes.rounds
            if problems.start:  # The first only warms up.
                share = f"{operations / seconds / matmuls:.0%} of the matmul rate"
                print(f"  {len(problems)} at once: {ours:.3f} s, {theirs / ours:.1f}x, {share}")
        checked = zip(engine.networks.values(), teams[problems[-1]], strict=True)
        return [agrees(n, m, spelt_for(m, candidates[-1]), sizes.step) for n, m in checked]


def time_traces(name, model, sizes, device, memory, cache_bytes):
    prompts = [prompt_for(0, sizes)]
    theirs, _ = timed(device, Plain(model).generate(prompts, TRACES, sizes.trace))
    with engine_of({name: model}, cache_bytes) as engine:
        member, network = OnEngine(engine, name, 0), engine.networks[name]
        ours, (traces,) = timed(device, member.generate(prompts, TRACES, sizes.trace))
        weights = model.num_parameters(exclude_embeddings=True) * model.dtype.itemsize
        cache = network.fitness.bytes_per_token * (len(prompts[0]) + TRACES * sizes.trace / 2)
        least = sizes.trace * (weights + cache) / memory
        print(f"{TRACES} traces of {sizes.trace} tokens: plain transformers {theirs:.1f} s")
        print(f"  cobeam: {ours:.1f} s, {theirs / ours:.1f}x, {least / ours:.0%} of the read rate")
        return agrees(network, member, traces[:2], min(64, sizes.trace))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device")
    parser.add_argument("--tiny", action="store_true", help="tiny models and little work")
    args = parser.parse_args()
    device, started = resolve_device(args.device), time.perf_counter()
    if not (device.type == "cuda" or args.tiny):
        parser.error("there is no GPU here; add --tiny to try the code on a CPU")
    sizes, cache_bytes = (TINY, 2**26) if args.tiny else (Sizes(), None)
    dtype = torch.bfloat16 if device.type == "cuda" else torch.float32

    matmuls, memory = matmul_rate(device, dtype), memory_rate(device)
    card = torch.cuda.get_device_name(device) if device.type == "cuda" else "CPU"
    print(f"{card}: {matmuls / 1e12:.3g} TFLOP/s, reads {memory / 1e9:.0f} GB/s")
    torch.manual_seed(0)
    models = {name: build(name, device, dtype, args.tiny) for name in SHAPES}
    checks = time_rounds(models, sizes, device, matmuls, cache_bytes)

    del models
    gc.collect()
    name = next(iter(SHAPES))
    model = build(name, device, dtype, args.tiny)
    checks.append(time_traces(name, model, sizes, device, memory, cache_bytes))
    if device.type == "cuda":
        print(f"Peak memory: {torch.cuda.max_memory_reserved(device) / 1e9:.1f} GB")
    print(f"In all: {time.perf_counter() - started:.0f} s")
    sys.exit(not all(checks))


if __name__ == "__main__":
    main()
