"""Compares one problem's stored values with those that follow from its other rows."""

import math
import reprlib
from collections import Counter

from cobeam.reasoning.task import Task
from cobeam.storage.records import AnyRow, ProblemRecord

_KEYS = {
    "v_candidates": ("round", "candidate_id"),
    "v_quotas": ("round", "model"),
    "v_traces": ("trace_index",),
    "v_judgements": ("trace_index", "other_index"),
}


class Disagreement(Exception):
    pass


class Audit:
    def __init__(
        self,
        record: ProblemRecord,
        result: AnyRow,
        task: Task,
        checked: Counter[str],
        *,
        regraded: bool,
    ) -> None:
        self.record, self.result, self.task, self.regraded = record, result, task, regraded
        self._checked = checked

    def expect(self, view: str, row: AnyRow, **due: object) -> None:
        for column, value in due.items():
            stored = getattr(row, column)
            if isinstance(value, float) and isinstance(stored, float):
                same = math.isclose(stored, value, rel_tol=1e-9)
            else:
                same = stored == value
            if not same:
                found, wanted = reprlib.repr(stored), reprlib.repr(value)
                raise self.fault(
                    view, f"{column} is {found}, but the other rows give {wanted}", row
                )
            self._checked[f"{view}.{column}"] += 1

    def fault(self, view: str, cause: str, row: AnyRow | None = None) -> Disagreement:
        keys = [f"{key} {getattr(row, key)}" for key in _KEYS.get(view, ()) if row]
        return Disagreement(
            ", ".join([view, f"problem {self.task.problem_id}", *keys]) + f": {cause}"
        )
