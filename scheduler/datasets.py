"""Reads problems from a benchmark's file or from a user's own."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast, get_args

from cobeam.reasoning.answers import Kind
from cobeam.reasoning.errors import InputError, unknown
from cobeam.reasoning.numbers import bare_number
from cobeam.scheduler.benchmarks import BENCHMARKS, download
from cobeam.scheduler.jsonl import Record, read_records
from cobeam.storage.runs import Problem


@dataclass(frozen=True)
class Dataset:
    name: str
    problems: list[Problem]
    file_hash: str
    defaults: Mapping[str, object] = field(default_factory=dict)  # Settings that it brings along.


def read_dataset(name: str, copy: Path | None) -> Dataset:
    """`name` is a benchmark, of which `copy` may be a local file, or else a path itself."""
    benchmark = BENCHMARKS.get(name)
    if not benchmark and (copy or not (Path(name).suffix or Path(name).exists())):
        raise unknown("benchmark", name, BENCHMARKS)
    path = (copy or download(name)) if benchmark else Path(name)
    digest = hashlib.sha256()
    problems = read_problems(
        path, read_records(path, digest.update), benchmark.kind if benchmark else None
    )
    return Dataset(name, problems, digest.hexdigest(), {"chat": bool(benchmark and benchmark.chat)})


def read_problems(path: Path, records: Iterable[Record], kind: Kind | None = None) -> list[Problem]:
    """Without a `kind`, answers are numbers if every gold one is, and otherwise mathematics."""
    rows: dict[str, tuple[str, str | None, Kind | None]] = {}
    for row, record in enumerate(records):
        problem_id = record.optional_text("id") or str(row)
        if problem_id in rows:
            raise record.fault(f"the id {problem_id!r} is used twice")
        own_kind = kind or _kind(record)
        question = record.optional_text("problem") or record.text("question")
        rows[problem_id] = (question, _gold(record, own_kind), own_kind)
    if not rows:
        raise InputError(f"{path} has no problems in it")
    numeric = all(bare_number(gold) for _, gold, own_kind in rows.values() if gold and not own_kind)
    usual: Kind = "number" if numeric else "math"
    return [
        Problem(problem_id, question, gold, own_kind or usual)
        for problem_id, (question, gold, own_kind) in rows.items()
    ]


def _kind(record: Record) -> Kind | None:
    kind = record.optional_text("kind")
    if kind is not None and kind.lower() not in get_args(Kind):
        raise record.fault(str(unknown("kind", kind, get_args(Kind))))
    return cast(Kind, kind.lower()) if kind else None


def _gold(record: Record, kind: Kind | None) -> str | None:
    if (answer := record.optional_text("answer")) is None:
        return None
    gold = answer.rpartition("####")[2].strip()  # GSM8K has a worked solution before it.
    if kind == "number" and not bare_number(gold):
        raise record.fault(f"the answer {gold[:40]!r} is not a number")
    if not kind and gold.replace(" ", "").isalpha() and len(gold) > 1:
        raise record.fault(f"the answer {gold[:40]!r} is neither a number nor a formula")
    return gold
