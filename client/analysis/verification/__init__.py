"""Works a run's decisions out again from its stored rows, and names the first that differs."""

import asyncio
from collections import Counter
from contextlib import closing

from sqlalchemy import Connection

from cobeam.analysis.verification.audit import Audit
from cobeam.analysis.verification.searches import check_search
from cobeam.analysis.verification.traces import check_traces
from cobeam.reasoning.errors import InputError
from cobeam.storage.runs import find_run
from cobeam.storage.story import load_stories
from cobeam.worker.grader import Grader


def verify_run(connection: Connection, name: str) -> Counter[str]:
    """How many values of each kind were checked. It raises Disagreement."""
    checked = Counter[str]()

    async def check_all(grader: Grader) -> None:
        for story in load_stories(connection, find_run(connection, name)):
            if story.result:
                await _check(Audit(story, story.result, grader, checked), grader)

    with closing(Grader()) as grader:
        asyncio.run(check_all(grader))
    if not checked:
        raise InputError(f"run {name!r} has no results to verify")
    return checked


async def _check(audit: Audit, grader: Grader) -> None:
    story, result = audit.story, audit.result
    if story.candidates or story.quotas or "beam_width" in story.run.settings:
        check_search(audit)
    if story.traces or "traces" in story.run.settings:
        await check_traces(audit)
    audit.expect("v_results", result, answer=audit.task.answer_in(result.output, result.truncated))
    verdict = await grader.grade(result.answer, story.job.gold, story.job.kind)
    if "timeout" not in (verdict, result.verdict):  # That depends on the machine.
        audit.expect("v_results", result, verdict=verdict)
