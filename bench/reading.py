"""Time and memory of reading a dataset, at 100,000 and 1,000,000 rows.

python bench/reading.py
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas

COBEAM = Path(sys.executable).with_name("cobeam")

with tempfile.TemporaryDirectory() as folder:
    for rows in (100_000, 1_000_000):
        questions = [
            f"A shop has {n} pens and sells 3 of them. How many are left?" for n in range(rows)
        ]
        table = pandas.DataFrame({"question": questions, "answer": range(-3, rows - 3)})
        table.to_json(f"{folder}/p.jsonl", orient="records", lines=True)
        table.to_csv(f"{folder}/p.csv", index=False)
        table.to_parquet(f"{folder}/p.parquet")
        for suffix in ("jsonl", "csv", "parquet"):
            started = time.perf_counter()
            command = [COBEAM, "datasets", "preview", f"{folder}/p.{suffix}"]
            reader = subprocess.Popen(command, stdout=subprocess.DEVNULL)
            _, status, usage = os.wait4(reader.pid, 0)
            assert status == 0
            seconds = time.perf_counter() - started
            print(f"{suffix}, {rows:,} rows: {seconds:.1f} s, {usage.ru_maxrss / 1024:.0f} MiB")
