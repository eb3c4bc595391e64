"""Compare the trails of two CBS runs in one SQLite file, such as `--in-flight` 1 and 8.

python -m bench.same_trail cobeam.db RUN RUN
"""

import sqlite3
import sys
from contextlib import closing

TRAIL = """
    SELECT problem_id, round, text, authors, kept, chosen, step_score, path_score
    FROM v_candidates WHERE run = ? ORDER BY problem_id, candidate_id"""

path, *names = sys.argv[1:]
with closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as database:
    first, second = (database.execute(TRAIL, [name]).fetchall() for name in names)
if not first or [row[:-2] for row in first] != [row[:-2] for row in second]:
    sys.exit(f"texts or selections differ ({len(first)} and {len(second)} candidates)")
gap = max(abs(a[n] - b[n]) for a, b in zip(first, second, strict=True) for n in (-2, -1))
print(f"{len(first)} candidates have the same texts and selections; scores differ by {gap:.1e}")
