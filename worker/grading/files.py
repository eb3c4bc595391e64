"""Grades the outputs in a file."""

import asyncio
from contextlib import closing
from pathlib import Path
from typing import cast

from cobeam.reasoning.answers import Kind, extract_answer
from cobeam.reasoning.errors import InputError
from cobeam.reasoning.methods import method_or_stand_in
from cobeam.scheduler.datasets.columns import Cell, Columns
from cobeam.scheduler.datasets.files import read_records
from cobeam.scheduler.datasets.files.records import Header
from cobeam.scheduler.datasets.gold_columns import accepted_answers, gold_in, named_gold
from cobeam.scheduler.datasets.golds import Draft
from cobeam.scheduler.datasets.layout import Layout
from cobeam.scheduler.datasets.options import read_options
from cobeam.scheduler.datasets.problems import read_kind, settle
from cobeam.storage.problems import Problem
from cobeam.worker.grading.grader import Grader
from cobeam.worker.grading.marking import grade_answer

COLUMNS = ("id", "kind", "answer", "gold", "verdict")
_HEADER = Header(["output"], ["output", "gold", "kind", "choices", "id"])


def grade_file(path: Path, kind: Kind | None, tolerance: str = "") -> list[list[str | None]]:
    """Give each row's id, kind, answer, gold answer and verdict."""
    ids, drafts, layout = [], [], Layout()
    columns, grading = Columns(layout), method_or_stand_in("").resolve({"tolerance": tolerance}, {})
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
        accepted = accepted_answers(record, columns)
        gold = gold or next(iter(accepted), None)
        drafts.append(Draft(record.place, output, gold, own_kind, *about, accepted=accepted))
        ids.append(columns.text(record, "id") or str(row))
    if not drafts:
        raise InputError(f"{path} has no rows in it")
    settle(drafts, layout)

    async def grade(grader: Grader) -> list[list[str | None]]:
        rows: list[list[str | None]] = []
        for row_id, draft in zip(ids, drafts, strict=True):
            settled = cast(Kind, draft.kind)
            answer = extract_answer(draft.text, settled, draft.choices)
            problem = Problem(row_id, "", draft.gold, settled, accepted=draft.accepted)
            verdict = await grade_answer(grader, answer, problem, grading)
            rows.append([row_id, settled, answer, draft.gold, verdict])
        return rows

    with closing(Grader()) as grader:
        return asyncio.run(grade(grader))
