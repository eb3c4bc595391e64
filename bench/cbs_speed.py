"""Time CBS through the whole `cobeam run` command, and compare it with the plain way.

    python bench/plain_cbs.py GSM8K_TEST.jsonl > plain.json
    python bench/cbs_speed.py GSM8K_TEST.jsonl plain.json

Unlike the plain figure, this one includes start-up, loading the models, the queue and SQL.
"""

import argparse
import json
import resource
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

from plain_cbs import MODELS

TOTALS = """
    SELECT (SELECT count(*) FROM (SELECT DISTINCT problem_id, round FROM v_quotas)),
           (SELECT sum(computed_tokens) FROM v_results)"""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("plain", type=Path)
    parser.add_argument("--problems", type=int, default=8)
    parser.add_argument("--db", type=Path, default=Path("cbs-speed.db"), help="A new file.")
    args = parser.parse_args()
    if args.db.exists():
        parser.error(f"{args.db} exists")
    plain = json.loads(args.plain.read_text())

    command = [Path(sys.executable).with_name("cobeam"), "run", "gsm8k", f"--from={args.file}"]
    command += ["--method=cbs", "--name=speed", "--in-flight=8", f"--limit={args.problems}"]
    command += [f"--db=sqlite:///{args.db}", f"--dtype={plain['dtype']}"]
    command += [f"--set=max_steps={plain['max_steps']}"]
    started = time.perf_counter()
    subprocess.run([*command, *(f"--model={model}" for model in MODELS)], check=True)
    seconds = time.perf_counter() - started
    with closing(sqlite3.connect(args.db)) as database:
        rounds, tokens = database.execute(TOTALS).fetchone()

    print(f"\nrounds: plain {plain['rounds']}, cobeam {rounds}")
    for key, ours in (("seconds", seconds / rounds), ("computed_tokens", tokens / rounds)):
        theirs = plain[key] / plain["rounds"]
        print(f"{key} a round: plain {theirs:.1f}, cobeam {ours:.1f}, ratio {theirs / ours:.1f}")
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024  # Linux counts in KiB.
    print(f"peak memory: {peak / 1e9:.2f} GB")


if __name__ == "__main__":
    main()
