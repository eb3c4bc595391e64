"""Estimates a run's tokens and hours before it starts, from the stored runs of its models."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from statistics import fmean

from sqlalchemy import Connection, select

from cobeam.analysis.wording import counted
from cobeam.reasoning.settings import Settings
from cobeam.storage.progress import run_progress
from cobeam.storage.runs import RunRecord, load_run, run_ids
from cobeam.storage.tables import Job, Result

_MOST_RUNS = 5
_MOST_PROBLEMS = 5000  # Of each run.
_NAMED_RUNS = 3


@dataclass(frozen=True)
class Work:
    """A run that may be started. One without models is a replay."""

    name: str
    method: str
    settings: Settings
    models: Sequence[str]
    dataset: str
    stored_traces: int = 0  # That it would take from other runs.


@dataclass(frozen=True)
class Estimate:
    problems: int | None  # That are left to do.
    tokens: int | None  # To be generated.
    hours: float | None  # On one worker like those that did the stored runs.
    basis: str


@dataclass(frozen=True)
class _Measured:
    problems: int
    solution_tokens: float  # Those generated, over the solutions that a problem has side by side.
    new_tokens: int  # Those that were not reused.
    seconds: float  # For which its workers had any of its problems.


class History:
    def __init__(self, connection: Connection) -> None:
        self._connection, self._ids = connection, run_ids(connection)
        stored = (load_run(connection, run_id) for run_id in reversed(self._ids.values()))
        self.runs = [run for run in stored if run.generators and not run.source_id]
        self._measure = cache(self._measured)

    def estimate(self, work: Work, problems: int | None) -> Estimate:
        if problems is None:
            return Estimate(None, None, None, "the size of its dataset is not known yet")
        if run_id := self._ids.get(work.name):
            problems = max(0, problems - run_progress(self._connection, run_id).done)
        if not work.models:
            return Estimate(problems, 0, None, "a replay generates no traces")
        together = self._nearest(work, work.models)
        groups = [together] if together else [self._nearest(work, [m]) for m in work.models]
        if not all(groups):
            lacking = work.models[[*map(bool, groups)].index(False)]
            return Estimate(
                problems, None, None, f"no stored run of {lacking}; try --limit 8 first"
            )
        lengths, paces = [], []
        for group in groups:
            found = [self._measure(run.name) for run in group]
            lengths.append(sum(m.solution_tokens for m in found) / sum(m.problems for m in found))
            paces.append(sum(m.seconds for m in found) / sum(m.new_tokens for m in found))
        length = min(fmean(lengths), work.settings.most_solution_tokens)
        tokens = length * (
            problems * _breadth(work.settings, len(work.models)) - work.stored_traces
        )
        hours = float(f"{tokens * fmean(paces) / 3600:.2g}")
        runs = [run for group in groups for run in group]
        saving = f"; reuses {counted(work.stored_traces, 'trace')}" * bool(work.stored_traces)
        return Estimate(problems, round(tokens), hours, self._describe(work, runs) + saving)

    def _nearest(self, work: Work, models: Sequence[str]) -> list[RunRecord]:
        """Choose the latest of the runs on exactly these models that are most like the work."""

        def likeness(run: RunRecord) -> tuple[bool, ...]:
            whole = run.declared.fair_sample and not run.typed_settings.halts_traces
            same_method, same_format = run.method == work.method, _has_format(run, work.settings)
            same_size = _breadth_of(run) == _breadth(work.settings, len(work.models))
            return (
                same_format,
                same_method,
                run.dataset == work.dataset,
                same_method or whole,
                same_size,
            )

        own = [run for run in self.runs if {*run.generators} == {*models}]
        own = [run for run in own if self._measure(run.name).new_tokens]
        best = max(map(likeness, own), default=None)
        return [run for run in own if likeness(run) == best][:_MOST_RUNS]

    def _measured(self, name: str) -> _Measured:
        run = next(run for run in self.runs if run.name == name)
        query = (
            select(Job.worker, Job.started_at, Job.ended_at)
            .add_columns(Result.generated_tokens, Result.reused_tokens)
            .join_from(Job, Result)
            .where(Job.run_id == self._ids[name])
            .order_by(Job.worker, Job.started_at)
        )
        rows = self._connection.execute(query.limit(_MOST_PROBLEMS)).all()
        seconds, busy_until = 0.0, dict[str, float]()
        for row in rows:
            until = busy_until.get(row.worker, -math.inf)
            seconds += max(0, row.ended_at - max(row.started_at, until))
            busy_until[row.worker] = max(row.ended_at, until)
        generated = sum(row.generated_tokens for row in rows)
        new_tokens = generated - sum(row.reused_tokens for row in rows)
        return _Measured(len(rows), generated / _breadth_of(run), new_tokens, seconds)

    def _describe(self, work: Work, runs: Sequence[RunRecord]) -> str:
        count = sum(self._measure(run.name).problems for run in runs)
        names = ", ".join(run.name for run in runs[:_NAMED_RUNS]) + ", …" * (
            len(runs) > _NAMED_RUNS
        )
        breadth = _breadth(work.settings, len(work.models))
        gaps = {
            "another method": any(run.method != work.method for run in runs),
            "another dataset": any(run.dataset != work.dataset for run in runs),
            "another format": not all(_has_format(run, work.settings) for run in runs),
            "another size": any(_breadth_of(run) != breadth for run in runs),
        }
        scaled = " and ".join(gap for gap, is_there in gaps.items() if is_there)
        return f"{counted(count, 'problem')} of {names}" + f", scaled from {scaled}" * bool(scaled)


def _breadth(settings: Settings, models: int) -> float:
    """Count the solutions that a problem writes side by side, at most."""
    return (settings.most_tokens(models) or 0) / settings.most_solution_tokens or 1


def _breadth_of(run: RunRecord) -> float:
    return _breadth(run.typed_settings, len(run.generators))


def _has_format(run: RunRecord, settings: Settings) -> bool:
    own = run.typed_settings
    return (own.chat, own.thinking) == (settings.chat, settings.thinking)
