"""Tabulate `finish_traces` for pruned replays, from their stored clusters and with no model.

    cobeam run --traces-from VOTES --method prune --set pause_tokens=25 --name PRUNED
    python -m bench.prune_tuning VOTES PRUNED...

Which traces finish is a draw, so each figure is a mean over seeds.
"""

import argparse
import asyncio
import json
from statistics import fmean

from pandas import isna

from cobeam.api import Client
from cobeam.cli.render.rows import print_records
from cobeam.reasoning.methods.prune.clustering import finalists
from cobeam.reasoning.methods.prune.settings import PruneSettings
from cobeam.reasoning.task import Task
from cobeam.reasoning.trail import Trace
from cobeam.reasoning.voting import vote

SEEDS = 50


async def same(first, second):
    return first == second


async def simulate(rows, whole, settings, seed):
    """Whether the vote is right, and the tokens generated. Answers go by their group."""
    task = Task(rows[0].problem_id, "", None, (), same, seed)
    answers = [None if isna(row.answer_group) else row.answer_group for row in rows]
    traces = [Trace(n, "", str(n), 0, True, answers[n], row.paused) for n, row in enumerate(rows)]
    numbers = sorted({row.cluster for row in rows})
    clusters = [[row.trace_index for row in rows if row.cluster == number] for number in numbers]
    chosen = finalists(task, settings, clusters, traces)
    winner = int((await vote(task, [traces[index] for index in chosen])).output)
    lengths = [n if at in chosen else min(n, settings.pause_tokens) for at, n in enumerate(whole)]
    return rows[winner].correct, sum(lengths)


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("votes")
    parser.add_argument("pruned", nargs="+")
    args = parser.parse_args()

    records = []
    with Client() as client:
        whole = client.trail(args.votes, "traces").groupby("problem_id").tokens.agg(list)
        stored = client.sql("SELECT run, settings FROM v_runs").set_index("run").settings
        for run in args.pruned:
            problems = client.trail(run, "traces").groupby("problem_id")
            probes = client.results(run).judge_tokens.mean()
            for finish in (1, 2, 4, 8):
                settings = PruneSettings(**json.loads(stored[run]) | {"finish_traces": finish})
                found = [
                    await simulate(list(rows.itertuples()), whole[problem], settings, seed)
                    for problem, rows in problems
                    for seed in range(SEEDS)
                ]
                right, tokens = map(fmean, zip(*found, strict=True))
                records.append(
                    {
                        "pause_tokens": settings.pause_tokens,
                        "finish_traces": finish,
                        "accuracy": f"{right:.1%}",
                        "saved": f"{1 - tokens / whole.map(sum).mean():.1%}",
                        "after the probes": f"{1 - (tokens + probes) / whole.map(sum).mean():.1%}",
                    }
                )
    print_records(records, "markdown")


if __name__ == "__main__":
    asyncio.run(main())
