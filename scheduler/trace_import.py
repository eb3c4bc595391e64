"""Stores a file of recorded traces as a run that others can replay."""

import re
from collections.abc import Iterator
from pathlib import Path

from cobeam.reasoning.answers import extract_answer
from cobeam.reasoning.chat_marks import open_section
from cobeam.reasoning.errors import InputError
from cobeam.reasoning.prompts import PLACEHOLDER
from cobeam.reasoning.trail import RecordedProbes, Trace
from cobeam.scheduler.datasets.columns import Columns, member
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
    digest, every = hash_file(path), _probe_every(next(read_records(path, layout.header)))
    run = runs.RunRecord(
        name=check_name(name),
        method=IMPORT,
        settings={} if every is None else {runs.PROBE_EVERY: every},
        template=f"{PLACEHOLDER}\n",
        seed=0,
        dataset=str(path),
        dataset_hash=digest,
        problems_hash=hash_problems(problems),
        priority=0,
        packages=package_versions(),
        members=(),
        length_unit="words" if every is None else "tokens",
    )
    with database.write() as connection:
        if name in runs.run_ids(connection):
            raise InputError(f"run {name!r} exists; use another --name")
        run_id = runs.create_run(connection, run, problems)
        for record, problem in zip(read_records(path, layout.header), problems, strict=False):
            traces.add_imported(
                connection, run_id, problem.problem_id, _traces(record, problem, every)
            )
        if hash_file(path) != digest:
            raise InputError(f"{path} changed while it was read")
        jobs.mark_imported(connection, run_id)


def _probe_every(record: Record) -> int | None:
    """Read how often the traces were probed, or 0; None if they have text."""
    entries = record.fields.get("traces")
    first = entries[0] if isinstance(entries, list) and entries else None
    if (
        not isinstance(first, dict)
        or member(first, "text") is not None
        or member(first, "tokens") is None
    ):
        return None
    return _count(record, runs.PROBE_EVERY) if record.text(runs.PROBE_EVERY) else 0


def _count(record: Record, key: str) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", text := record.text(key) or ""):
        raise record.fault(f"{key!r} must be a whole number of tokens")
    return int(text)


def _traces(
    record: Record, problem: Problem, every: int | None
) -> Iterator[tuple[Trace, bool | None]]:
    entries = record.fields.get("traces")
    if not (isinstance(entries, list) and 0 < len(entries) <= _MOST_TRACES):
        raise record.fault(f"'traces' must be a list of 1 to {_MOST_TRACES} traces")
    if _probe_every(record) != every:
        raise record.fault("it differs from the first row in 'probe_every', or in having text")
    for index, entry in enumerate(entries):
        place = f"{record.place}, trace {index}"
        own = Record.of(place, entry if isinstance(entry, dict) else {"text": entry})
        if not isinstance(correct := own.fields.get("correct"), bool | None):
            raise own.fault("'correct' must be true or false")
        model = own.text("model") or "unknown"
        if every is not None:
            yield _without_text(own, index, model, every), correct
            continue
        if own.fields.get("text") is None:
            raise own.fault("no 'text', nor 'tokens' and 'answer' in its place")
        text = own.text("text") or ""
        answer = extract_answer(text, problem.kind, problem.choices)
        yield Trace(index, model, text, len(text.split()), not open_section(text), answer), correct


def _without_text(record: Record, index: int, model: str, every: int) -> Trace:
    if "answer" not in record.fields:
        raise record.fault("a trace without 'text' needs an 'answer', which may be null")
    if not isinstance(said := record.fields.get("probes") or [], list):
        raise record.fault("'probes' must be a list of answers")
    probes = RecordedProbes(every, [record.as_text("probes", each) for each in said])
    return Trace(
        index, model, "", _count(record, "tokens"), True, record.text("answer"), probes=probes
    )
