"""Run arms of experiments/held-out.yaml, keep their verdicts and costs, and print the table so far.

    python -m bench.held_out [PART ...] [--in-flight N]

PART and N are as for `cobeam run --only PART`. An arm that has a file in experiments/results
keeps it.
"""

import argparse
import subprocess
from functools import cache
from pathlib import Path

import pandas as pd
import torch
from transformers import AutoConfig, AutoModelForCausalLM

from bench.commands import COBEAM, rows
from cobeam.analysis.statistics import Paired
from cobeam.api import Client
from cobeam.cli.render.rows import print_records
from cobeam.scheduler.experiments.grid import Experiment

EXPERIMENT = Path(__file__).parents[1] / "experiments/held-out.yaml"
RESULTS = EXPERIMENT.parent / "results"
TOKENS = ["distinct_tokens", "generated_tokens", "scored_tokens", "judge_tokens"]
COSTS = [*TOKENS, "computed_tokens", "judge_prompts", "seconds"]
BASELINE = "self-consistency"


def file_of(run):
    _, dataset, *arm, _ = run.split("/")
    return RESULTS / dataset / f"{'-'.join(arm)}.csv"


@cache
def parameters(model):
    with torch.device("meta"):
        return AutoModelForCausalLM.from_config(AutoConfig.from_pretrained(model)).num_parameters()


def mean_parameters(client, run):
    """By problem. `distinct_tokens` is over all models, so each counts by the tokens it handled."""
    tokens = client.sql("""
        SELECT run, problem_id, model, tokens FROM v_traces UNION ALL
        SELECT c.run, c.problem_id, model, tokens
        FROM v_perplexities JOIN v_candidates c USING (candidate_id)""").query("run == @run")
    work = tokens.tokens * tokens.model.map(parameters)
    return work.groupby(tokens.problem_id).sum() / tokens.groupby("problem_id").tokens.sum()


def keep(run):
    with Client() as client:
        results = client.results(run).set_index("problem_id")[["verdict", *COSTS]]
        results["billions"] = results.distinct_tokens * mean_parameters(client, run) / 1e9
    file_of(run).parent.mkdir(parents=True, exist_ok=True)
    results.round(2).to_csv(file_of(run))


def against(own, other):
    right, rival = (each.verdict == "correct" for each in (own, other))
    cells = (right & rival, right & ~rival, ~right & rival, ~right & ~rival)
    table = Paired(*(int(cell.sum()) for cell in cells))
    low, high = table.interval()
    return f"{100 * table.difference:+.1f} ({100 * low:+.1f} to {100 * high:+.1f})"


def table(entries):
    replayed = {entry.arm: entry.source for entry in entries}
    found = {
        entry.arm: pd.read_csv(path, index_col="problem_id")
        for entry in entries
        if (path := file_of(entry.name)).exists()
    }
    greedy = [results for arm, results in found.items() if arm.startswith("greedy")]
    best = max(greedy, key=lambda results: (results.verdict == "correct").sum(), default=None)
    rivals = {"best greedy": best, "the vote": found.get(BASELINE), "cbs": found.get("cbs")}
    return [
        {
            "arm": arm,
            "right": f"{(results.verdict == 'correct').sum()} of {len(results)}",
            **{
                f"against {name}": "" if rival is results else against(results, rival)
                for name, rival in rivals.items()
                if rival is not None
            },
            **{cost: f"{results[cost].mean():,.0f}" for cost in ["billions", *TOKENS]},
            "seconds": "" if replayed[arm] else f"{results.seconds.mean():.1f}",
        }
        for arm, results in found.items()
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART")
    parser.add_argument("--in-flight", default="16", metavar="N")
    args = parser.parse_args()
    for part in args.parts:
        planned = rows("run", EXPERIMENT, f"--only={part}", "--dry-run")
        if missing := [each["run"] for each in planned if not file_of(each["run"]).exists()]:
            options = [f"--only={part}", f"--in-flight={args.in_flight}"]
            subprocess.run([COBEAM, "run", EXPERIMENT, *options], check=True)
        for run in missing:
            keep(run)

    entries = Experiment(EXPERIMENT).entries.values()
    for dataset in dict.fromkeys(entry.dataset for entry in entries):
        if records := table([entry for entry in entries if entry.dataset == dataset]):
            print(f"\n{dataset}\n")
            print_records(records, "markdown")


if __name__ == "__main__":
    main()
