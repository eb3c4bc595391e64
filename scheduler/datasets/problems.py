"""Makes problems of a file's rows: all of them, or none."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import cast, get_args

from cobeam.reasoning.answers import Kind
from cobeam.reasoning.answers.choices import list_choices
from cobeam.reasoning.errors import InputError, unknown
from cobeam.reasoning.prompts import spell_out
from cobeam.scheduler.datasets import golds
from cobeam.scheduler.datasets.columns import Cell, Columns
from cobeam.scheduler.datasets.files.records import Record
from cobeam.scheduler.datasets.gold_columns import (
    accepted_answers,
    agreed_gold,
    named_gold,
    possible_golds,
)
from cobeam.scheduler.datasets.golds import Draft
from cobeam.scheduler.datasets.layout import Layout
from cobeam.scheduler.datasets.metadata import read_metadata, without
from cobeam.scheduler.datasets.options import read_options, split_options, with_distractors
from cobeam.scheduler.datasets.questions import put_before, read_question
from cobeam.storage.problems import Problem

_LONGEST_ID = 500


def read_problems(source: object, records: Iterable[Record], columns: Columns) -> list[Problem]:
    """Read every row. A problem without an id goes by its row, counted from 0."""
    drafts: dict[str, Draft] = {}
    fallbacks, metadata = _Fallbacks(columns), {}
    for row, record in enumerate(records):
        # lm-evaluation-harness logs a document once for each of its filters.
        document = record.text("doc_id") if {"doc_id", "filter"} <= record.fields.keys() else None
        problem_id = columns.text(record, "id") or document or str(row)
        draft, reply = _draft(record, columns)
        if earlier := drafts.get(problem_id):
            if document and (earlier.text, earlier.gold) == (draft.text, draft.gold):
                continue
            place = earlier.place.rpartition(", ")[2]
            raise record.fault(f"the id {problem_id!r} is used twice; it is also at {place}")
        if len(problem_id) > _LONGEST_ID:
            raise record.fault(f"the id is longer than {_LONGEST_ID} characters")
        drafts[problem_id], metadata[problem_id] = draft, read_metadata(record, columns.used)
        fallbacks.consider(record, draft, reply)
    if not drafts:
        raise InputError(f"{source} has no problems in it")
    for role, name in columns.never_found().items():
        raise InputError(f"{source} has no column {name!r}, which --{role}-column names")
    fallbacks.apply()
    for draft in drafts.values():
        _take_options_from_question(draft)
    settle(list(drafts.values()), columns.layout)
    used = columns.used
    return [_problem(key, draft, without(metadata.pop(key), used)) for key, draft in drafts.items()]


def read_kind(record: Record) -> Kind | None:
    kind = record.text("kind")
    if kind is not None and kind.lower() not in get_args(Kind):
        cause = unknown("kind", kind, get_args(Kind))
        raise record.fault(f"{cause} (--kind overrides this column)")
    return cast(Kind, kind.lower()) if kind else None


def settle(drafts: Sequence[Draft], layout: Layout) -> None:
    """Give every draft a kind, and gold answers in the form of that kind."""
    _settle_golds(drafts, layout)
    others = [(draft, replace(draft, gold=each)) for draft in drafts for each in draft.accepted]
    _settle_golds([other for _, other in others], layout)
    for draft, _ in others:
        draft.accepted = ()
    for draft, other in others:
        if other.gold and other.gold not in (draft.gold, *draft.accepted):
            draft.accepted = (*draft.accepted, other.gold)


def _settle_golds(drafts: Sequence[Draft], layout: Layout) -> None:
    golds.rewrite_numbers([d for d in drafts if d.gold and not d.choices])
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


class _Fallbacks:
    """The gold answers in labels and solutions, which count if no row turns out to have another."""

    def __init__(self, columns: Columns) -> None:
        self._columns, self._needed = columns, True
        self._golds: list[tuple[Draft, str | None]] = []
        self._paths: dict[str, None] = {}
        self._fault: InputError | None = None

    def consider(self, record: Record, draft: Draft, reply: Cell | None) -> None:
        self._needed &= draft.gold is None
        if self._needed and not self._fault:
            try:
                found = possible_golds(
                    record, self._columns, reply, has_options=bool(draft.choices)
                )
                self._golds.append((draft, agreed_gold(record, found)))
                self._paths |= dict.fromkeys(found)
            except InputError as fault:
                self._fault = fault

    def apply(self) -> None:
        if not self._needed:
            return
        if self._fault:
            raise self._fault
        self._columns.use("answer", self._paths)
        for draft, gold in self._golds:
            draft.gold = gold


def _problem(key: str, draft: Draft, metadata: Mapping[str, str]) -> Problem:
    question = spell_out(draft.turns) + draft.text + list_choices(draft.choices)
    kind = cast(Kind, draft.kind)
    about = draft.choices, draft.turns or None, draft.accepted or None, metadata
    return Problem(key, question, draft.gold, kind, *about)


def _draft(record: Record, columns: Columns) -> tuple[Draft, Cell | None]:
    """Read a row. Give the reply too, if its question is a chat that has one."""
    question, parents, turns, reply = read_question(record, columns)
    options = read_options(record, columns, parents)
    gold = named_gold(record, columns, has_options=bool(options.texts))
    if gold and not options.texts:
        options = with_distractors(record, columns, question, gold)
        gold = None if options.texts else gold
    if options.gold and not gold:
        gold = f"({options.gold})"
    accepted = accepted_answers(record, columns)
    gold = gold or next(iter(accepted), None)
    question = put_before(columns.text(record, "context", parents), question)
    kind = columns.layout.kind or read_kind(record)
    about = options.texts, options.labels, record.decimal_commas, tuple(turns), accepted
    return Draft(record.place, question, gold, kind, *about), reply


def _take_options_from_question(draft: Draft) -> None:
    """Split off the options that a question ends in, if its gold answer could be one of them."""
    if draft.choices or draft.kind not in (None, "choice"):
        return
    is_letter = draft.kind == "choice" or bool(golds.LETTER.fullmatch(draft.gold or ""))
    stem, choices = split_options(draft.text, inline=draft.gold is not None or is_letter)
    if choices and (is_letter or draft.gold is None or golds.names_option(draft.gold, choices)):
        draft.text, draft.choices = stem, choices
