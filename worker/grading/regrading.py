"""Extracts, votes and grades a stored run again. No model is needed, unless one grades.

What the run did stands: where it stopped, which traces it pruned, and which ones voted.
"""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import asdict, replace
from itertools import islice

from sqlalchemy import Connection

from cobeam.reasoning.audit import Row
from cobeam.reasoning.task import Outcome, Task
from cobeam.reasoning.trail import OwnAnswer, Trace
from cobeam.reasoning.voting import group_answers, usual_outcome
from cobeam.storage.database import Database
from cobeam.storage.problems import Problem
from cobeam.storage.records import ProblemRecord, load_records
from cobeam.storage.results import Changes, Grade, replace_verdicts
from cobeam.storage.runs import RunRecord, change_grading, load_run, load_source
from cobeam.storage.tables import State
from cobeam.storage.traces import load_traces
from cobeam.worker.grading.grader import Grader
from cobeam.worker.grading.marking import AskGrader, Marker, Rival, Rows, find_rivals

_PROBLEMS_AT_ONCE = 32  # So that a model that grades has a batch.


def regrade_run(database: Database, run_id: int, run: RunRecord, ask: AskGrader) -> int:
    """Regrade a stored run with the grading of `run`, and count the verdicts that changed."""
    with database.read() as connection, closing(Grader()) as grader:
        stored = load_run(connection, run_id)
        regrader = _Regrader(connection, run, grader, ask, _grader_of(run) == _grader_of(stored))

        async def regrade() -> list[Changes]:
            done = (r for r in load_records(connection, run_id) if r.job.state == State.DONE)
            changes: list[Changes] = []
            while batch := list(islice(done, _PROBLEMS_AT_ONCE)):
                changes += await asyncio.gather(*map(regrader.changes, batch))
            return changes

        changes = asyncio.run(regrade())
    with database.write() as connection:
        if run != stored:
            change_grading(connection, run_id, run)
        replace_verdicts(connection, run_id, changes)
    return sum("verdict" in each.result for each in changes)


def _grader_of(run: RunRecord) -> object:
    return [m for m in run.members if m.role == "grader"], run.templates.get("grader_prompt")


def task_for_grading(problem: Problem, run: RunRecord, source: RunRecord, grader: Grader) -> Task:
    """Make a task without models, which reads traces as the `source` that wrote them does."""
    kind, equivalent = problem.kind, grader.lenient(problem.kind)
    task = Task(problem.problem_id, problem.question, source.prompt(kind), (), equivalent, run.seed)
    return replace(task, kind=kind, choices=problem.choices, prompts=source.prompts.get(kind, {}))


async def decide_again(
    task: Task, record: ProblemRecord, traces: Sequence[Trace]
) -> tuple[Outcome, dict[int, float]]:
    """Work out a problem's outcome from these readings of its traces, and each voter's weight."""
    run, result = record.run, record.result
    voted = [
        pair for pair in zip(traces, record.traces, strict=True) if pair[1].vote_weight is not None
    ]
    voters, weights = [trace for trace, _ in voted], [row.vote_weight for _, row in voted]
    if weigh := run.declared.weigh:
        scores = [row.score or 0 for _, row in voted]
        weights = list(weigh(task, run.typed_settings, run.generators, voters, scores))
    if any(event.kind == OwnAnswer.__name__ for event in record.events):
        outcome = Outcome(result.output, result.answer, result.truncated)
    else:
        outcome = await usual_outcome(task, result.output, result.truncated, voters, weights)
    return outcome, {trace.index: weight for trace, weight in zip(voters, weights, strict=True)}


class _Regrader:
    def __init__(
        self,
        connection: Connection,
        run: RunRecord,
        grader: Grader,
        ask: AskGrader,
        same_grader: bool,
    ) -> None:
        self._connection, self._run, self._grader = connection, run, grader
        self._ask, self._same_grader = ask, same_grader
        self._source = load_source(connection, run)

    async def changes(self, stored: ProblemRecord) -> Changes:
        problem, rows = stored.problem, stored.traces
        task = task_for_grading(problem, self._run, self._source, self._grader)
        traces = [read_again(Trace.of_row(row), problem, self._source) for row in rows]
        finals = self._final_answers(problem, traces, rows)
        values: list[dict[str, object]] = [
            {"answer": trace.answer, "final_answer": final}
            for trace, final in zip(traces, finals, strict=True)
        ]
        result: Mapping[str, object] = {}
        marker = Marker(self._grader, problem, self._run)
        if stored.result:
            outcome, weights = await decide_again(task, stored, traces)
            if stored.result.output not in (outcome.output, *(row.text for row in rows)):
                # It was written after the vote, by a plug-in from before `OwnAnswer`.
                outcome = task.outcome(stored.result.output, truncated=stored.result.truncated)
            groups = await group_answers(finals, task.equivalent) if weights else ()
            for trace, new, group in zip(traces, values, groups, strict=False):
                new.update(answer_group=group, vote_weight=weights.get(trace.index))
            grade = await self._grade(marker, task, stored, outcome, values)
            result = _changed(stored.result, asdict(outcome) | asdict(grade))
            for row, final, new in zip(rows, finals, values, strict=True):
                if row.correct is not None or final is not None or not row.stopped:
                    new["correct"] = await marker.mark(final)
        changed = {
            row.trace_index: _changed(row, new) for row, new in zip(rows, values, strict=True)
        }
        return Changes(stored.job.id, result, {index: new for index, new in changed.items() if new})

    async def _grade(
        self, marker: Marker, task: Task, stored: ProblemRecord, outcome: Outcome, values: Rows
    ) -> Grade:
        def rivals() -> list[Rival]:
            traces = [row._asdict() | new for row, new in zip(stored.traces, values, strict=True)]
            return find_rivals(task, traces, [row._asdict() for row in stored.candidates])

        async def ask(request: str) -> str:
            reply: str | None = stored.result.grader_reply
            stands = self._same_grader and outcome.output == stored.result.output
            return reply if stands and reply is not None else await self._ask(request)

        return await marker.grade(task, outcome, rivals, ask)

    def _final_answers(
        self, problem: Problem, traces: Sequence[Trace], rows: Sequence[Row]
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


def _changed(row: Row, values: Mapping[str, object]) -> dict[str, object]:
    return {column: value for column, value in values.items() if value != getattr(row, column)}


def read_again(trace: Trace, problem: Problem, source: RunRecord) -> Trace:
    """Extract a stored trace's answer by today's rules, given the run that wrote it."""
    if trace.stopped or not trace.text:  # An import may have an answer alone.
        return trace
    prompt, cut_off = source.prompt(problem.kind, trace.model), not trace.finished
    answer = prompt.answer_in(trace.text, problem.kind, problem.choices, truncated=cut_off)
    return replace(trace, answer=answer)
