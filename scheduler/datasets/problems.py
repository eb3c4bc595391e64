"""Makes problems of a file's rows: all of them, or none."""

from collections import Counter
from collections.abc import Iterable
from typing import cast, get_args

from cobeam.reasoning.answers import Kind
from cobeam.reasoning.answers.choices import list_choices
from cobeam.reasoning.errors import InputError, unknown
from cobeam.scheduler.datasets import golds
from cobeam.scheduler.datasets.golds import Draft
from cobeam.scheduler.datasets.layout import Layout
from cobeam.scheduler.datasets.options import read_options, split_listed_options
from cobeam.scheduler.files.records import Record
from cobeam.storage.runs import Problem

_LONGEST_ID = 500


def read_problems(source: object, records: Iterable[Record], layout: Layout) -> list[Problem]:
    """A problem without an id goes by its row, counted from 0."""
    drafts: dict[str, Draft] = {}
    missing = dict(layout.named)
    for row, record in enumerate(records):
        problem_id = layout.text(record, "id") or str(row)
        if problem_id in drafts:
            earlier = drafts[problem_id].place.rpartition(", ")[2]
            raise record.fault(f"the id {problem_id!r} is used twice; it is also at {earlier}")
        if len(problem_id) > _LONGEST_ID:
            raise record.fault(f"the id is longer than {_LONGEST_ID} characters")
        drafts[problem_id] = _draft(record, layout)
        missing = {role: name for role, name in missing.items() if name not in record.fields}
    if not drafts:
        raise InputError(f"{source} has no problems in it")
    for role, name in missing.items():
        raise InputError(f"{source} has no column {name!r}, which --{role}-column names")
    settle(list(drafts.values()), layout)
    return [
        Problem(key, d.text + list_choices(d.choices), d.gold, cast(Kind, d.kind), d.choices)
        for key, d in drafts.items()
    ]


def read_kind(record: Record) -> Kind | None:
    kind = record.text("kind")
    if kind is not None and kind.lower() not in get_args(Kind):
        cause = unknown("kind", kind, get_args(Kind))
        raise record.fault(f"{cause} (--kind overrides this column)")
    return cast(Kind, kind.lower()) if kind else None


def settle(drafts: list[Draft], layout: Layout) -> None:
    """Give every draft a kind, and a gold answer in the form of that kind."""
    inferred = [draft for draft in drafts if draft.kind is None]
    for draft in inferred:
        draft.kind = golds.infer_kind(draft)
    golds.check_not_mistyped(inferred)
    kinds = Counter(draft.kind for draft in drafts if draft.kind and draft.kind != "choice")
    usual = kinds.most_common(1)[0][0] if kinds else "math"
    for draft in inferred:
        draft.kind = draft.kind or usual
        if draft.kind == "number" and kinds["math"]:  # Such problems may be answered in formulas.
            draft.kind = "math"
    golds.settle_letters(
        [d for d in drafts if d.kind == "choice" and d.gold], layout.choice_answers
    )
    for draft in drafts:
        if draft.kind != "choice":
            draft.gold = golds.settle_gold(draft)


def _draft(record: Record, layout: Layout) -> Draft:
    if (question := layout.text(record, "question")) is None:
        if record.fields.keys() & layout.names["question"]:
            raise record.fault("the question is blank")
        columns = ", ".join(record.fields)[:200]
        raise record.fault(f"no question among its columns ({columns}); add --question-column")
    answer, kind = layout.text(record, "answer"), layout.kind or read_kind(record)
    gold = golds.final_part(answer) if answer else None
    choices = read_options(record, layout)
    if not choices and (kind == "choice" or (not kind and golds.LETTER.fullmatch(gold or "A"))):
        question, choices = split_listed_options(question)
    if context := layout.text(record, "context"):
        question = f"{context}\n{question}"
    return Draft(record.place, question, gold or None, kind, choices)
