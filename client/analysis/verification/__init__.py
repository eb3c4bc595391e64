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
from cobeam.storage.records import load_records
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
        for record in load_records(connection, run_id):
            if record.result:
                job = record.job
                problem = Problem(job.problem_id, job.question, job.gold, job.kind, job.choices)
                task = task_for_grading(problem, record.run, source, grader)
                await _check(
                    Audit(record, record.result, task, checked, regraded=job.id in regraded), grader
                )

    with closing(Grader()) as grader:
        asyncio.run(check_all(grader))
    if not checked:
        raise InputError(f"run {name!r} has no results to verify")
    return checked


async def _check(audit: Audit, grader: Grader) -> None:
    record, result = audit.record, audit.result
    if record.candidates or record.quotas or "beam_width" in record.run.settings:
        check_search(audit)
    try:
        if record.traces or "traces" in record.run.settings:
            await check_traces(audit)
        answer = audit.task.answer_in(result.output, result.truncated)
        audit.expect("v_results", result, answer=answer)
        verdict = await grader.grade(result.answer, record.job.gold, record.job.kind)
        if "timeout" not in (verdict, result.verdict):  # That depends on the machine.
            audit.expect("v_results", result, verdict=verdict)
    except Disagreement as first:
        step = f"cobeam regrade {shlex.quote(record.run.name)}"
        raise Disagreement(f"{first}. If an earlier cobeam graded it, run `{step}`") from None
