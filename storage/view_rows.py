"""Some runs' rows of one view, with the same types from either database."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

from sqlalchemy import Boolean, Connection, Select, column, select, text

from cobeam.reasoning.errors import unknown
from cobeam.storage.tables import Base

ORDERS = {
    "results": (),
    "jobs": (),
    "metadata": ("name",),
    "models": ("position",),
    "prompts": ("model",),
    "candidates": ("candidate_id",),
    "perplexities": ("candidate_id", "model"),
    "quotas": ("round", "model"),
    "traces": ("trace_index",),
    "judgements": ("trace_index", "other_index"),
    "exchanges": ("number",),
    "events": ("number",),
}

_IN_THE_DATASETS_ORDER = """
    JOIN (SELECT r.name AS run, j.problem_id, j.id AS job_number
          FROM jobs j JOIN runs r ON r.id = j.run_id) AS numbered USING (run, problem_id)"""

_TYPES: dict[str, type] = {
    each.name: each.type.python_type
    for stored in Base.metadata.sorted_tables
    for each in stored.columns
    if each.type.python_type in (bool, int, float)
} | {"kept": bool, "candidate_id": int, "parent_id": int}


class ViewRows:
    def __init__(self, connection: Connection, runs: Sequence[str], name: str) -> None:
        if name not in ORDERS:
            raise unknown("table", name, ORDERS)
        self._connection, self._runs, self._name = connection, runs, name
        own = list(connection.execute(text(f"SELECT * FROM v_{name} LIMIT 0")).keys())
        self.columns = own if "run" in own else ["run", "problem_id", *own]
        known = {} if name == "metadata" else _TYPES  # Its `value` is text, unlike a candidate's.
        self.types = {each: known.get(each, str) for each in self.columns}

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        return chain.from_iterable(map(self._of_run, self._runs))

    def _of_run(self, run: str) -> Iterator[tuple[Any, ...]]:
        source = f"v_{self._name}"
        if self._name == "perplexities":
            source += " JOIN v_candidates USING (candidate_id)"
        by_problem = [] if self._name == "models" else ["job_number"]
        source += _IN_THE_DATASETS_ORDER * len(by_problem)
        typed = [column(c, Boolean if self.types[c] is bool else None) for c in self.columns]
        query: Select[*tuple[Any, ...]] = select(*typed).select_from(text(source))
        query = query.where(column("run") == run).order_by(
            *map(column, (*by_problem, *ORDERS[self._name]))
        )
        return map(tuple, self._connection.execute(query.execution_options(yield_per=1000)))
