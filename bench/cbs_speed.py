"""Time CBS through the whole `cobeam run` command, and compare it with the plain way.

    python -m bench.plain_cbs GSM8K_TEST.jsonl > plain.json
    python -m bench.cbs_speed GSM8K_TEST.jsonl plain.json

Unlike the plain figure, this one includes start-up, loading the models, the queue and SQL.
The run stays in the database, under `--name`.
"""

import argparse
import json
from pathlib import Path

from bench.commands import MODELS, measure, rows


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("plain", type=Path)
    parser.add_argument("--problems", type=int, default=8)
    parser.add_argument("--name", default="cbs-speed")
    args = parser.parse_args()
    if args.name in {run["run"] for run in rows("runs")}:
        parser.error(f"run {args.name} exists")
    plain = json.loads(args.plain.read_text())

    usage = measure(
        *("run", "gsm8k", f"--from={args.file}", f"--limit={args.problems}", f"--name={args.name}"),
        *("--method=cbs", f"--dtype={plain['dtype']}", f"--set=max_steps={plain['max_steps']}"),
        *(f"--model={model}" for model in MODELS),
    )
    (ours,) = rows("results", args.name)
    quotas = rows("export", args.name, "--table=quotas")
    rounds = len({(quota["problem_id"], quota["round"]) for quota in quotas})

    print(f"rounds: plain {plain['rounds']}, cobeam {rounds} ({usage})")
    for key, total in (("seconds", usage.seconds), ("computed_tokens", ours["computed_tokens"])):
        theirs, own = plain[key] / plain["rounds"], total / rounds
        print(f"{key} a round: plain {theirs:.1f}, cobeam {own:.1f}, ratio {theirs / own:.1f}")


if __name__ == "__main__":
    main()
