"""Rebuild the sketch-gate paper's Tables 1 and 2 and its band sweep on recorded traces.

    python -m bench.pruning_tables FOLDER_OF_TRACES WORK_FOLDER

A judge is trained on about half of the problems, and every arm replays the other half. A second
start does only what is missing.
"""

import argparse
import os
from pathlib import Path
from statistics import fmean, stdev

from bench.commands import rows
from cobeam.api import Client
from cobeam.cli.render.rows import print_records

FILES = {
    "AIME, Sky-T1": "aime2024-skyt1-16.jsonl.gz",
    "AIME, open": "aime-open-reasoners.jsonl.gz",
    "MATH": "math-qwen-8.jsonl",
}
TRACES = 15  # As in the paper, where a problem has that many.
ARMS = {  # Settings, and seeds.
    "DeepPrune": ({"gate": "none"}, 1),
    "Sketch-gated": ({"bands": 8, "suffix": "paused"}, 1),
    "Random-gated": ({"gate": "random"}, 3),
    "Fixed budget": ({"gate": "fixed"}, 1),
}
SWEEP = {
    f"{bands} bands, {suffix}": ({"bands": bands, "suffix": suffix}, 1)
    for suffix in ("paused", "finished")
    for bands in (2, 4, 8, 16)
}
PURITY = """
    SELECT 1.0 * sum(most) / sum(size) FROM (
        SELECT max(n) AS most, sum(n) AS size FROM (
            SELECT run, problem_id, cluster, count(*) AS n FROM v_traces
            WHERE run IN {runs} AND cluster IS NOT NULL AND answer_group IS NOT NULL
            GROUP BY run, problem_id, cluster, answer_group)
        GROUP BY run, problem_id, cluster)"""


def replay(client, method, settings, seed=0):
    """The figures of one arm over all sources."""

    def value(query):
        return client.sql(query).iloc[0, 0]

    def total(key):
        return sum(run[key] for run in runs.values())

    runs = {}
    for source in FILES:
        stored = int(value(f"SELECT max(trace_index) + 1 FROM v_traces WHERE run = '{source}'"))
        name = client.submit(
            method=method,
            traces_from=source,
            unseen_by="judge",
            settings={**settings, "traces": min(TRACES, stored)},
            seed=seed,
            name="/".join(map(str, [source, method, *settings.values(), seed])),
        )
        runs[source] = client.wait(name)
    names = tuple(run["run"] for run in runs.values())
    fallback = value(f"SELECT avg(fell_back) FROM v_traces WHERE run IN {names}")
    purity = value(PURITY.format(runs=names))
    return {
        **{f"{source} (of {run['graded']})": run["correct"] for source, run in runs.items()},
        "Accuracy %": 100 * total("correct") / total("graded"),
        "Words saved %": 100 * total("tokens_saved") / total("unpruned_tokens"),
        "Purity %": purity and 100 * purity,
        "Fallback %": fallback and 100 * fallback,
        "Prompts": total("judge_prompts"),
    }


def summarise(seeds):
    """The mean of each figure, with its standard deviation if there are several seeds."""

    def cell(values):
        if None in values:
            return ""
        if len(values) > 1:
            return f"{fmean(values):,.1f} ± {stdev(values):.1f}"
        return f"{values[0]:,}" if isinstance(values[0], int) else f"{values[0]:.1f}"

    return {key: cell([figures[key] for figures in seeds]) for key in seeds[0]}


def tabulate(client):
    def arms(judge):
        """One judge at a time, so that it stays loaded and remembers the pairs that it has seen."""
        return {
            label: [replay(client, "prune", {"judge": judge, **settings}, n) for n in range(seeds)]
            for label, (settings, seeds) in (ARMS | SWEEP).items()
        }

    def prompts(found, label):
        full, own = (fmean(seed["Prompts"] for seed in found[key]) for key in ("DeepPrune", label))
        return f"{summarise(found[label])['Prompts']} ({full / own:.2f}x)"

    def record(label):
        counts = {"Prompts": prompts(trained, label), "Oracle's prompts": prompts(oracle, label)}
        return {"Arm": label} | summarise(trained[label]) | counts

    trained, oracle = arms("judge"), arms("oracle")
    voting = {"Arm": "Self-consistency"} | summarise([replay(client, "self-consistency", {})])
    for records in ([voting, *map(record, ARMS)], list(map(record, SWEEP))):
        print()
        print_records(records, "markdown")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("traces", type=lambda path: Path(path).resolve())
    parser.add_argument("folder", type=Path)
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    os.chdir(args.folder)
    os.environ["COBEAM_DB"], os.environ["COBEAM_BROKER"] = "sqlite:///cobeam.db", ""

    imported = {run["run"] for run in rows("runs")}
    for source in (source for source in FILES if source not in imported):
        rows("traces", "import", args.traces / FILES[source], f"--name={source}")
    if Path("judge/config.json").exists():
        measured = rows("judge", "eval", "judge", *FILES)
    else:
        measured = rows(
            "judge", "train", *FILES, "-o", "judge", "--holdout=0.5", "--max-tokens=192"
        )
    print_records(measured, "markdown")
    with Client() as client:
        tabulate(client)


if __name__ == "__main__":
    main()
