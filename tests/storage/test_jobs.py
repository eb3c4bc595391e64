import heapq
from concurrent.futures import ThreadPoolExecutor
from random import Random
from statistics import median

import pytest
from sqlalchemy import text
from sqlalchemy.exc import IntegrityError

from cobeam.reasoning.trail import Round
from cobeam.storage import jobs
from cobeam.storage.eta import seconds_left
from cobeam.storage.progress import Progress, run_progress
from tests.support.stored import claim, create_run, finish


def rows(database, query):
    with database.read() as connection:
        return [tuple(row) for row in connection.execute(text(query))]


def change(database, transition, *arguments):
    with database.write() as connection:
        return transition(connection, *arguments)


def test_of_many_claims_at_once_one_succeeds(database):
    (job,) = create_run(database, size=1)
    with ThreadPoolExecutor(8) as pool:
        claims = list(pool.map(lambda _: claim(database, job), range(16)))
    assert [held.attempt for held in claims if held] == [1]


def test_a_job_of_another_queue_cannot_be_claimed(database):
    (job,) = create_run(database, size=1)
    assert change(database, jobs.claim, job, "other", "worker", 60) is None


def test_a_worker_that_lost_its_lease_can_change_nothing(database):
    (job,) = create_run(database, size=1)
    stale = claim(database, job, lease_seconds=-1)
    assert change(database, jobs.expire_leases) == 1
    fresh = claim(database, job)

    assert change(database, jobs.renew, [stale, fresh], 60) == [stale]
    assert not finish(database, stale, "wrong")
    change(database, jobs.fail, stale, "late")
    change(database, jobs.hand_back, stale)
    counters = "SELECT state, attempt, errors, lost_leases FROM v_jobs"
    assert rows(database, counters) == [("running", 2, 0, 1)]

    assert finish(database, fresh)
    assert not finish(database, fresh)
    assert rows(database, "SELECT verdict FROM v_results") == [("correct",)]


def test_a_renewed_lease_does_not_expire(database):
    held = claim(database, create_run(database)[0], lease_seconds=-1)
    change(database, jobs.renew, [held], 60)
    assert change(database, jobs.expire_leases) == 0


def test_the_second_error_fails_a_job_and_handing_back_is_no_error(database):
    (job,) = create_run(database, size=1)
    change(database, jobs.hand_back, claim(database, job))
    change(database, jobs.fail, claim(database, job), "first")
    change(database, jobs.fail, claim(database, job), "second")
    assert claim(database, job) is None
    assert rows(database, "SELECT state, errors, error FROM v_jobs") == [("failed", 2, "second")]


def test_result_and_trail_commit_together(database):
    held = claim(database, create_run(database, size=1)[0])
    with pytest.raises(IntegrityError):
        finish(database, held, trail=[Round(1, (), {"a": 1}, {"a": 1}, {"a": 1})] * 2)
    assert rows(database, "SELECT count(*) FROM v_results") == [(0,)]
    assert rows(database, "SELECT state FROM v_jobs") == [("running",)]


def test_the_eta_follows_from_how_long_problems_took(database):
    first, second, third, *_ = create_run(database, size=7)
    finish(database, claim(database, first))
    with database.write() as connection:
        connection.execute(text("UPDATE jobs SET started_at = ended_at - 10000"))
    held = claim(database, second)
    claim(database, third)
    with database.read() as connection:
        progress = run_progress(connection, held.run_id)
    assert (progress.done, progress.running, progress.waiting) == (1, 2, 4)
    assert progress.eta_seconds == pytest.approx(6 * 10_000 / 2, rel=0.01)


def test_the_eta_counts_problems_that_have_outlasted_the_finished_ones(database):
    quick, slow, *_ = create_run(database, size=12)
    finish(database, claim(database, quick))
    run_id = claim(database, slow).run_id
    with database.write() as connection:
        for job, seconds in ((quick, 1000), (slow, 3000)):
            connection.execute(
                text(f"UPDATE jobs SET started_at = started_at - {seconds} WHERE id = {job}")
            )
        progress = run_progress(connection, run_id)
    # Half take 1,000 s. The others outlast 3,000 s, and are given half of that again.
    assert progress.eta_seconds == pytest.approx(1500 + 10 * (1000 + 4500) / 2, rel=0.1)


def test_the_eta_allows_for_stragglers():
    """Most problems stop early, as in `auto`, and a few take eight times as long."""
    random, ratios = Random(0), []
    for _ in range(20):
        slots, spans = [0.0] * 16, []
        for _ in range(48):
            seconds = random.choice([1, 1, 1, 2, 3, 8]) * random.uniform(8, 12)
            spans.append((slots[0], slots[0] + seconds))
            heapq.heapreplace(slots, spans[-1][1])
        now = sorted(end for _, end in spans)[24]
        ended = [end - start for start, end in spans if end <= now]
        ages = [now - start for start, end in spans if start <= now < end]
        ratios.append(seconds_left(ended, ages, 48 - len(ended) - len(ages)) / (max(slots) - now))
    assert 0.7 < median(ratios) < 1.3


def test_several_runs_have_the_eta_of_the_last_one_left():
    ended, going = Progress(4, 1, 0, 0, 0), Progress(1, 0, 2, 3, 0, eta_seconds=60)
    assert Progress.together([ended, going]) == Progress(5, 1, 2, 3, 0, eta_seconds=60)
    assert Progress.together([ended, going, Progress(0, 0, 0, 5, 0)]).eta_seconds is None
