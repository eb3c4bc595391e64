"""The sections above the problems, as HTML. A served page loads them one after the other."""

from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from typing import Any

from markupsafe import Markup
from sqlalchemy import Connection

from cobeam.analysis import pivot
from cobeam.analysis.comparison import ComparedRun, Pair, compare
from cobeam.analysis.shares import shares_by_round
from cobeam.plots import Plot
from cobeam.reasoning.grading import CAUSES
from cobeam.report.page import render_section
from cobeam.storage.cells import cells_of, experiment_names, measure_cells
from cobeam.storage.runs import find_run
from cobeam.storage.summary import failures, summarise

_CHARTS = {
    "budget": "Accuracy against cost",
    "capable": "Steps from capable models",
    "bands": "Judge prompts by bands",
}


def accuracy(connection: Connection, names: Sequence[str]) -> Markup:
    ids = [find_run(connection, name) for name in names]
    runs: list[dict[str, Any]] = [
        summarise(connection, run_id) | {"failures": failures(connection, run_id)} for run_id in ids
    ]
    whole = [
        (name, measure_cells(connection, name, "accuracy"))
        for name in experiment_names(connection)
        if {cell.run_id for cell in cells_of(connection, name)} <= {*ids}
    ]
    return render_section(
        "accuracy",
        runs=runs,
        datasets=[Path(run["dataset"]).name for run in runs],  # A report gets passed around.
        causes={
            cause: text for cause, text in CAUSES.items() if any(r[f"wrong_{cause}"] for r in runs)
        },
        experiments=[
            (name, pivot.pivot_texts(cells), pivot.caption(cells)) for name, cells in whole
        ],
    )


def analysis(connection: Connection, names: Sequence[str]) -> Markup:
    sides = [ComparedRun(connection, name) for name in names]
    pairs = [pair for two in combinations(sides, 2) if (pair := Pair.of(*two)).shared]
    plots = {title: Plot.of(kind, sides) for kind, title in _CHARTS.items()}
    if len({row["bands"] for row in plots[_CHARTS["bands"]].rows} - {None}) < 2:
        del plots[_CHARTS["bands"]]
    return render_section(
        "analysis",
        charts=[(title, plot, _inline(plot)) for title, plot in plots.items() if plot.rows],
        comparisons=compare(pairs),
        shares=[(side, rounds) for side in sides if (rounds := shares_by_round(side))],
    )


def _inline(plot: Plot) -> Markup:
    """Draw a plot as an element of the page. Matplotlib has escaped its text."""
    from cobeam.plots.drawing import as_bytes

    document = as_bytes(plot.figure(), "svg").decode()
    return Markup(document[document.index("<svg") :])


SECTIONS = {"accuracy": accuracy, "analysis": analysis}
