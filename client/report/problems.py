"""What the page knows about each problem."""

import base64
import gzip
import json
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from cobeam.reasoning.audit import Row, authors_of
from cobeam.report.mathematics import with_mathematics
from cobeam.storage.records import ProblemRecord


def describe_problem(record: ProblemRecord) -> dict[str, Any]:
    """Give a problem's line in the list."""
    job, result = record.job, record.result
    return {
        "id": job.problem_id,
        "question": job.question,
        "gold": job.gold,
        "answer": result and result.answer,
        "verdict": result.verdict if result else job.state,
        "truncated": bool(result and result.truncated),
    }


def pack_trail(record: ProblemRecord, models: Sequence[str]) -> str:
    """Compress one problem's trail, so that the page unpacks only those that are opened."""
    verdicts, scorers = defaultdict(list), record.scorers
    for row in record.judgements:
        verdicts[row.trace_index].append([row.other_index, row.probability, bool(row.same)])

    def step(row: Row) -> dict[str, Any]:
        return _pick(row, "round", "kept", "chosen", "finished", "repetition", "visits") | {
            "id": row.candidate_id,
            "parent": row.parent_id,
            "text": with_mathematics(row.text.strip()),
            "authors": [models.index(model) for model in authors_of(row, record.run.generators)],
            "scores": [f"{row.step_score:.2f}", f"{row.path_score:.3f}"],
            "perplexities": [
                [models.index(model), f"{found.perplexity:.2f}"]
                for model in scorers
                if (found := record.perplexities.get((row.candidate_id, model)))
            ],
        }

    def trace(row: Row) -> dict[str, Any]:
        columns = ("model", "tokens", "finished", "stopped", "answer", "final_answer", "correct")
        columns_of_pruning = ("cluster", "fell_back", "probe_answer", "vote_weight", "score")
        return _pick(row, "trace_index", *columns, *columns_of_pruning) | {
            "text": with_mathematics(row.text.strip()),
            "last_line": row.text.strip().rpartition("\n")[2][:200],
            "verdicts": verdicts[row.trace_index],
        }

    trail = {
        "question": with_mathematics(record.job.question),
        "output": with_mathematics(record.result.output.strip()) if record.result else None,
        "error": record.job.error,
        "unit": record.run.length_unit,
        "upper_bound": record.run.upper_bound,
        "steps": list(map(step, record.candidates)),
        "quotas": [[row.round, models.index(row.model), row.quota] for row in record.quotas],
        "traces": list(map(trace, record.traces)),
        "votes": list(record.tally.items()),
        "events": [[row.kind, row.data] for row in record.events],
        "exchanges": [
            _pick(e, "round", "role", "model", "request", "reply") for e in record.exchanges
        ],
    }
    packed = gzip.compress(json.dumps(trail, separators=(",", ":")).encode(), 6, mtime=0)
    return base64.b64encode(packed).decode()


def _pick(row: Row, *columns: str) -> dict[str, Any]:
    return {column: getattr(row, column) for column in columns}
