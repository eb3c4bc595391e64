"""Compare two CBS runs on the problems that they share, such as at `--in-flight` 1 and 8.

python -m bench.same_trail cobeam.db RUN RUN
"""

import sqlite3
import sys
from contextlib import closing

TRAIL = """
    SELECT problem_id, round, text, authors, kept, chosen, step_score, path_score
    FROM v_candidates
    WHERE run = ? AND problem_id IN (SELECT problem_id FROM v_results WHERE run = ?)
    ORDER BY problem_id, candidate_id"""

path, *names = sys.argv[1:]
with closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as database:
    first, second = (database.execute(TRAIL, pair).fetchall() for pair in (names, names[::-1]))
if not first or [row[:-2] for row in first] != [row[:-2] for row in second]:
    sys.exit(f"texts or selections differ ({len(first)} and {len(second)} candidates)")
gap = max(abs(a[n] - b[n]) for a, b in zip(first, second, strict=True) for n in (-2, -1))
print(f"{len(first)} candidates have the same texts and selections; scores differ by {gap:.1e}")
