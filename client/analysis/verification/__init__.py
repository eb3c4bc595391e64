"""Works a run's decisions out again from its stored rows, and names the first that differs."""

import asyncio
import shlex
from collections import Counter
from contextlib import closing

from sqlalchemy import Connection

from cobeam.analysis.verification.audit import Audit, Disagreement
from cobeam.analysis.verification.searches import check_search
from cobeam.analysis.verification.traces import check_traces
from cobeam.reasoning.errors import InputError
from cobeam.storage.records import load_stories
from cobeam.storage.runs import Problem, find_run, load_run, load_source
from cobeam.storage.verdicts import regraded_jobs
from cobeam.worker.grading.grader import Grader
from cobeam.worker.grading.regrading import task_for_grading


def verify_run(connection: Connection, name: str) -> Counter[str]:
    """How many values of each kind were checked. It raises Disagreement."""
    checked, run_id = Counter[str](), find_run(connection, name)
    source = load_source(connection, load_run(connection, run_id))
    regraded = regraded_jobs(connection, run_id)

    async def check_all(grader: Grader) -> None:
        for story in load_stories(connection, run_id):
            if story.result:
                job = story.job
                problem = Problem(job.problem_id, job.question, job.gold, job.kind, job.choices)
                task = task_for_grading(problem, story.run, source, grader)
                await _check(
                    Audit(story, story.result, task, checked, regraded=job.id in regraded), grader
                )

    with closing(Grader()) as grader:
        asyncio.run(check_all(grader))
    if not checked:
        raise InputError(f"run {name!r} has no results to verify")
    return checked


async def _check(audit: Audit, grader: Grader) -> None:
    story, result = audit.story, audit.result
    if story.candidates or story.quotas or "beam_width" in story.run.settings:
        check_search(audit)
    try:
        if story.traces or "traces" in story.run.settings:
            await check_traces(audit)
        answer = audit.task.answer_in(result.output, result.truncated)
        audit.expect("v_results", result, answer=answer)
        verdict = await grader.grade(result.answer, story.job.gold, story.job.kind)
        if "timeout" not in (verdict, result.verdict):  # That depends on the machine.
            audit.expect("v_results", result, verdict=verdict)
    except Disagreement as first:
        step = f"cobeam regrade {shlex.quote(story.run.name)}"
        raise Disagreement(f"{first}. If an earlier cobeam graded it, run `{step}`") from None
