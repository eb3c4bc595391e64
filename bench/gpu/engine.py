"""The engine beside plain transformers, in token ids. It needs none of the service's libraries."""

import asyncio
from array import array
from contextlib import closing
from random import Random
from typing import NamedTuple

import torch
from transformers import AttentionInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward

from bench.limits import matmul_rate, memory_rate, seconds_of
from bench.random_models import SHAPES, build, tokenizer_for
from cobeam.reasoning.cost import count_nodes
from cobeam.reasoning.models import Sampling
from cobeam.worker.backend import SampleCallbacks
from cobeam.worker.engine.engine import Engine
from cobeam.worker.engine.forward import attention_backends
from cobeam.worker.engine.loaded_model import LoadedModel

BEAM, TRACES = 4, 15
TEMPERATURE, TOP_P = 0.6, 0.9


# A second plain way to round. Gemma refuses it by its usual name for the cap on its scores, which
# random weights come nowhere near.
AttentionInterface.register(
    "fused", lambda *tensors, softcap=None, **options: sdpa_attention_forward(*tensors, **options)
)


class Sizes(NamedTuple):
    preamble: int = 400
    question: int = 70
    step: int = 24
    quota: int = 2  # Four models fill the paper's 32 candidates.
    rounds: int = 5
    problems: int = 16
    trace: int = 2048
    cache_bytes: int | None = None


TINY = Sizes(preamble=20, question=5, step=4, rounds=2, problems=2, trace=40, cache_bytes=2**26)


@torch.inference_mode()
def plain_log_probs(model, paths, length):
    """Score the last `length` tokens of equally long paths, in one pass without a cache."""
    inputs = torch.tensor(paths, device=model.device)
    logits = model(input_ids=inputs, use_cache=False, logits_to_keep=length + 1).logits[:, :-1]
    return logits.float().log_softmax(-1).gather(2, inputs[:, -length:, None])[..., 0].cpu()


class Plain:
    """One batched `generate` for a whole beam, and one batched forward pass for its candidates."""

    def __init__(self, model):
        torch.backends.cuda.enable_cudnn_sdp(False)  # With it, a token takes 130 ms and not 35.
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
        return plain_log_probs(self.model, paths, length).sum(1).tolist()

    def retain(self, paths):
        """There is no cache between calls."""


class OnEngine:
    """One problem's use of one model."""

    def __init__(self, engine, name, seed):
        self.backend, self._seeds = engine.backend(name, ""), Random(f"{name} {seed}")
        self.vocabulary = engine.loaded_models[name].model.config.vocab_size
        self._scored = []

    async def generate(self, paths, samples, length):
        grown = await asyncio.gather(*(self._continue(path, samples, length) for path in paths))
        return [path for some in grown for path in some]

    async def score(self, paths, length):
        self._scored += paths
        return await self.backend.score([(path, len(path) - length) for path in paths])

    async def log_probs(self, path, length):
        ends = range(len(path) - length + 1, len(path) + 1)
        return torch.tensor(await self.score([path[:end] for end in ends], 1))

    def distinct_tokens(self, sizes):
        """Count the nodes of its tree beyond the preamble. Every sample is also scored."""
        return count_nodes([array("i", path) for path in self._scored]) - sizes.preamble

    def retain(self, paths):
        self.backend.retain([""], paths)

    async def _continue(self, path, count, length):
        seeds, samples = [self._seeds.getrandbits(60) for _ in range(count)], {}
        samplings = [Sampling(length, TEMPERATURE, TOP_P, seed) for seed in seeds]
        await self.backend.generate(
            path, samplings, SampleCallbacks(samples.__setitem__, lambda: False)
        )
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
            *(
                member.generate(spelt_for(member, beam), sizes.quota, sizes.step)
                for member in members
            )
        )
        parents = [path for path in beam for _ in range(sizes.quota)]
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


def agrees(loaded, member, paths, length):
    """Compare what the engine noted at work with plain passes, against those passes' own noise."""
    found = torch.stack([asyncio.run(member.log_probs(path, length)) for path in paths])
    model = loaded.model
    ours, plain = model.config._attn_implementation, []
    for attention in ("eager", "fused"):
        model.set_attn_implementation(attention)
        plain.append(torch.cat([plain_log_probs(model, [path], length) for path in paths]))
    model.set_attn_implementation(ours)
    gap, noise = ((each - plain[0]).square().mean().sqrt() for each in (found, plain[1]))
    bound, attention = 2 * noise + 1e-3, loaded.engine_path.obstacle or loaded.engine_path.attention
    print(f"  {loaded.name}: {attention}; deviation {gap:.2g}, at most {bound:.2g}")
    return bool(gap <= bound) and attention is attention_backends(model)[0]


def engine_of(models, sizes):
    loaded_models = [
        LoadedModel(name, model, tokenizer_for(model), 8192) for name, model in models.items()
    ]
    return closing(Engine(loaded_models, sizes.cache_bytes))


def name_of(device):
    return torch.cuda.get_device_name(device) if device.type == "cuda" else "CPU"


def time_rounds(device, dtype, tiny):
    sizes, matmuls = TINY if tiny else Sizes(), matmul_rate(device, dtype)
    print(f"{name_of(device)}: {matmuls / 1e12:.3g} TFLOP/s")
    models = {name: build(name, device, dtype, tiny) for name in SHAPES}
    plain = [Plain(model) for model in models.values()]
    timed(device, search(plain, prompt_for(0, sizes), sizes._replace(rounds=1)))  # Warms up.
    theirs = timed(device, search(plain, prompt_for(0, sizes), sizes))[0] / sizes.rounds
    print(f"A round of CBS: plain transformers {theirs:.3f} s")

    with engine_of(models, sizes) as engine:
        for problems in (range(1), range(1, 2), range(2, 2 + sizes.problems)):
            teams = {n: [OnEngine(engine, name, n) for name in models] for n in problems}
            work = (search(team, prompt_for(n, sizes), sizes) for n, team in teams.items())
            seconds, candidates = timed(device, *work)
            operations = sum(
                2 * model.num_parameters(exclude_embeddings=True) * member.distinct_tokens(sizes)
                for team in teams.values()
                for model, member in zip(models.values(), team, strict=True)
            )
            ours = seconds / len(problems) / sizes.rounds
            if problems.start:  # The first only warms up.
                share = f"{operations / seconds / matmuls:.0%} of the matmul rate"
                print(f"  {len(problems)} at once: {ours:.3f} s, {theirs / ours:.1f}x, {share}")
        members = zip(engine.loaded_models.values(), teams[problems[-1]], strict=True)
        checks = [agrees(n, m, spelt_for(m, candidates[-1][:8]), sizes.step) for n, m in members]
    return all(checks)


def time_traces(device, dtype, tiny):
    sizes, memory = TINY if tiny else Sizes(), memory_rate(device)
    print(f"{name_of(device)}: reads {memory / 1e9:.0f} GB/s")
    name, prompts = next(iter(SHAPES)), [prompt_for(0, sizes)]
    model = build(name, device, dtype, tiny)
    timed(device, Plain(model).generate(prompts, TRACES, sizes.step))  # Warms up.
    theirs, _ = timed(device, Plain(model).generate(prompts, TRACES, sizes.trace))
    print(f"{TRACES} traces of {sizes.trace} tokens: plain transformers {theirs:.1f} s")
    with engine_of({name: model}, sizes) as engine:
        member, loaded = OnEngine(engine, name, 0), engine.loaded_models[name]
        ours, (traces,) = timed(device, member.generate(prompts, TRACES, sizes.trace))
        weights = model.num_parameters(exclude_embeddings=True) * model.dtype.itemsize
        cache = loaded.engine_path.bytes_per_token * (len(prompts[0]) + TRACES * sizes.trace / 2)
        least = sizes.trace * (weights + cache) / memory
        print(f"  cobeam: {ours:.1f} s, {theirs / ours:.1f}x, {least / ours:.0%} of the read rate")
        return agrees(loaded, member, traces[:2], min(64, sizes.trace))


PARTS = {"rounds": time_rounds, "traces": time_traces}
