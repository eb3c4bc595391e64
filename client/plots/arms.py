"""Groups runs into arms, which differ only in their seeds, and arms into sweeps of one setting."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from sqlalchemy import select

from cobeam.analysis.comparison import ComparedRun
from cobeam.storage.outcomes import Key
from cobeam.storage.summary import wilson_interval
from cobeam.storage.tables import Cell

_NO_EFFECT = ("reuse", "run_tokens")


@dataclass(frozen=True)
class Arm:
    sides: Sequence[ComparedRun]
    label: str
    dataset: str

    @property
    def first(self) -> ComparedRun:
        return self.sides[0]

    @property
    def problems(self) -> int:
        """How many are graded, on average."""
        return round(fmean(len(side.graded) for side in self.sides))

    def row(self, **values: Any) -> dict[str, Any]:
        about = {"dataset": self.dataset, "series": self.label}
        return about | values | {"runs": [side.name for side in self.sides]}


@dataclass(frozen=True)
class Sweep:
    arms: Sequence[Arm]  # In the order of the setting.
    setting: str | None  # None for one arm alone.

    @property
    def label(self) -> str:
        first = self.arms[0]
        if not self.setting:
            return first.label
        words = [
            w for w in first.label.split(" ") if all(w in a.label.split(" ") for a in self.arms)
        ]
        return f"{' '.join(words) or first.first.run.method}, by {self.setting}"


def find_arms(sides: Sequence[ComparedRun]) -> list[Arm]:
    """Give an arm for each run, or for the runs of one cell of an experiment."""
    groups, files = defaultdict(list), _dataset_labels(sides)
    for side in sides:
        cell = side.connection.execute(select(Cell).where(Cell.run_id == side.run_id)).first()
        if cell:
            groups[cell.experiment, cell.arm, cell.dataset].append(side)
        else:
            groups[None, side.name, files[side.name]].append(side)
    labels = [key[1:] for key in groups]
    return [
        Arm(
            own,
            _marked(f"{experiment}/{arm}" if labels.count((arm, data)) > 1 else arm, own[0]),
            data,
        )
        for (experiment, arm, data), own in groups.items()
    ]


def find_sweeps(arms: Sequence[Arm]) -> list[Sweep]:
    """Join the arms that differ in one number alone, the longest sweeps first."""
    candidates = defaultdict(list)
    for arm in arms:
        run = arm.first.run
        settings = {key: value for key, value in run.settings.items() if key not in _NO_EFFECT}
        for key in (key for key, value in settings.items() if type(value) in (int, float)):
            # A default may follow the swept setting, so only what the user chose must agree.
            given = settings if run.chosen is None else run.chosen
            others = {each: settings.get(each) for each in given if each not in (key, *_NO_EFFECT)}
            alike = [run.method, [m.name for m in run.members], run.problems_hash, run.length_unit]
            candidates[key, json.dumps([alike, others], sort_keys=True)].append(arm)
    sweeps, left = [], list(arms)
    for (key, _), own in sorted(candidates.items(), key=lambda each: -len(each[1])):
        own = sorted((a for a in own if a in left), key=lambda a: a.first.run.settings[key])
        if 1 < len(own) == len({arm.first.run.settings[key] for arm in own}):
            sweeps.append(Sweep(own, key))
            left = [arm for arm in left if arm not in own]
    sweeps += (Sweep([arm], None) for arm in left)
    return sorted(sweeps, key=lambda sweep: min(map(arms.index, sweep.arms)))


def with_interval(name: str, share: float, problems: int) -> dict[str, float]:
    """Give a share of the problems with its 95% Wilson interval."""
    low, high = wilson_interval(share * problems, problems)
    return {name: share, f"{name}_low": min(low, share), f"{name}_high": max(high, share)}


def _dataset_labels(sides: Sequence[ComparedRun]) -> dict[str, str]:
    """Name each run's dataset. Runs that share no problem, as of two splits, get two names."""
    labels, questions = {}, defaultdict[str, list[set[Key]]](list)
    for side in sorted(sides, key=lambda side: -len(side.graded)):
        sets = questions[name := Path(side.run.dataset).name]
        shared = (
            n for n, own in enumerate(sets) if not side.graded or not own.isdisjoint(side.graded)
        )
        if (number := next(shared, len(sets))) == len(sets):
            sets.append({*side.graded})
        labels[side.name] = name + f", other problems ({number + 1})" * bool(number)
    return labels


def _marked(label: str, side: ComparedRun) -> str:
    remarks = {"upper bound": side.run.upper_bound, "model-graded": side.run.grading.grader}
    return label + "".join(f" ({text})" for text, holds in remarks.items() if holds)
