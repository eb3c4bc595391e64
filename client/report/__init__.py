"""The page about some runs: as one self-contained file, or served from the database."""

from collections.abc import Iterator, Sequence

from sqlalchemy import Connection

from cobeam.report import overview
from cobeam.report.page import render_page
from cobeam.report.problems import describe_trail, list_problems, pack, with_preview
from cobeam.storage.records import load_records
from cobeam.storage.runs import find_run


def render_report(connection: Connection, names: Sequence[str]) -> Iterator[str]:
    """Write the page with every trail in it. Each is compressed, and unpacked when it is opened."""
    problems = [line for name in names for line in list_problems(connection, name)]
    records = (
        each for name in names for each in load_records(connection, find_run(connection, name))
    )
    return render_page(
        title=", ".join(names),
        sections={name: render(connection, names) for name, render in overview.SECTIONS.items()},
        data={"runs": names, "problems": list(map(with_preview, problems))},
        trails=(pack(describe_trail(record)) for record in records),
    )
