"""Time the clustering of 512 paused traces of 500 words, apart from the judge.

python -m bench.clustering_speed
"""

import asyncio
import time
from random import Random

from cobeam.reasoning.methods.prune.clustering import cluster
from cobeam.reasoning.methods.prune.settings import PruneSettings
from cobeam.reasoning.models import Comparison
from cobeam.reasoning.prompts import Prompt
from cobeam.reasoning.task import Task
from cobeam.reasoning.trail import Trace

TRACES = 512


def measure(gate, answers):
    random, batches = Random(0), []
    texts = [" ".join(str(random.getrandbits(20)) for _ in range(500)) for _ in range(TRACES)]
    paused = [Trace(index, "m", text, 500, False, None, True) for index, text in enumerate(texts)]
    verdicts = {True: Comparison(1.0), False: Comparison(0.0)}

    async def judge(pairs):
        batches.append(len(pairs))
        return [verdicts[first % answers == second % answers] for first, second in pairs]

    task = Task("p", "", Prompt("{question}"), [], None, 0)
    started = time.perf_counter()
    asyncio.run(cluster(task, PruneSettings(judge="j", gate=gate), judge, paused, texts))
    seconds = time.perf_counter() - started
    print(
        f"{gate}, {answers} answers: {seconds:.2f} s, {sum(batches)} prompts, {len(batches)} calls"
    )


for gate in ("sketch", "none"):
    for answers in (1, 32):
        measure(gate, answers)
