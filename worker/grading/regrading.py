"""Extracts, votes and grades a stored run again, with no model.

What the run did stands: where it stopped, which traces it pruned, and which ones voted.
"""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import asdict

from sqlalchemy import Connection

from cobeam.reasoning.methods import METHODS
from cobeam.reasoning.task import Outcome, Task
from cobeam.reasoning.trail import Trace
from cobeam.reasoning.voting import group_answers, vote
from cobeam.storage.database import Database
from cobeam.storage.records import AnyRow
from cobeam.storage.runs import Problem, RunRecord, find_run, load_run, load_source
from cobeam.storage.traces import load_traces, trace_in
from cobeam.storage.verdicts import Changes, StoredProblem, replace_verdicts, stored_problems
from cobeam.worker.grading.grader import Grader
from cobeam.worker.solving.recordings import read_again


def regrade_run(database: Database, name: str) -> tuple[int, int]:
    """Regrade a run, and give its id and how many of its verdicts changed."""
    with database.read() as connection, closing(Grader()) as grader:
        run_id = find_run(connection, name)
        regrader = _Regrader(connection, load_run(connection, run_id), grader)

        async def regrade() -> list[Changes]:
            return [await regrader.changes(each) for each in stored_problems(connection, run_id)]

        changes = asyncio.run(regrade())
    with database.write() as connection:
        replace_verdicts(connection, run_id, changes)
    return run_id, sum("verdict" in each.result for each in changes)


def task_for_grading(problem: Problem, run: RunRecord, source: RunRecord, grader: Grader) -> Task:
    """Make a task without models, which reads traces as the `source` that wrote them does."""
    about = problem.problem_id, problem.question, source.prompt(problem.kind)
    return Task(*about, (), grader.lenient(problem.kind), run.seed, problem.kind, problem.choices)


def weigh_again(
    run: RunRecord, task: Task, voters: Sequence[Trace], rows: Sequence[AnyRow]
) -> Sequence[float]:
    """Give the stored weights of these voters, or new ones if they depend on the answers."""
    method = METHODS.get(run.method)
    if not (method and method.weigh):
        return [row.vote_weight for row in rows]
    settings = method.settings.model_validate(run.settings)
    return method.weigh(task, settings, run.generators, voters, [row.score or 0 for row in rows])


class _Regrader:
    def __init__(self, connection: Connection, run: RunRecord, grader: Grader) -> None:
        self._connection, self._run, self._grader = connection, run, grader
        self._source = load_source(connection, run)

    async def changes(self, stored: StoredProblem) -> Changes:
        problem, rows = stored.problem, stored.traces
        task = task_for_grading(problem, self._run, self._source, self._grader)
        traces = [read_again(trace_in(row), problem, self._source) for row in rows]
        finals = self._final_answers(problem, traces, rows)
        values: list[dict[str, object]] = [
            {"answer": trace.answer, "final_answer": final}
            for trace, final in zip(traces, finals, strict=True)
        ]
        result: Mapping[str, object] = {}
        if stored.result:
            outcome = await self._vote(task, stored.result, traces, rows, finals, values)
            verdict = await self._grader.grade(outcome.answer, problem.gold, problem.kind)
            result = _changed(stored.result, {**asdict(outcome), "verdict": verdict})
        for row, final, new in zip(rows, finals, values, strict=True):
            if row.correct is not None:
                verdict = await self._grader.grade(final, problem.gold, problem.kind)
                new["correct"] = verdict == "correct"
        changed = {
            row.trace_index: _changed(row, new) for row, new in zip(rows, values, strict=True)
        }
        return Changes(stored.job_id, result, {index: new for index, new in changed.items() if new})

    async def _vote(
        self,
        task: Task,
        result: AnyRow,
        traces: Sequence[Trace],
        rows: Sequence[AnyRow],
        finals: Sequence[str | None],
        values: Sequence[dict[str, object]],
    ) -> Outcome:
        """Take the vote again if one chose the output, and note its groups and weights."""
        voted = [place for place, row in enumerate(rows) if row.vote_weight is not None]
        if all(rows[place].text != result.output for place in voted):
            answer = task.answer_in(result.output, result.truncated)
            return Outcome(result.output, answer, result.truncated)
        for new, group in zip(values, await group_answers(finals, task.equivalent), strict=True):
            new["answer_group"] = group
        voters = [traces[place] for place in voted]
        weights = weigh_again(self._run, task, voters, [rows[place] for place in voted])
        for place, weight in zip(voted, weights, strict=True):
            values[place]["vote_weight"] = weight
        return await vote(task, voters, weights)

    def _final_answers(
        self, problem: Problem, traces: Sequence[Trace], rows: Sequence[AnyRow]
    ) -> list[str | None]:
        """Find what each trace said in the end. A replay's source has those that it stopped."""
        finals = [
            row.final_answer if t.stopped else t.answer for t, row in zip(traces, rows, strict=True)
        ]
        if self._run.source_id and any(trace.stopped for trace in traces):
            found = load_traces(self._connection, self._run.source_id, problem.problem_id)
            wholes = {w.index: w for w in found if w.tokens <= self._run.settings["max_tokens"]}
            for place, trace in enumerate(traces):
                if trace.stopped and trace.index in wholes:
                    finals[place] = read_again(wholes[trace.index], problem, self._source).answer
        return finals


def _changed(row: AnyRow, values: Mapping[str, object]) -> dict[str, object]:
    return {column: value for column, value in values.items() if value != getattr(row, column)}
