"""A run's problems as rows, and back again."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from sqlalchemy import Connection, delete, insert, select

from cobeam.reasoning.answers import Kind
from cobeam.reasoning.answers.choices import list_choices
from cobeam.reasoning.prompts import Turn, spell_out
from cobeam.storage.tables import Base, Job, Metadata, State

PROBLEM_COLUMNS: tuple[Any, ...] = (
    *(Job.problem_id, Job.question, Job.gold, Job.kind),
    *(Job.choices, Job.turns, Job.accepted),
)

_ROWS_PER_INSERT = 2000


@dataclass(frozen=True, slots=True)
class Problem:
    problem_id: str
    question: str  # As the models see it: with its context and its options.
    gold: str | None
    kind: Kind
    choices: Sequence[str] = ()
    # If it came as a chat, the turns before the last. `question` begins with them, spelt out.
    turns: Sequence[Turn] | None = None
    accepted: Sequence[str] | None = None  # Answers that count beside `gold`.
    metadata: Mapping[str, str] = field(default_factory=dict, compare=False)  # Its other columns.

    @classmethod
    def of_row(cls, row: Any) -> "Problem":
        return cls(*(getattr(row, column.key) for column in PROBLEM_COLUMNS))

    @property
    def golds(self) -> list[str]:
        """Every answer that counts as right."""
        return [] if self.gold is None else [self.gold, *(self.accepted or ())]

    @property
    def content(self) -> list[str | None]:
        """All that decides its result."""
        return [self.problem_id, self.question, self.gold, self.kind, *(self.accepted or ())]

    @property
    def variant(self) -> str | None:
        """The key of its prompts, which problems with the same earlier turns share."""
        if not self.turns:
            return None
        return f"{self.kind}:{hashlib.sha256(json.dumps(self.turns).encode()).hexdigest()[:24]}"

    @property
    def texts(self) -> list[str]:
        """What it says: its question, or each of its turns."""
        earlier = self.turns or ()
        return [*(text for _, text in earlier), self.question.removeprefix(spell_out(earlier))]

    @property
    def stem(self) -> str:
        """The question without its options."""
        return self.question.removesuffix(list_choices(self.choices))


def add_problems(connection: Connection, run_id: int, problems: Sequence[Problem]) -> None:
    rows = (
        {column.key: getattr(problem, column.key) for column in PROBLEM_COLUMNS}
        | {"run_id": run_id, "variant": problem.variant}
        for problem in problems
    )
    insert_in_batches(connection, Job, rows)
    _add_metadata(connection, run_id, problems)


def replace_metadata(connection: Connection, run_id: int, problems: Sequence[Problem]) -> None:
    """Give the run's problems the other columns that their dataset has now."""
    if _load_metadata(connection, run_id) != {
        p.problem_id: p.metadata for p in problems if p.metadata
    }:
        own = select(Job.id).where(Job.run_id == run_id)
        connection.execute(delete(Metadata).where(Metadata.job_id.in_(own)))
        _add_metadata(connection, run_id, problems)


def load_problems(connection: Connection, run_id: int, *states: State) -> list[Problem]:
    """Load the run's problems that are in one of these states, without their metadata."""
    query = select(*PROBLEM_COLUMNS).where(Job.state.in_(states or State), Job.run_id == run_id)
    return [Problem(*row) for row in connection.execute(query.order_by(Job.id))]


def with_metadata(
    connection: Connection, run_id: int, problems: Sequence[Problem]
) -> list[Problem]:
    found = _load_metadata(connection, run_id)
    return [replace(each, metadata=found.get(each.problem_id, {})) for each in problems]


def insert_in_batches(
    connection: Connection, table: type[Base], rows: Iterable[Mapping[str, Any]]
) -> None:
    rest = iter(rows)
    while batch := list(islice(rest, _ROWS_PER_INSERT)):
        connection.execute(insert(table), batch)


def _add_metadata(connection: Connection, run_id: int, problems: Sequence[Problem]) -> None:
    if not any(problem.metadata for problem in problems):
        return
    stored = connection.execute(select(Job.problem_id, Job.id).where(Job.run_id == run_id))
    job_ids = {row.problem_id: row.id for row in stored}
    rows = (
        {"job_id": job_ids[problem.problem_id], "name": name, "value": value}
        for problem in problems
        for name, value in problem.metadata.items()
    )
    insert_in_batches(connection, Metadata, rows)


def _load_metadata(connection: Connection, run_id: int) -> dict[str, dict[str, str]]:
    query = select(Job.problem_id, Metadata.name, Metadata.value).join_from(Metadata, Job)
    found: dict[str, dict[str, str]] = defaultdict(dict)
    for problem_id, name, value in connection.execute(query.where(Job.run_id == run_id)):
        found[problem_id][name] = value
    return found
