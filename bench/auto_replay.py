"""Replay `auto`, its ablations and its rivals on stored traces, in many orders, with no model.

    python -m bench.auto_replay RUN [--traces N] [--orders N]

RUN is an import or a fair sample, such as a run of self-consistency. If it is of best-of-n with a
verifier, its stored scores stand for that verifier. Each row is set against a vote of N.
"""

import argparse
import asyncio
import math
from collections import defaultdict
from contextlib import closing
from dataclasses import replace
from functools import cache
from random import Random
from statistics import fmean, stdev
from types import SimpleNamespace

from cobeam.cli.render.rows import print_records
from cobeam.reasoning.answers.equivalence import plainly_equivalent
from cobeam.reasoning.cost import Cost
from cobeam.reasoning.methods import find_method
from cobeam.reasoning.methods.auto import slips
from cobeam.reasoning.task import Roles, Task
from cobeam.reasoning.traces.source import Recording, split_words
from cobeam.scheduler.planning.replay import open_source
from cobeam.storage.database import DEFAULT_URL, Database
from cobeam.storage.traces import load_traces
from cobeam.storage.view_rows import ViewRows

same = cache(plainly_equivalent)
slips.check_sums = cache(slips.check_sums)  # Each order has the same traces.


def arms(source, traces):
    small = [("self-consistency", {"traces": n}) for n in (traces, traces // 4, 4, 6, 10)]
    found = [*small, ("adaptive-consistency", {}), ("auto", {}), ("auto", {"impatience": 0})]
    if source.run.lacks_text:
        pauses = [("prune", {"traces": 16, "pause_tokens": n}) for n in (500, 2000, 8000)]
        found += [("auto", {"cutoff": 0}), *pauses]
    else:
        found += [("auto", {"flaw_weight": 1}), ("auto", {"lead": 99})]
    if source.run.model_for("verifier"):
        changes = [{}, {"lead": 0.9}, {"lead": 99}, {"lead": 99, "flaw_weight": 1}]
        found += [("auto", {"verifier": "V", **change}) for change in changes]
    return list({repr(arm): arm for arm in found}.values())


async def play(source, problem, orders, scores, name, given):
    """The share of orders in which the answer is right, and their mean tokens."""

    async def equivalent(first, second):
        return bool(same(first, second, problem.kind))

    async def score(traces):
        return [scores[order[trace.index][0]] for trace in traces]

    method, found = find_method(name), []
    settings = method.resolve(given, source.dataset.defaults)
    roles = Roles(verifier=SimpleNamespace(score=score) if "verifier" in given else None)
    for seed, order in enumerate(orders):
        about = problem.problem_id, problem.question, source.run.prompt(problem.kind), ()
        recording = Recording([trace for _, trace in order], split_words)
        task = Task(*about, equivalent, seed, problem.kind, problem.choices, roles, recording)
        answer = (await method.solve(task, settings)).answer
        costs = [event for event in task.trail if isinstance(event, Cost)]
        tokens = sum(cost.generated_tokens + cost.judge_tokens for cost in costs)
        found.append((bool(answer) and await equivalent(problem.gold, answer), tokens))
    return [fmean(each) for each in zip(*found, strict=True)]


def gain(own, other):
    """In points, with its paired 95% interval."""
    gains = [100 * (a - b) for a, b in zip(own, other, strict=True)]
    return f"{fmean(gains):+.1f} ± {1.96 * stdev(gains) / math.sqrt(len(gains)):.1f}"


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run")
    parser.add_argument("--traces", type=int, default=16)
    parser.add_argument("--orders", type=int, default=30)
    parser.add_argument("--db", default=DEFAULT_URL)
    args = parser.parse_args()
    with closing(Database(args.db)) as database, database.read() as connection:
        source, scores = open_source(connection, args.run), defaultdict(dict)
        for values in (view := ViewRows(connection, [args.run], "traces")):
            row = dict(zip(view.columns, values, strict=True))
            scores[row["problem_id"]][row["trace_index"]] = row["score"]
        wanted = arms(source, args.traces)
        played = [[] for _ in wanted]
        for problem in source.dataset.problems:
            stored = load_traces(connection, source.run_id, key := problem.problem_id)
            drawn = (Random(f"{key} {n}").sample(stored, args.traces) for n in range(args.orders))
            orders = [
                [(t.index, replace(t, index=n)) for n, t in enumerate(each)] for each in drawn
            ]
            for (name, given), own in zip(wanted, played, strict=True):
                settings = {"traces": args.traces} | given
                own.append(await play(source, problem, orders, scores[key], name, settings))

    columns = [list(zip(*own, strict=True)) for own in played]
    of_vote, whole_cost = columns[0]
    records = [
        {
            "method": " ".join([name, *(f"{key}={value}" for key, value in given.items())]),
            "accuracy": f"{fmean(rights):.1%}",
            "gain": gain(rights, of_vote),
            "tokens": f"{fmean(costs) / fmean(whole_cost):.1%}",
        }
        for (name, given), (rights, costs) in zip(wanted, columns, strict=True)
    ]
    print_records(records, "markdown")


if __name__ == "__main__":
    asyncio.run(main())
