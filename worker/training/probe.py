"""Fits a verifier's linear probe to marked hidden states, and measures it."""

from collections.abc import Sequence
from itertools import product
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from cobeam.reasoning.errors import InputError
from cobeam.reasoning.verifier import Probe
from cobeam.reasoning.voting import count_votes
from cobeam.worker.training.states import MarkedStates

_PENALTIES = (1.0, 3.0, 10.0, 30.0)
_FOLDS = 5
_MOST_PAIRED = 16  # Of a problem's right traces, and of its wrong ones.

Array = NDArray[Any]


def fit_probe(problems: Sequence[MarkedStates]) -> Probe:
    """Learn to rank a problem's right traces over its wrong ones, and to tell either alone.

    Problems that a fit has not seen choose the penalty, and the scale that makes scores log-odds.
    """
    mixed = [
        number for number, each in enumerate(problems) if each.right.any() and not each.right.all()
    ]
    if len(mixed) < _FOLDS:
        wanted = f"{_FOLDS} problems that have both a right and a wrong trace"
        raise InputError(f"a verifier needs at least {wanted} to learn from, not {len(mixed)}")
    states = np.concatenate([problem.states for problem in problems])
    right, pairs = np.concatenate([problem.right for problem in problems]), _pairs(problems)
    centre, spread = states.mean(0), states.std(0) + 1e-6
    features = (states - centre) / spread
    order = np.argsort(~np.isin(range(len(problems)), mixed), kind="stable")  # Some for each fold.
    folds = np.repeat(order.argsort() % _FOLDS, [len(problem.right) for problem in problems])

    def unseen_scores(penalty: float) -> Array:
        scores = np.zeros(len(right), np.float32)
        for fold in range(_FOLDS):
            weights, bias = _fit(features, right, pairs, folds != fold, penalty)
            scores[folds == fold] = features[folds == fold] @ weights + bias
        return scores

    tried = {penalty: unseen_scores(penalty) for penalty in _PENALTIES}
    penalty = max(tried, key=lambda each: _ranked_rightly(tried[each], pairs))
    everything = np.ones(len(right), bool)
    weights, bias = _fit(features, right, pairs, everything, penalty)
    (scale,), shift = _fit(tried[penalty][:, None], right, pairs[:0], everything, 1e-3)
    weights = scale * weights / spread
    return Probe(weights.astype(np.float32), float(scale * bias + shift - weights @ centre))


def measure_probe(probe: Probe, problems: Sequence[MarkedStates]) -> dict[str, object]:
    """Say how often it ranks a pair rightly, and how often each way to choose a trace is right."""
    scores = [np.array(list(map(probe.score, problem.states))) for problem in problems]
    pairs, scored = _pairs(problems), list(zip(problems, scores, strict=True))

    def wins(problem: MarkedStates, weights: Array) -> bool:
        winner = next(iter(count_votes(zip(problem.groups, weights, strict=True))))
        return bool(problem.right[problem.groups.index(winner)])

    return {
        "problems": len(problems),
        "pairs": len(pairs),
        "ranked_rightly": _ranked_rightly(np.concatenate(scores), pairs) if len(pairs) else None,
        "one_trace": fmean(problem.right.mean() for problem in problems),
        "vote": fmean(wins(problem, np.ones(len(own))) for problem, own in scored),
        "best_of_n": fmean(bool(problem.right[own.argmax()]) for problem, own in scored),
        "weighted_vote": fmean(wins(problem, np.exp(own - own.max())) for problem, own in scored),
    }


def _pairs(problems: Sequence[MarkedStates]) -> Array:
    """List [pairs, 2]: the rows of a right and a wrong trace of the same problem."""
    pairs: list[tuple[int, int]] = []
    first = 0
    for problem in problems:
        rows = first + np.arange(len(problem.right))
        pairs += product(rows[problem.right][:_MOST_PAIRED], rows[~problem.right][:_MOST_PAIRED])
        first += len(rows)
    return np.array(pairs, int).reshape(-1, 2)


def _ranked_rightly(scores: Array, pairs: Array) -> float:
    return float((1 + np.sign(scores[pairs[:, 0]] - scores[pairs[:, 1]])).mean() / 2)


def _fit(
    features: Array, right: Array, pairs: Array, used: Array, penalty: float
) -> tuple[Array, float]:
    """Minimise the logistic losses of the `used` rows and of their pairs, with a ridge penalty."""
    better, worse = pairs[used[pairs[:, 0]]].T
    rows, per_pair, per_row = len(right), 1 / max(1, len(better)), used / used.sum()

    def loss_and_gradient(parameters: Array) -> tuple[float, Array]:
        weights, bias = parameters[:-1], parameters[-1]
        scores = features @ weights.astype(features.dtype) + bias
        margins = scores[better] - scores[worse]
        loss = per_pair * np.logaddexp(0, -margins).sum() + penalty / 2 * weights @ weights
        loss += per_row @ (np.logaddexp(0, scores) - right * scores)
        pull = per_pair * expit(-margins)
        slopes = per_row * (expit(scores) - right)
        slopes += np.bincount(worse, pull, rows) - np.bincount(better, pull, rows)
        gradient = slopes.astype(features.dtype) @ features + penalty * weights
        return float(loss), np.append(gradient, slopes.sum())

    start = np.zeros(features.shape[1] + 1)
    found = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B").x
    return found[:-1], float(found[-1])
