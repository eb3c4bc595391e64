"""Replay `auto`, its ablations and plain votes on stored traces, with no model loaded.

    python -m bench.auto_tuning VOTES [OTHER_VOTES]

VOTES is a self-consistency run of 16 traces. A second run, of 8 or more, adds its model to an
ensemble. Every figure is a mean over orders of the stored traces, and is set against plain votes of
16 and of 6.
"""

import argparse
import asyncio
import math
from contextlib import closing
from functools import cache
from random import Random
from statistics import fmean, stdev

from transformers import AutoTokenizer

from cobeam.cli.render.rows import print_records
from cobeam.reasoning.answers.numbers import same_number
from cobeam.reasoning.cost import count_nodes
from cobeam.reasoning.methods import find_method
from cobeam.reasoning.models import Completion
from cobeam.reasoning.prompts import Prompt
from cobeam.reasoning.task import Task
from cobeam.storage.database import DEFAULT_URL, Database
from cobeam.storage.outcomes import trace_marks
from cobeam.storage.problems import load_problems
from cobeam.storage.runs import find_run, load_run
from cobeam.storage.traces import load_traces

ORDERS = 10
BASELINES = [("self-consistency", {}), ("self-consistency", {"traces": 6})]
ALONE = [
    ("self-consistency", {"traces": 1}),
    ("adaptive-consistency", {}),
    ("auto", {}),
    ("auto", {"sharpness": 0}),
    ("auto", {"flaw_weight": 1}),
    ("auto", {"lead": 1}),
    ("auto", {"lead": 2}),
    ("auto", {"lead": 99}),
]


class StoredRun:
    def __init__(self, connection, name):
        run_id = find_run(connection, name)
        run, marks = load_run(connection, run_id), trace_marks(connection, run_id)
        self.model, self.prompt = run.writer.name, Prompt(run.template)
        self.encode = cache(AutoTokenizer.from_pretrained(self.model).encode)
        self.problems = [p for p in load_problems(connection, run_id) if p.problem_id in marks]
        self.traces = {key: load_traces(connection, run_id, key) for key in marks}
        self.right_answers = {
            key: {t.answer for t, (_, right) in zip(traces, marks[key], strict=True) if right}
            for key, traces in self.traces.items()
        }


class Reader:
    """A model that writes one problem's stored traces again, in a new order."""

    def __init__(self, run, problem, order):
        self.name, self._run, self._question, self._drawn = run.model, run, problem.question, []
        traces = run.traces[problem.problem_id]
        self._left = Random(f"{problem.problem_id} {order}").sample(traces, len(traces))

    async def generate(self, _prefix, samplings):
        if len(samplings) > len(self._left):
            raise SystemExit(f"{self.name} has too few stored traces: see --help")
        traces = [self._left.pop() for _ in samplings]
        self._drawn += traces
        return [
            Completion(t.text, t.tokens, "eos" if t.finished else "length", (), t.confidences)
            for t in traces
        ]

    def retain(self, *_):
        """It has no cache."""

    def distinct_tokens(self):
        encode = self._run.encode
        return count_nodes(encode(self._question) + encode(trace.text) for trace in self._drawn)


@cache
def same(first, second):
    return first == second or same_number(first, second)


async def equivalent(first, second):
    return same(first, second)


async def play(runs, problem, name, given):
    """The share of orders in which the answer is right, and their mean cost."""
    method, key, found = find_method(name), problem.problem_id, []
    for order in range(ORDERS):
        models = [Reader(run, problem, order) for run in runs]
        about = (key, problem.question, runs[0].prompt, models, equivalent, order)
        task = Task(*about, problem.kind, problem.choices)
        outcome = await method.solve(task, method.resolve(given, {}))
        right = any(outcome.answer in run.right_answers[key] for run in runs)
        found.append((right, sum(model.distinct_tokens() for model in models)))
    return [fmean(each) for each in zip(*found, strict=True)]


def gain(own, other):
    """In points, with its paired 95% interval."""
    gains = [100 * (a - b) for a, b in zip(own, other, strict=True)]
    return f"{fmean(gains):+.1f} ± {1.96 * stdev(gains) / math.sqrt(len(gains)):.1f}"


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("votes", nargs="+")
    parser.add_argument("--db", default=DEFAULT_URL)
    args = parser.parse_args()
    with closing(Database(args.db)) as database, database.read() as connection:
        runs = [StoredRun(connection, name) for name in args.votes]
    problems = [p for p in runs[0].problems if all(p.problem_id in run.traces for run in runs)]
    arms = [(runs[:1], *arm) for arm in BASELINES]
    if runs[1:]:
        arms += [(members, "auto", {}) for members in (runs[:1], runs, runs[::-1])]
    else:
        arms += [(runs, *arm) for arm in ALONE]

    played = []
    for members, name, given in arms:
        found = [await play(members, problem, name, given) for problem in problems]
        played.append(list(zip(*found, strict=True)))
    (of_all, whole_cost), (of_six, _), *_ = played
    records = [
        {
            "method": " ".join([name, *(f"{key}={value}" for key, value in given.items())]),
            "models": " + ".join(run.model for run in members),
            "problems": len(problems),
            "accuracy": f"{fmean(rights):.1%}",
            "gain": gain(rights, of_all),
            "gain on 6": gain(rights, of_six),
            "tokens": f"{fmean(costs) / fmean(whole_cost):.0%}",
        }
        for (members, name, given), (rights, costs) in zip(arms, played, strict=True)
    ]
    print_records(records, "markdown")


if __name__ == "__main__":
    asyncio.run(main())
