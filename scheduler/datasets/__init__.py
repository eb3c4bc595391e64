"""Turns a benchmark's name, a user's file or a hub dataset into problems."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from cobeam.reasoning.answers import Kind
from cobeam.reasoning.errors import InputError, unknown
from cobeam.scheduler.datasets import hub
from cobeam.scheduler.datasets.benchmarks import BENCHMARKS, download
from cobeam.scheduler.datasets.columns import Columns
from cobeam.scheduler.datasets.files import hash_file, read_records
from cobeam.scheduler.datasets.files.records import Record
from cobeam.scheduler.datasets.layout import Layout
from cobeam.scheduler.datasets.problems import read_problems
from cobeam.storage.problems import Problem

HUB_PREFIX = "hf:"


@dataclass(frozen=True)
class Dataset:
    name: str
    problems: Sequence[Problem]
    file_hash: str
    defaults: Mapping[str, object] = field(default_factory=dict)  # Settings that it brings along.
    columns: str = ""  # Which were used, and which were left out.

    @property
    def kinds(self) -> dict[Kind, int]:
        """How many problems have each kind of answer, the most common first."""
        return dict(Counter(problem.kind for problem in self.problems).most_common())

    def describe(self) -> str:
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in self.kinds.items())
        text = f"{self.name} has {len(self.problems):,} problems; answer kinds: {kinds}"
        if ungraded := sum(problem.gold is None for problem in self.problems):
            text += f"; {ungraded:,} have no gold answer (--answer-column names it)"
        return "\n".join(filter(None, [text, self.columns]))


def read_dataset(name: str, copy: Path | None = None, layout: Layout | None = None) -> Dataset:
    """Read a dataset's problems. `copy` is a local file of the benchmark `name`."""
    layout, benchmark = layout or Layout(), BENCHMARKS.get(name)
    check_dataset_name(name, copy)
    if name.startswith(HUB_PREFIX):
        records, fingerprint = hub.read(name.removeprefix(HUB_PREFIX), layout.config, layout.split)
        problems = read_problems(name, records, columns := Columns(layout))
        return Dataset(name, problems, fingerprint, columns=columns.describe())
    if layout.config or layout.split:
        raise InputError(
            f"--config and --split are for {HUB_PREFIX}ID datasets, which {name} is not"
        )

    path = ((copy or download(name)) if benchmark else Path(name)).expanduser()
    if benchmark:
        ids = layout.id_column or benchmark.id_column
        layout = replace(layout, kind=layout.kind or benchmark.kind, id_column=ids)
    records = read_records(path, layout.header, layout.sheet)
    if benchmark:
        records = map(benchmark.adapt, records)
    problems = read_problems(path, records, columns := Columns(layout))
    defaults = {"chat": bool(benchmark and benchmark.chat)}
    return Dataset(name, problems, hash_file(path), defaults, columns.describe())


def dataset_of_rows(name: str, rows: Sequence[object], layout: Layout) -> Dataset:
    """Make a dataset of questions, or of mappings that are read like a file's rows."""

    def record(number: int, row: object) -> Record:
        if not isinstance(row, str | Mapping):
            raise InputError(f"{name}, row {number}: expected a question or a mapping of columns")
        fields = {"question": row} if isinstance(row, str) else {str(k): row[k] for k in row}
        return Record.of(f"{name}, row {number}", fields)

    records = (record(number, row) for number, row in enumerate(rows))
    problems = read_problems(name, records, columns := Columns(layout))
    digest = hashlib.sha256(repr(rows).encode(errors="replace")).hexdigest()
    return Dataset(name, problems, digest, columns=columns.describe())


def check_dataset_name(name: str, copy: Path | None) -> None:
    might_be_own = name.startswith(HUB_PREFIX) or Path(name).suffix or Path(name).exists()
    if name not in BENCHMARKS and (copy or not might_be_own):
        raise unknown("benchmark", name, BENCHMARKS)
