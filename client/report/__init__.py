"""One self-contained HTML page about some runs."""

import base64
import hashlib
from collections.abc import Iterator, Sequence
from importlib.resources import files
from itertools import combinations
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from sqlalchemy import Connection

from cobeam.analysis.comparison import ComparedRun, Pair, compare
from cobeam.report.problems import describe_problem, pack_trail
from cobeam.report.scatter import scatter
from cobeam.report.shares import Shares
from cobeam.storage.records import load_records
from cobeam.storage.summary import summarise


def render_report(connection: Connection, names: Sequence[str]) -> Iterator[str]:
    sides = [ComparedRun(connection, name) for name in names]
    summaries = [summarise(connection, side.run_id) for side in sides]
    pairs = [pair for two in combinations(sides, 2) if (pair := Pair.of(*two)).shared]
    models = list(dict.fromkeys(model for side in sides for model in side.run.generators))
    shares = [Shares(side, sides) for side in sides]
    problems, trails = [], []
    for number, (side, tally) in enumerate(zip(sides, shares, strict=True)):
        for record in load_records(connection, side.run_id):
            tally.add(record)
            problems.append({"run": number, **describe_problem(record)})
            trails.append(pack_trail(record, models))

    script = (files(__name__) / "report.js").read_text(encoding="utf-8")
    environment = Environment(
        loader=PackageLoader(__name__, "."), autoescape=True, undefined=StrictUndefined
    )
    environment.filters["percent"] = lambda share: "" if share is None else f"{share:.1%}"
    return environment.get_template("report.html").generate(
        runs=summaries,
        datasets=[Path(side.run.dataset).name for side in sides],  # A report gets passed around.
        curves={side.name: side.curves for side in sides if side.curves},
        comparisons=compare(pairs),
        scatter=scatter(summaries),
        shares=[tally for tally in shares if tally.lock_in],
        models=models,
        data={"runs": names, "models": models, "problems": problems},
        trails=trails,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
