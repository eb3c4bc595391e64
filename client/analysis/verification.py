"""Works a run's decisions out again from its stored rows, and names the first that differs."""

import asyncio
import logging
import shlex
from collections import Counter
from contextlib import closing

from sqlalchemy import Connection

from cobeam.reasoning.audit import Audit, Disagreement
from cobeam.reasoning.errors import InputError
from cobeam.reasoning.grading import read_verdict
from cobeam.reasoning.trail import Trace
from cobeam.storage.records import ProblemRecord, load_records
from cobeam.storage.results import regraded_jobs
from cobeam.storage.runs import find_run, load_run, load_source
from cobeam.storage.traces import traces_by_problem
from cobeam.worker.grading.grader import Grader
from cobeam.worker.grading.marking import Marker
from cobeam.worker.grading.regrading import decide_again, task_for_grading

log = logging.getLogger(__name__)


def verify_run(connection: Connection, name: str) -> Counter[str]:
    """Count the values of each kind that were checked, or raise Disagreement."""
    checked, run_id = Counter[str](), find_run(connection, name)
    run, regraded = load_run(connection, run_id), regraded_jobs(connection, run_id)
    source = load_source(connection, run)
    recorded = traces_by_problem(connection, run.source_id) if run.source_id else {}

    async def check_all(grader: Grader) -> None:
        for record in (each for each in load_records(connection, run_id) if each.result):
            task = task_for_grading(record.problem, run, source, grader)
            about = record.job.id in regraded, checked, recorded.get(record.job.problem_id)
            audit = Audit(task, run.generators, record, *about)
            await _check(audit, record, grader)

    try:
        with closing(Grader()) as grader:
            asyncio.run(check_all(grader))
    except Disagreement as first:
        if str(first).startswith(("v_candidates", "v_quotas")):  # Grading has no say in those.
            raise
        step = f"cobeam regrade {shlex.quote(name)}"
        raise Disagreement(f"{first}. If an earlier cobeam graded it, run `{step}`") from None
    if not checked:
        raise InputError(f"run {name!r} has no results to verify")
    if not run.declared.summary:
        log.warning("%s is not installed here, so only votes and grades were checked", run.method)
    if run.retirement:
        log.warning(
            "it followed an earlier rule of %s, so its weights were taken as stored", run.method
        )
    return checked


async def _check(audit: Audit, record: ProblemRecord, grader: Grader) -> None:
    method, result = record.run.declared, record.result
    if method.replays and not record.traces:
        raise audit.fault("v_traces", "it has no rows")
    for check in method.verify:
        await check(audit, record.run.typed_settings)
    outcome, weights = await decide_again(audit.task, record, [*map(Trace.of_row, record.traces)])
    for row in record.traces if method.weigh else ():
        audit.expect("v_traces", row, vote_weight=weights.get(row.trace_index))
    audit.expect("v_results", result, output=outcome.output, answer=outcome.answer)
    verdict = await Marker(grader, record.problem, record.run).by_rules(result.answer)
    if result.graded_by:
        verdict = "correct" if read_verdict(result.grader_reply or "") else "wrong"
    if "timeout" not in (verdict, result.verdict):  # That depends on the machine.
        audit.expect("v_results", result, verdict=verdict)
