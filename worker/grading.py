"""Grades outputs that were written earlier: those of a file, or of a stored run."""

import asyncio
from contextlib import closing
from pathlib import Path
from typing import cast

from cobeam.reasoning.answers import Kind, extract_answer
from cobeam.reasoning.errors import InputError
from cobeam.reasoning.prompt import Prompt
from cobeam.scheduler.datasets.columns import Cell, Columns
from cobeam.scheduler.datasets.gold_columns import gold_in, named_gold
from cobeam.scheduler.datasets.golds import Draft
from cobeam.scheduler.datasets.layout import Layout
from cobeam.scheduler.datasets.options import read_options
from cobeam.scheduler.datasets.problems import read_kind, settle
from cobeam.scheduler.files import read_records
from cobeam.scheduler.files.records import Header
from cobeam.storage.database import Database
from cobeam.storage.runs import RunRecord, find_run, load_run
from cobeam.storage.verdicts import Graded, StoredOutput, replace_verdicts, stored_outputs
from cobeam.worker.grader import Grader

_HEADER = Header(["output"], ["output", "gold", "kind", "choices", "id"])


def grade_file(path: Path, kind: Kind | None) -> list[list[str | None]]:
    """Each row's id, kind, answer, gold answer and verdict."""
    ids, drafts, layout = [], [], Layout()
    columns = Columns(layout)
    for row, record in enumerate(read_records(path, _HEADER)):
        if "output" not in record.fields:
            raise record.fault(f"no 'output' among its columns ({', '.join(record.fields)[:200]})")
        options = read_options(record, columns)
        has_options = bool(options.texts)
        # Other tools use `answer` for what they extracted, so it counts only without `gold`.
        if "gold" in record.fields:
            gold = gold_in(record, Cell("gold", record.fields["gold"]), has_options=has_options)
        else:
            gold = named_gold(record, columns, has_options=has_options)
        output, own_kind = record.text("output") or "", kind or read_kind(record)
        about = options.texts, options.labels, record.decimal_commas
        drafts.append(Draft(record.place, output, gold, own_kind, *about))
        ids.append(columns.text(record, "id") or str(row))
    if not drafts:
        raise InputError(f"{path} has no rows in it")
    settle(drafts, layout)

    async def grade(grader: Grader) -> list[list[str | None]]:
        rows: list[list[str | None]] = []
        for row_id, draft in zip(ids, drafts, strict=True):
            settled = cast(Kind, draft.kind)
            answer = extract_answer(draft.text, settled, draft.choices)
            verdict = await grader.grade(answer, draft.gold, settled)
            rows.append([row_id, settled, answer, draft.gold, verdict])
        return rows

    with closing(Grader()) as grader:
        return asyncio.run(grade(grader))


async def grade_stored(grader: Grader, run: RunRecord, stored: StoredOutput) -> Graded:
    problem, text = stored.problem, Prompt(run.template).reply_opening + stored.output
    answer = extract_answer(text, problem.kind, problem.choices, truncated=stored.truncated)
    verdict = await grader.grade(answer, problem.gold, problem.kind)
    return Graded(stored.graded.job_id, answer, verdict)


def regrade_run(database: Database, name: str) -> tuple[int, int]:
    """The run's id, and how many of its verdicts changed."""
    with database.read() as connection, closing(Grader()) as grader:
        run_id = find_run(connection, name)
        run = load_run(connection, run_id)

        async def regrade() -> list[tuple[Graded, Graded]]:
            outputs = stored_outputs(connection, run_id)
            return [(each.graded, await grade_stored(grader, run, each)) for each in outputs]

        pairs = asyncio.run(regrade())
    with database.write() as connection:
        replace_verdicts(connection, run_id, [new for old, new in pairs if new != old])
    return run_id, sum(old.verdict != new.verdict for old, new in pairs)
