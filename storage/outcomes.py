"""A run's graded results, for comparing it with others."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from sqlalchemy import Connection, select

from cobeam.storage.tables import Job, Result, Trace

Key = tuple[str, int]  # A question's words, and how often the run has had them before.


@dataclass(frozen=True, slots=True)
class Graded:
    problem_id: str
    answer: str | None
    gold: str
    correct: bool
    distinct_tokens: int
    generated_tokens: int
    judge_tokens: int
    seconds: float


def graded_by_content(connection: Connection, run_id: int) -> dict[Key, Graded]:
    """Load graded results by question, as ids differ between two copies of a dataset."""
    query = (
        select(Job.question, Job.problem_id, Result.answer, Job.gold, Result.verdict == "correct")
        .add_columns(Result.distinct_tokens, Result.generated_tokens, Result.judge_tokens)
        .add_columns(Result.seconds)
        .outerjoin_from(Job, Result)
        .where(Job.run_id == run_id)
        .order_by(Job.id)
    )
    found, seen = {}, Counter[str]()
    for question, *rest in connection.execute(query):
        words = " ".join(question.split())
        graded = Graded(*rest)
        if graded.gold is not None and graded.correct is not None:
            found[words, seen[words]] = graded
        seen[words] += 1
    return found


def trace_marks(connection: Connection, run_id: int) -> dict[str, list[tuple[int | None, bool]]]:
    """Load each trace's answer group and mark, by problem; none unless all are known."""
    query = (
        select(Job.problem_id, Trace.answer_group, Trace.correct)
        .join_from(Trace, Job)
        .where(Job.run_id == run_id, Job.gold.is_not(None))
        .order_by(Job.id, Trace.trace_index)
    )
    marks = defaultdict(list)
    for problem_id, group, correct in connection.execute(query).all():
        if correct is None:
            return {}
        marks[problem_id].append((group, correct))
    return marks
