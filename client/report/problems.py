"""What the page knows about each problem: its line in the list, and its trail."""

import base64
import gzip
import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from sqlalchemy import Connection, func, select

from cobeam.reasoning.audit import Row, authors_of
from cobeam.reasoning.grading import CAUSES
from cobeam.report.mathematics import answer_with_mathematics, preview, with_mathematics
from cobeam.storage.records import ProblemRecord
from cobeam.storage.runs import find_run
from cobeam.storage.tables import Job, Result


def list_problems(connection: Connection, run: str) -> Iterator[dict[str, Any]]:
    """Give what the list is searched and filtered by."""
    query = (
        select(Job.problem_id.label("id"), Job.question, Job.gold, Job.kind, Result.answer)
        .add_columns(func.coalesce(Result.verdict, Job.state).label("verdict"), Result.truncated)
        .outerjoin_from(Job, Result)
        .where(Job.run_id == find_run(connection, run))
    )
    return ({"run": run, **row._asdict()} for row in connection.execute(query.order_by(Job.id)))


def with_preview(line: dict[str, Any]) -> dict[str, Any]:
    return line | {"preview": preview(line["question"])}


def pack(trail: dict[str, Any]) -> str:
    packed = gzip.compress(json.dumps(trail, separators=(",", ":")).encode(), 6, mtime=0)
    return base64.b64encode(packed).decode()


def describe_trail(record: ProblemRecord) -> dict[str, Any]:
    run, job, result, activity = record.run, record.job, record.result, record.activity
    return {
        "run": run.name,
        "id": job.problem_id,
        "method": run.method,
        "models": run.generators,
        "verdict": result.verdict if result else job.state,
        "question": with_mathematics(job.question),
        "golds": [answer_with_mathematics(gold) for gold in record.problem.golds],
        "result": result and _result(result),
        "error": job.error,
        "activity": activity and {"text": activity.describe(), "lengths": activity.trace_tokens},
        "unit": run.length_unit,
        "upper_bound": run.upper_bound,
        "clustering": run.typed_settings.report_labels.get("clustering"),
        "steps": _steps(record),
        "quotas": [
            [row.round, run.generators.index(row.model), row.quota] for row in record.quotas
        ],
        "traces": _traces(record),
        "votes": [
            {"answer": answer_with_mathematics(answer), "weight": weight, "voters": voters}
            for (answer, weight), voters in zip(record.tally.items(), record.voters, strict=True)
        ],
        "events": [[row.kind, row.data] for row in record.events],
        "exchanges": [
            _pick(e, "round", "role", "model", "request", "reply") for e in record.exchanges
        ],
    }


def _result(result: Row) -> dict[str, Any]:
    return _pick(result, "truncated", "graded_by", "grader_reply") | {
        "answer": answer_with_mathematics(result.answer),
        "output": with_mathematics(result.output.strip()),
        "cause": CAUSES.get(result.cause),
    }


def _steps(record: ProblemRecord) -> list[dict[str, Any]]:
    models, scorers = record.run.generators, record.scorers
    return [
        _pick(row, "round", "kept", "chosen", "finished", "repetition", "visits")
        | {
            "id": row.candidate_id,
            "parent": row.parent_id,
            "text": with_mathematics(row.text.strip()),
            "authors": [models.index(model) for model in authors_of(row, models)],
            "scores": [f"{row.step_score:.2f}", f"{row.path_score:.3f}"],
            "perplexities": [
                [models.index(model), f"{found.perplexity:.2f}"]
                for model in scorers
                if (found := record.perplexities.get((row.candidate_id, model)))
            ],
        }
        for row in record.candidates
    ]


def _traces(record: ProblemRecord) -> list[dict[str, Any]]:
    verdicts = defaultdict(list)
    for row in record.judgements:
        verdicts[row.trace_index].append([row.other_index, row.probability, bool(row.same)])
    columns = ("trace_index", "model", "tokens", "finished", "stopped", "correct", "reused")
    answers = ("answer", "final_answer", "probe_answer")
    return [
        _pick(row, *columns, "cluster", "fell_back", "vote_weight", "score")
        | {column: answer_with_mathematics(getattr(row, column)) for column in answers}
        | {
            "text": with_mathematics(row.text.strip()),
            "slips": record.reasons_for_weight(row),
            "verdicts": verdicts[row.trace_index],
        }
        for row in record.traces
    ]


def _pick(row: Row, *columns: str) -> dict[str, Any]:
    return {column: getattr(row, column) for column in columns}
