"""Compares runs in pairs, on the problems that each pair shares."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from statistics import fmean
from typing import Any

from sqlalchemy import Connection

from cobeam.analysis.selection import runs_named
from cobeam.analysis.statistics import Paired, holm, majority_at, pass_at
from cobeam.reasoning.errors import InputError
from cobeam.storage.outcomes import Graded, graded_by_content, trace_marks
from cobeam.storage.runs import find_run, load_run
from cobeam.storage.slices import NoSuchColumnError, column_values, in_natural_order

LEVEL = 0.05
COSTS = ("distinct_tokens", "generated_tokens", "judge_tokens", "seconds")


class ComparedRun:
    def __init__(self, connection: Connection, name: str) -> None:
        self.name, self.run_id = name, find_run(connection, name)
        self.run = load_run(connection, self.run_id)
        self.graded = graded_by_content(connection, self.run_id)
        self.connection = connection

    def values_of(self, column: str) -> dict[str, str | None]:
        """Give each problem's value in one of its dataset's other columns."""
        rows = self.connection.execute(column_values(self.connection, self.run_id, column))
        return {row.problem_id: row.value for row in rows}

    @cached_property
    def marks(self) -> list[list[tuple[int | None, bool]]]:
        """Each problem's traces, as their answer group and mark, if they are a fair sample."""
        fair = self.run.declared.fair_sample
        return list(trace_marks(self.connection, self.run_id).values()) if fair else []

    @property
    def most_traces(self) -> int:
        """How many of those every problem has."""
        return min(map(len, self.marks), default=0)

    @cached_property
    def curves(self) -> dict[str, dict[int, float]]:
        """pass@k and majority@k over all its problems."""
        if (most := self.most_traces) < 2:
            return {}
        sizes = sorted({*(2**n for n in range(most.bit_length())), most})
        rights = [[correct for _, correct in traces] for traces in self.marks]
        return {
            "pass_at_k": {k: fmean(pass_at(k, each) for each in rights) for k in sizes},
            "majority_at_k": {k: fmean(majority_at(k, t) for t in self.marks) for k in sizes},
        }


@dataclass(frozen=True)
class Pair:
    a: ComparedRun
    b: ComparedRun
    shared: Sequence[tuple[Graded, Graded]]
    slice: Mapping[str, str | None] = field(default_factory=dict)  # Its `by` and `value`, if any.

    @classmethod
    def of(cls, a: ComparedRun, b: ComparedRun) -> "Pair":
        return cls(a, b, [(own, b.graded[key]) for key, own in a.graded.items() if key in b.graded])

    def slices(self, column: str) -> list["Pair"]:
        """Cut the shared problems by a column, which either run may have."""
        try:
            side, values = 0, self.a.values_of(column)
        except NoSuchColumnError:
            side, values = 1, self.b.values_of(column)
        groups = defaultdict(list)
        for both in self.shared:
            groups[values[both[side].problem_id]].append(both)
        return [
            replace(self, shared=groups[value], slice={"by": column, "value": value})
            for value in sorted(groups, key=in_natural_order)
        ]

    def flips(self) -> list[dict[str, Any]]:
        return [
            {
                "right": (self.a if a.correct else self.b).name,
                "wrong": (self.b if a.correct else self.a).name,
                "right_problem_id": right.problem_id,
                "wrong_problem_id": wrong.problem_id,
                "wrong_answer": wrong.answer,
                "gold": wrong.gold,
                **self.slice,
            }
            for a, b in self.shared
            if a.correct != b.correct
            for right, wrong in [(a, b) if a.correct else (b, a)]
        ]

    def record(self) -> dict[str, Any]:
        only_a = [a.problem_id for a, b in self.shared if a.correct and not b.correct]
        only_b = [b.problem_id for a, b in self.shared if b.correct and not a.correct]
        both, size = sum(a.correct and b.correct for a, b in self.shared), len(self.shared)
        table = Paired(both, len(only_a), len(only_b), size - both - len(only_a) - len(only_b))
        low, high = table.interval()
        record: dict[str, Any] = {
            "run_a": self.a.name,
            "run_b": self.b.name,
            **self.slice,
            "shared": size,
            "accuracy_a": (both + len(only_a)) / size,
            "accuracy_b": (both + len(only_b)) / size,
            "difference": table.difference,
            "difference_low": low,
            "difference_high": high,
            "p_value": table.p_value(),
        }
        for place, (tag, side, ids) in enumerate((("a", self.a, only_a), ("b", self.b, only_b))):
            own = {cost: fmean(getattr(p[place], cost) for p in self.shared) for cost in COSTS}
            about = {
                "right_only_in": ids,
                "unshared": 0 if self.slice else len(side.graded) - size,
                "length_unit": side.run.length_unit,
                "replayed": side.run.source_id is not None,
                "upper_bound": side.run.upper_bound,
                "grader": side.run.grading.grader or None,
                "tolerance": side.run.grading.tolerance or None,
                **({} if self.slice else side.curves),
            }
            record |= {f"{key}_{tag}": value for key, value in (own | about).items()}
        return record


def pair_up(connection: Connection, names: Sequence[str], by: str | None = None) -> list[Pair]:
    """Pair the runs, or each slice of them. An experiment's runs pair only where they overlap."""
    runs = runs_named(connection, names)
    if len(runs) < 2 or len(set(names)) < len(names):
        raise InputError("name at least two runs, each of them once, or an experiment")
    pairs = [
        Pair.of(*sides) for sides in combinations([ComparedRun(connection, n) for n in runs], 2)
    ]
    overlapping = [pair for pair in pairs if pair.shared]
    for pair in pairs:
        if not pair.shared and ({pair.a.name, pair.b.name} <= {*names} or not overlapping):
            raise InputError(f"runs {pair.a.name!r} and {pair.b.name!r} share no graded problem")
    return _sliced(overlapping, by) if by else overlapping


def _sliced(pairs: Sequence[Pair], column: str) -> list[Pair]:
    slices, lacking = [], None
    for pair in pairs:
        try:
            slices += pair.slices(column)
        except NoSuchColumnError as error:  # Another dataset of an experiment may have it.
            lacking = error
    if lacking and not slices:
        raise lacking
    return slices


def compare(pairs: Sequence[Pair]) -> list[dict[str, Any]]:
    """Give a row for each pair. `difference` is `run_a`'s accuracy minus `run_b`'s."""
    records = [pair.record() for pair in pairs]
    for record, corrected in zip(records, holm([r["p_value"] for r in records]), strict=True):
        record |= {"p_holm": corrected, "within_noise": corrected >= LEVEL}
    return records
