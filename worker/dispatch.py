"""Which queue a worker should serve. Changing queues can mean loading other models."""

from collections.abc import Collection, Sequence

from cobeam.storage.runs import WaitingRun


def choose_run(
    runs: Sequence[WaitingRun], current_queue: str | None, served_by_others: Collection[str]
) -> WaitingRun | None:
    """Of the runs that the worker can serve, most urgent and then smallest first.

    It leaves its queue only for a higher priority, or for a smaller run that nobody else serves.
    Sizes never change, so it cannot be drawn back and forth.
    """
    urgent = [run for run in runs if run.priority == runs[0].priority]
    fitting = (r for r in urgent if r.queue == current_queue or r.queue not in served_by_others)
    return next(fitting, urgent[0] if urgent else None)
