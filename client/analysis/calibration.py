"""Rates the models of an ensemble for `auto`, by their graded traces of the same problems."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection

from cobeam.storage.outcomes import trace_marks
from cobeam.storage.summary import summarise

# Against the best model. On the tuning problems, a member with a trust of 0.5 still cost accuracy.
_LEAST_TRUST = 2 / 3
_MOST_TIME = 2


@dataclass(frozen=True)
class Trial:
    run: str
    model: str
    right: int
    traces: int
    seconds: float

    @property
    def odds(self) -> float:
        return (self.right + 1) / (self.traces - self.right + 1)


@dataclass(frozen=True)
class Member:
    model: str
    accuracy: float  # Of a single trace.
    seconds: float
    trust: float
    kept: bool
    run: str


def load_trial(connection: Connection, run_id: int) -> Trial:
    summary = summarise(connection, run_id)
    marks = [right for traces in trace_marks(connection, run_id).values() for _, right in traces]
    return Trial(summary["run"], summary["models"], sum(marks), len(marks), summary["seconds"])


def rate_members(trials: Sequence[Trial], *, only_best: bool = False) -> list[Member]:
    """Trust is a model's odds of writing a right trace, over those of the best model."""
    best = max(trials, key=lambda trial: (trial.odds, -trial.seconds))

    def rate(trial: Trial) -> Member:
        trust = round(trial.odds / best.odds, 2)
        near = trust >= _LEAST_TRUST and trial.seconds <= _MOST_TIME * best.seconds
        kept = trial is best if only_best else near
        accuracy = trial.right / trial.traces
        return Member(trial.model, accuracy, round(trial.seconds, 1), trust, kept, trial.run)

    return list(map(rate, trials))
