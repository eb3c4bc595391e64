"""Grades one problem's outcome as its run says, and finds why it is not right."""

from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from cobeam.reasoning.chat_marks import reply_of
from cobeam.reasoning.grading import Cause, GradingSettings, grader_request, read_verdict
from cobeam.reasoning.task import Outcome, Task, Verdict
from cobeam.storage.problems import Problem
from cobeam.storage.results import Grade
from cobeam.storage.runs import RunRecord
from cobeam.worker.grading.grader import Grader

AskGrader = Callable[[str], Awaitable[str]]
Rows = Sequence[Mapping[str, Any]]


class Rival(NamedTuple):
    """An answer that the method had within reach."""

    answer: str | None
    was_pruned: bool


@dataclass(frozen=True)
class Marker:
    grader: Grader
    problem: Problem
    run: RunRecord

    @property
    def is_for_model(self) -> bool:
        """Whether a model has the last word on this problem."""
        problem = self.problem
        return bool(self.run.grading.grader and problem.kind == "text" and problem.golds)

    async def by_rules(self, answer: str | None) -> Verdict:
        return await grade_answer(self.grader, answer, self.problem, self.run.grading)

    async def mark(self, answer: str | None) -> bool | None:
        """Say whether a trace's answer is right; None where the rules cannot tell."""
        if self.is_for_model or not self.problem.golds:
            return None
        return await self.by_rules(answer) == "correct"

    async def grade(
        self, task: Task, outcome: Outcome, rivals: Callable[[], Sequence[Rival]], ask: AskGrader
    ) -> Grade:
        """Grade by the rules and, if they find a text wrong, by the run's grader."""
        verdict, graded_by, reply = await self.by_rules(outcome.answer), None, None
        if self.is_for_model and verdict != "correct" and (request := self._request(task, outcome)):
            reply = await ask(request)
            if (is_right := read_verdict(reply)) is not None:
                verdict, graded_by = "correct" if is_right else "wrong", self.run.grading.grader
        is_miss = verdict not in ("correct", "ungraded")
        cause = await self._cause(verdict, outcome, rivals()) if is_miss else None
        return Grade(verdict, cause, graded_by, reply)

    def _request(self, task: Task, outcome: Outcome) -> str | None:
        response = reply_of(task.prompt.reply_opening + outcome.output, task.prompt.marks)
        if not response.strip() or (outcome.truncated and outcome.answer is None):
            return None
        template = self.run.templates["grader_prompt"]
        return grader_request(template, self.problem.question, self.problem.golds, response)

    async def _cause(self, verdict: Verdict, outcome: Outcome, rivals: Sequence[Rival]) -> Cause:
        right = [r for r in set(rivals) if await self.by_rules(r.answer) == "correct"]
        if right:
            return "pruned" if all(rival.was_pruned for rival in right) else "outvoted"
        if outcome.truncated:
            return "cut_off"
        return verdict if verdict in ("unparsed", "timeout") else "none_right"


async def grade_answer(
    grader: Grader, answer: str | None, problem: Problem, settings: GradingSettings
) -> Verdict:
    """Give the answer's best verdict against any of the accepted ones."""
    verdicts = set()
    for gold in problem.golds:
        if answer and problem.kind in ("number", "math") and settings.is_close(answer, gold):
            return "correct"
        if (verdict := await grader.grade(answer, gold, problem.kind)) == "correct":
            return verdict
        verdicts.add(verdict)
    return "timeout" if "timeout" in verdicts else next(iter(verdicts), "ungraded")


def find_rivals(task: Task, traces: Rows, candidates: Rows) -> list[Rival]:
    """List the answers of a problem's traces, and of its paths that reached an end."""
    rivals = [
        Rival(
            trace["final_answer"] or (trace["probe_answer"] if trace["stopped"] else None),
            trace["stopped"] or (trace["cluster"] is not None and trace["vote_weight"] is None),
        )
        for trace in traces
    ]
    steps = {step["candidate_id"]: step for step in candidates}
    last_round = max((step["kept_until"] or 0 for step in steps.values()), default=0)

    def texts(step: Mapping[str, Any] | None) -> Iterator[str]:
        while step:
            yield step["text"]
            step = steps.get(step["parent_id"])

    for step in (step for step in steps.values() if step["finished"]):
        answer = task.answer_in("".join(reversed([*texts(step)])), truncated=False)
        rivals.append(Rival(answer, (step["kept_until"] or 0) < last_round))
    return rivals
