"""Cuts a run's problems by one of their dataset's other columns."""

import math
import re
from contextlib import suppress
from typing import Any

from sqlalchemy import Connection, Select, select

from cobeam.reasoning.errors import InputError, unknown
from cobeam.storage.tables import Job, Metadata


class NoSuchColumnError(InputError):
    """The run's dataset has no such column."""


def column_values(connection: Connection, run_id: int, column: str) -> Select[*tuple[Any, ...]]:
    """Select each problem's `job_id`, `problem_id` and `value`, which is null where it has none."""
    problems = select(Job.id.label("job_id"), Job.problem_id).where(Job.run_id == run_id)
    if column == "kind":
        return problems.add_columns(Job.kind.label("value"))
    stored = select(Metadata.name).join(Job).where(Job.run_id == run_id).distinct()
    names = sorted(connection.scalars(stored))
    alike = [name for name in names if name.casefold() == column.casefold()]
    if not alike:
        raise NoSuchColumnError(str(unknown("column", column, [*names, "kind"])))
    name = column if column in alike else alike[0]
    has_it = (Metadata.job_id == Job.id) & (Metadata.name == name)
    return problems.add_columns(Metadata.value).outerjoin(Metadata, has_it)


def in_natural_order(value: str | None) -> tuple[bool, float, list[str]]:
    """Sort numbers by size, "Level 2" before "Level 10", and no value last."""
    with suppress(ValueError):
        if math.isfinite(number := float(value or "")):
            return False, number, []
    parts = re.split(r"(\d+)", (value or "").casefold())
    return value is None, math.inf, [part.zfill(20) if part.isdigit() else part for part in parts]
