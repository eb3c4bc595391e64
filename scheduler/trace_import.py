"""Stores a file of recorded traces as a run that others can replay."""

from collections.abc import Iterator
from pathlib import Path

from cobeam.reasoning.answers import extract_answer
from cobeam.reasoning.chat_marks import open_section
from cobeam.reasoning.errors import InputError
from cobeam.reasoning.prompts import PLACEHOLDER
from cobeam.reasoning.trail import Trace
from cobeam.scheduler.datasets.columns import Columns
from cobeam.scheduler.datasets.files import hash_file, read_records
from cobeam.scheduler.datasets.files.records import Record
from cobeam.scheduler.datasets.layout import Layout
from cobeam.scheduler.datasets.problems import read_problems
from cobeam.scheduler.planning import check_name, hash_problems
from cobeam.storage import jobs, runs, traces
from cobeam.storage.database import Database
from cobeam.storage.problems import Problem
from cobeam.storage.runs import package_versions

IMPORT = "import"

_MOST_TRACES = 4096


def import_traces(database: Database, path: Path, name: str, layout: Layout) -> None:
    """Store all of the file, or none. It is read twice, so only one line is in memory."""
    problems = read_problems(path, read_records(path, layout.header), Columns(layout))
    digest = hash_file(path)
    run = runs.RunRecord(
        name=check_name(name),
        method=IMPORT,
        settings={},
        template=f"{PLACEHOLDER}\n",
        seed=0,
        dataset=str(path),
        dataset_hash=digest,
        problems_hash=hash_problems(problems),
        priority=0,
        packages=package_versions(),
        members=(),
        length_unit="words",
    )
    with database.write() as connection:
        if name in runs.run_ids(connection):
            raise InputError(f"run {name!r} exists; use another --name")
        run_id = runs.create_run(connection, run, problems)
        for record, problem in zip(read_records(path, layout.header), problems, strict=False):
            traces.add_imported(connection, run_id, problem.problem_id, _traces(record, problem))
        if hash_file(path) != digest:
            raise InputError(f"{path} changed while it was read")
        jobs.mark_imported(connection, run_id)


def _traces(record: Record, problem: Problem) -> Iterator[tuple[Trace, bool | None]]:
    entries = record.fields.get("traces")
    if not (isinstance(entries, list) and 0 < len(entries) <= _MOST_TRACES):
        raise record.fault(f"'traces' must be a list of 1 to {_MOST_TRACES} traces")
    for index, entry in enumerate(entries):
        place = f"{record.place}, trace {index}"
        own = Record.of(place, entry if isinstance(entry, dict) else {"text": entry})
        fields = own.fields
        if fields.get("text") is None:
            raise own.fault("no 'text'")
        if not isinstance(correct := fields.get("correct"), bool | None):
            raise own.fault("'correct' must be true or false")
        text, model = own.text("text") or "", own.text("model") or "unknown"
        answer = extract_answer(text, problem.kind, problem.choices)
        yield Trace(index, model, text, len(text.split()), not open_section(text), answer), correct
