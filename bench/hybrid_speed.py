"""Time a search and a vote on a random hybrid, with the layers of Qwen3.5-0.8B, and see its memory.

python -m bench.hybrid_speed [--tiny]

The search has two copies of the model. The plain path runs its first round only, the cheapest.
"""

import argparse
import re
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import torch

from bench.commands import apart
from bench.gpu.engine import TINY, OnEngine, Plain, Sizes, prompt_for, search, timed
from bench.random_models import HYBRID, build, tokenizer_for
from cobeam.worker.engine.devices import default_dtype
from cobeam.worker.engine.engine import Engine
from cobeam.worker.engine.loaded_model import LoadedModel

DEVICE = torch.device("cuda:0" if torch.cuda.is_available() else "cpu")
TRACES = 16


def engine_of(model, names, cache_bytes, *, plain=False):
    members = [LoadedModel(name, model, tokenizer_for(model), 8192) for name in names]
    for member in members:
        if member.engine_path.obstacle:
            raise SystemExit(f"the model is {member.engine_path}")
        if plain:
            member.engine_path = replace(member.engine_path, obstacle="it is the baseline")
    return closing(Engine(members, cache_bytes))


def time_round(sizes, tiny, plain):
    model = build(HYBRID, DEVICE, getattr(torch, default_dtype(DEVICE)), tiny)
    with engine_of(model, "ab", sizes.cache_bytes, plain=plain) as engine:
        team = [OnEngine(engine, name, 0) for name in "ab"]
        seconds, _ = timed(DEVICE, search(team, prompt_for(0, sizes), sizes))
    computed = sum(member.backend.spent.computed_tokens for member in team)
    distinct = sum(member.distinct_tokens(sizes) + sizes.preamble for member in team)
    return seconds / sizes.rounds, computed / distinct


def time_vote(sizes, tiny, problems, plain):
    """Give the tokens written in a second, and the process's peak memory."""
    model = build(HYBRID, DEVICE, getattr(torch, default_dtype(DEVICE)), tiny)
    prompts = [prompt_for(problem, sizes) for problem in range(problems)]
    if plain:
        seconds, _ = timed(DEVICE, Plain(model).generate(prompts, TRACES, sizes.trace))
    else:
        with engine_of(model, "a", sizes.cache_bytes) as engine:
            members = {OnEngine(engine, "a", n): prompt for n, prompt in enumerate(prompts)}
            work = (each.generate([p], TRACES, sizes.trace) for each, p in members.items())
            seconds, _ = timed(DEVICE, *work)
    peak = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return problems * TRACES * sizes.trace / seconds, int(peak[1]) * 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tiny", action="store_true", help="rehearse on a tiny model")
    tiny = parser.parse_args().tiny
    sizes = (TINY if tiny else Sizes(rounds=3, cache_bytes=4 * 10**9))._replace(quota=4)

    ours, overhead = apart(time_round, sizes, tiny, False)
    print(f"A round of CBS on the tree: {ours:.1f} s, {overhead:.2f} tokens for each distinct one")
    theirs, overhead = apart(time_round, sizes._replace(rounds=1), tiny, True)
    print(f"  on the plain path: {theirs:.1f} s, {overhead:.1f} tokens; {theirs / ours:.1f} times")

    # A short prompt, which `generate` computes once for each trace.
    sizes = sizes._replace(preamble=0, question=16, trace=48)
    (ours, _), (theirs, _) = (apart(time_vote, sizes, tiny, 1, plain) for plain in (False, True))
    print(f"A vote of {TRACES}: {ours:.1f} tokens a second, and {theirs:.1f} by `generate`")

    sizes = sizes._replace(trace=4, cache_bytes=sizes.cache_bytes // 4)
    for problems in (2, 20):
        _, peak = apart(time_vote, sizes, tiny, problems, False)
        cache = f"a cache of {sizes.cache_bytes / 1e9:.1f} GB"
        print(f"{problems} votes at once in {cache}: the process peaks at {peak / 1e9:.2f} GB")


if __name__ == "__main__":
    main()
