"""Runs Celery's worker on a thread, with a threads pool so that one engine serves every job."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Thread
from typing import Any

from celery.worker import state
from kombu.asynchronous import set_event_loop

from cobeam.scheduler.broker import TASK_NAME, Broker

_STOP_SECONDS = 10
_NO_JOB = 0


@contextmanager
def consuming(
    broker: Broker, queue: str, slots: int, work: Callable[[int], None]
) -> Iterator[Callable[[], bool]]:
    """Call `work` with each job id from the queue. Celery allows one of these in a process."""
    app = broker.app
    app.set_default()  # The pool's threads look their task up in the default app.
    app.tasks.pop(TASK_NAME, None)

    @app.task(name=TASK_NAME, shared=False, lazy=False)  # type: ignore[untyped-decorator]
    def solve(job_id: int) -> None:
        work(job_id)

    def keep_polling(consumer: Any) -> None:
        # With prefetch off, the event loop would otherwise notice a free slot a second late.
        if consumer.hub:
            consumer.timer.call_repeatedly(0.05, lambda: None)

    controller = app.WorkController(
        queues=[queue],
        pool="threads",
        concurrency=slots,
        ready_callback=keep_polling,
        without_gossip=True,
        without_heartbeat=True,
        without_mingle=True,
    )

    def has_free_slot() -> bool:
        """Say whether a slot is free, with no message already on its way to it."""
        if not thread.is_alive():
            raise RuntimeError("the Celery consumer has stopped")
        return len(state.reserved_requests) < slots

    thread = Thread(target=controller.start, name="consumer", daemon=True)
    thread.start()
    try:
        yield has_free_slot
    finally:
        state.should_stop = 0
        # Its loop waits two seconds for a message, and does so once more when it has been stopped.
        if broker.in_process:
            broker.publish(queue, [_NO_JOB] * 2)
        thread.join(_STOP_SECONDS)
        state.should_stop = None
        state.reserved_requests.clear()
        app.tasks.pop(TASK_NAME)  # It refers to the engine, whose memory must be freed.
        set_event_loop(None)
