"""Estimates when a run will end, from how long its problems have taken and are taking."""

import heapq
import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from random import Random
from statistics import fmean

_SIMULATIONS = 12
_TAIL_SHARE = 0.5  # One that has outlasted all that ended goes on for about this much of its age.


class Durations:
    """The Kaplan-Meier curve of a problem's seconds.

    Short problems end first, so a mean of those that have ended is far too low. Those that are
    still running count too, as lasting at least as long as they have.
    """

    def __init__(self, ended: Sequence[float], ages: Sequence[float]) -> None:
        self._seconds, self._shares = sorted(ended), []  # The share that is over by each time.
        running, surviving = sorted(ages), 1.0
        for rank, seconds in enumerate(self._seconds):
            at_risk = len(ended) - rank + len(running) - bisect_left(running, seconds)
            surviving *= 1 - 1 / at_risk
            self._shares.append(1 - surviving)
        self._longest = max([*ended, *ages])

    def draw(self, age: float, random: Random) -> float:
        """Draw the seconds that are left of a problem of this age."""
        outlasted = bisect_right(self._seconds, age)
        share = random.uniform(self._shares[outlasted - 1] if outlasted else 0, 1)
        if (place := max(outlasted, bisect_left(self._shares, share))) < len(self._seconds):
            return self._seconds[place] - age
        return self._longest * (1 - _TAIL_SHARE * math.log(1 - random.random())) - age


def seconds_left(ended: Sequence[float], ages: Sequence[float], waiting: int) -> float:
    """Simulate the rest of the run in as many slots as are busy. It ends with its last problem."""
    durations, random = Durations(ended, ages), Random(0)
    last = min(waiting, len(ages))  # Those before the last few only keep the slots busy.

    def simulate() -> float:
        slots = sorted(durations.draw(age, random) for age in ages)
        for _ in range(last):
            heapq.heapreplace(slots, slots[0] + durations.draw(0, random))
        return max(slots)

    usual = fmean(durations.draw(0, random) for _ in range(500)) if waiting > last else 0
    return fmean(simulate() for _ in range(_SIMULATIONS)) + (waiting - last) * usual / len(ages)
