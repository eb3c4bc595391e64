"""Figures for a paper, each with the numbers behind it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection

from cobeam.analysis.comparison import ComparedRun
from cobeam.analysis.selection import runs_named
from cobeam.plots import budget, papers
from cobeam.reasoning.errors import InputError, unknown

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Row = dict[str, Any]

# For each kind: what gives its rows, and what a run needs in order to have any.
KINDS: dict[str, tuple[Callable[[Sequence[ComparedRun]], list[Row]], str]] = {
    "budget": (budget.rows, "graded results that cost tokens; replay an import first"),
    "capable": (papers.capable_rows, "a search of several models, beside a greedy run of each"),
    "time": (papers.time_rows, "results"),
    "bands": (papers.bands_rows, "results of prune with gate=sketch or gate=none"),
}


@dataclass(frozen=True)
class Plot:
    kind: str
    rows: list[Row]  # One for each point or bar. Its `runs` are those that it is a mean over.
    left_out: list[str]  # The runs that it has nothing of.

    @classmethod
    def of(cls, kind: str, sides: Sequence[ComparedRun]) -> "Plot":
        if kind not in KINDS:
            raise unknown("kind of plot", kind, KINDS)
        rows = KINDS[kind][0](sides)
        drawn = {name for row in rows for name in row["runs"]}
        inputs = {s.name for s in sides if kind == "capable" and s.run.declared.rates_model}
        return cls(kind, rows, [side.name for side in sides if side.name not in drawn | inputs])

    @classmethod
    def read(cls, connection: Connection, kind: str, names: Sequence[str]) -> "Plot":
        """Work it out for these runs and experiments."""
        return cls.of(kind, [ComparedRun(connection, run) for run in runs_named(connection, names)])

    @property
    def needs(self) -> str:
        return KINDS[self.kind][1]

    def check_not_empty(self) -> None:
        if not self.rows:
            raise InputError(f"there is nothing to plot: a {self.kind} plot needs {self.needs}")

    def figure(self) -> "Figure":
        from cobeam.plots.drawing import draw  # Matplotlib is slow to import.

        self.check_not_empty()
        return draw(self.kind, self.rows)
