from itertools import combinations
from random import Random
from statistics import fmean

import pytest
from scipy.stats import binom, binomtest, hypergeom

from cobeam.analysis.statistics import Paired, holm, majority_at, pass_at
from cobeam.storage.summary import wilson_interval


@pytest.mark.parametrize(
    ("table", "interval"),
    [
        ((36, 12, 2, 0), (0.0569, 0.3404)),
        ((20, 12, 2, 16), (0.0562, 0.3292)),
        ((54, 0, 0, 0), (-0.0664, 0.0664)),
    ],
)
def test_the_paired_interval_is_that_of_newcombes_worked_examples(table, interval):
    assert Paired(*table).interval() == pytest.approx(interval, abs=5e-5)


def test_the_paired_interval_covers_the_true_difference_95_times_in_100():
    random = Random(0)
    draws = (random.choices(range(4), [0.3, 0.15, 0.05, 0.5], k=80) for _ in range(600))
    intervals = (Paired(*map(draw.count, range(4))).interval() for draw in draws)
    assert 0.93 < fmean(low <= 0.1 <= high for low, high in intervals) < 0.98


def test_mcnemars_test_is_twice_the_binomial_tail_of_the_flips():
    assert Paired(500, 12, 2, 9).p_value() == pytest.approx(2 * binom.cdf(2, 14, 0.5))
    assert Paired(500, 0, 0, 9).p_value() == 1


def test_holms_correction_steps_down_and_keeps_the_order():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm([0.6, 0.7]) == [1, 1]


@pytest.mark.parametrize("k", [1, 2, 3, 5])
def test_pass_at_k_is_the_mean_over_all_subsets(k):
    marks = [True, False, False, True, False]
    assert pass_at(k, marks) == pytest.approx(fmean(map(any, combinations(marks, k))))


def test_majority_at_k_splits_ties_and_lets_unparsed_answers_abstain():
    right, wrong, unparsed = (0, True), (1, False), (None, False)
    assert majority_at(4, [right, wrong, unparsed, unparsed]) == 0.5
    # Of the 10 sets of three, 7 have at least two of the three right traces.
    assert majority_at(3, [right] * 3 + [wrong] * 2) == pytest.approx(0.7)
    drawn = [
        majority_at(5, Random(seed).sample([right] * 12 + [wrong] * 8, 20)) for seed in range(20)
    ]
    assert fmean(drawn) == pytest.approx(hypergeom.sf(2, 20, 12, 5), abs=0.03)


@pytest.mark.parametrize("counts", [(0, 1), (1, 1), (0, 8), (3, 8), (8, 8), (1000, 1319)])
def test_the_wilson_interval_is_scipys(counts):
    expected = binomtest(*counts).proportion_ci(method="wilson")
    assert wilson_interval(*counts) == pytest.approx(tuple(expected))
