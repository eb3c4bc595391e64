"""Compares one problem's stored values with those that follow from its other rows."""

import math
import reprlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from cobeam.reasoning.task import Task

Row = Any  # Of a view, with its columns as attributes.

_KEYS = {
    "v_candidates": ("round", "candidate_id"),
    "v_quotas": ("round", "model"),
    "v_traces": ("trace_index",),
    "v_judgements": ("trace_index", "other_index"),
    "v_events": ("number", "kind"),
}


class Disagreement(Exception):
    """A stored value does not follow from the others."""


@dataclass(frozen=True)
class StoredTrail:
    """One problem's rows of the views."""

    result: Row  # None until the problem is done.
    candidates: Sequence[Row]
    perplexities: Mapping[tuple[int, str], Row]  # By candidate id and model.
    quotas: Sequence[Row]
    traces: Sequence[Row]
    judgements: Sequence[Row]
    exchanges: Sequence[Row]
    events: Sequence[Row]


@dataclass(frozen=True)
class Audit:
    task: Task  # It has no models.
    models: Sequence[str]
    stored: StoredTrail
    regraded: bool
    checked: Counter[str]
    recorded_traces: int | None = None  # In a replay, how many its source has of this problem.

    def expect(self, view: str, row: Row, **due: object) -> None:
        """Raise a Disagreement unless the row has these values."""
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
            self.checked[f"{view}.{column}"] += 1

    def fault(self, view: str, cause: str, row: Row | None = None) -> Disagreement:
        keys = [f"{key} {getattr(row, key)}" for key in _KEYS.get(view, ()) if row]
        return Disagreement(
            ", ".join([view, f"problem {self.task.problem_id}", *keys]) + f": {cause}"
        )


def authors_of(candidate: Row, models: Sequence[str]) -> list[str]:
    """List a step's authors, whose names may themselves have commas."""
    return [model for model in models if f",{model}," in f",{candidate.authors},"]
