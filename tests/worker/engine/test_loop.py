"""The order in which runners on one device get their passes."""

from contextlib import closing

import pytest

from cobeam.worker.engine.loop import DeviceLoop
from tests.support.servers import wait_until


class Runner:
    def __init__(self, size, order):
        self.size, self.order, self.passes, self.is_busy = size, order, 0, False

    @property
    def backlog(self):
        return self.size if self.passes else 0

    def launch(self):
        if self.is_busy:
            return None
        self.passes, self.is_busy = self.passes - 1, True
        self.order.append(self.size)
        return self.finish

    def finish(self):
        self.is_busy = False
        self.order.append(-self.size)

    def close(self):
        self.passes = 0


def test_the_fullest_runner_goes_first_and_none_starves():
    order = []
    thin, full = Runner(8, order), Runner(16, order)

    def give_work():
        thin.passes, full.passes = 2, 100

    with closing(DeviceLoop([thin, full])) as loop:
        loop.call(give_work)
        wait_until(lambda: len(order) == 204)
    assert order[:68:2] == ([16] * 16 + [8]) * 2


@pytest.mark.parametrize(
    ("size", "expected"),
    [(12, [16, 12, -16, 16, -12, 12, -16, -12]), (4, [16, -16, 16, 4, -16, -4, 4, -4])],
)
def test_a_pass_is_launched_behind_another_unless_it_is_much_thinner(size, expected):
    order = []
    runners = [Runner(size, order), Runner(16, order)]

    def give_work():
        for runner in runners:
            runner.passes = 2

    with closing(DeviceLoop(runners, passes_at_once=2)) as loop:
        loop.call(give_work)
        wait_until(lambda: len(order) == 8)
    assert order == expected
