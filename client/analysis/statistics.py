"""Statistics of right and wrong answers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations
from random import Random

import numpy as np
from numpy.typing import NDArray

from cobeam.storage.summary import wilson_interval

_DRAWS = 128


@dataclass(frozen=True)
class Paired:
    """How many problems both of two runs got right, only one of them, and neither."""

    both: int
    only_a: int
    only_b: int
    neither: int

    @property
    def size(self) -> int:
        return self.both + self.only_a + self.only_b + self.neither

    @property
    def difference(self) -> float:
        return (self.only_a - self.only_b) / self.size

    def p_value(self) -> float:
        """Do mcNemar's exact test, two-sided."""
        from scipy.stats import binomtest  # Slow to import, and most commands do without it.

        flips = self.only_a + self.only_b
        return float(binomtest(self.only_a, flips).pvalue) if flips else 1.0

    def interval(self) -> tuple[float, float]:
        """Give Newcombe's 95% interval, from two Wilson intervals and the runs' correlation."""
        size, right_a, right_b = self.size, self.both + self.only_a, self.both + self.only_b
        spread = math.sqrt(right_a * (size - right_a) * right_b * (size - right_b))
        excess = self.both * self.neither - self.only_a * self.only_b
        corrected = max(excess - size / 2, 0) if excess > 0 else excess
        correlation = corrected / spread if spread else 0

        def margin(first: float, second: float) -> float:
            return math.sqrt(max(0, first**2 - 2 * correlation * first * second + second**2))

        a, b = right_a / size, right_b / size
        (low_a, high_a), (low_b, high_b) = (wilson_interval(n, size) for n in (right_a, right_b))
        return a - b - margin(a - low_a, high_b - b), a - b + margin(high_a - a, b - low_b)


def holm(p_values: Sequence[float]) -> list[float]:
    """Correct p-values, so that the chance of any false finding stays below the level."""
    corrected, least = [0.0] * len(p_values), 0.0
    for rank, place in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        corrected[place] = least = min(1.0, max(least, (len(p_values) - rank) * p_values[place]))
    return corrected


def pass_at(k: int, marks: Sequence[bool]) -> float:
    """Give the chance that k of these traces, drawn without replacement, include a right one."""
    return 1 - math.comb(len(marks) - sum(marks), k) / math.comb(len(marks), k)


def majority_at(k: int, traces: Sequence[tuple[int | None, bool]]) -> float:
    """Estimate the chance that a vote of k of these traces is right. Ties are split."""
    right = {group for group, correct in traces if correct}
    if len({group for group, _ in traces}) == 1 or not right:
        return float(bool(right))
    groups = list({group for group, _ in traces if group is not None})
    ballots = np.array([group for group, _ in traces], float)[:, None] == groups
    votes = _subsets(len(traces), k) @ ballots  # [subsets, groups]
    leading = votes == votes.max(1, keepdims=True).clip(min=1)
    wins = leading[:, [group in right for group in groups]].sum(1)
    return float((wins / leading.sum(1).clip(min=1)).mean())


@lru_cache(maxsize=256)
def _subsets(count: int, k: int) -> NDArray[np.float32]:
    """Mark [subsets, count] which traces vote: every subset, or seeded draws if there are many."""
    if k == 1 or math.comb(count, k) <= _DRAWS:
        subsets = np.array(list(combinations(range(count), k)))
    else:  # Each order is also rotated, so that every trace votes about equally often.
        random = Random(0)
        orders = [random.sample(range(count), count) for _ in range(-(-_DRAWS // count))]
        subsets = np.array(
            [np.roll(order, n)[:k] for order in orders for n in range(count)][: 2 * _DRAWS]
        )
    marks = np.zeros((len(subsets), count), np.float32)
    np.put_along_axis(marks, subsets, 1, axis=1)
    return marks
