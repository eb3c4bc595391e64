"""Reads a pass's logits. A sample's draws depend on its seed alone, never on its batch."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from cobeam.reasoning.models import Sampling
from cobeam.worker.engine.requests import Pick
from cobeam.worker.engine.transfers import fetch, send

_GREEDY_BELOW = 1e-5
_USUAL_NUCLEUS = 64
_FOLDS = 16
_CPU_ROWS = 16  # At a time. Copies of a whole batch's logits would take hundreds of megabytes.


class Draw(NamedTuple):
    row: int  # Of the logits.
    sampling: Sampling
    place: int  # How many of the sample's tokens come before this one.


class Readout:
    """Looks up known tokens and draws new ones on the device, and fetches all in one transfer."""

    def __init__(
        self,
        logits: Tensor,
        known: Sequence[tuple[int, int]],
        draws: Sequence[Draw],
        nucleus: int = _USUAL_NUCLEUS,
    ) -> None:
        """Queue the work on `logits` [rows, vocabulary]. Each of `known` is a row and a token."""
        log_probs = self._log_probs = logits.log_softmax(-1, dtype=torch.float32)
        self._known, self._draws, self._nucleus = len(known), draws, nucleus
        alike = defaultdict(list)
        for number, (row, sampling, _) in enumerate(draws):
            part = row // _CPU_ROWS if log_probs.is_cpu else 0
            kind = sampling.temperature, sampling.top_p, sampling.confidence_top_k
            alike[kind, part].append(number)
        self._order = [number for numbers in alike.values() for number in numbers]
        rows, tokens = send(np.array(known, np.int64).reshape(-1, 2), logits.device).T
        found = [_draw(log_probs, [draws[n] for n in some], nucleus) for some in alike.values()]
        # One bad logit spoils its whole row.
        parts = log_probs[:, 0].isnan().any()[None], log_probs[rows, tokens], *found
        self._fetch = fetch(torch.cat([part.double().flatten() for part in parts]))

    def wait(self) -> tuple[list[float], list[Pick]]:
        """Give the log-probabilities of the known tokens, and a pick for each draw."""
        spoilt, known, drawn = np.split(self._fetch(), [1, 1 + self._known])
        if spoilt[0]:
            raise FloatingPointError("the model's logits are not finite; try a wider --dtype")
        tokens, log_probs, confidences, whole = drawn.reshape(-1, 4)[np.argsort(self._order)].T
        wanted = (
            confidence if draw.sampling.confidence_top_k else None
            for draw, confidence in zip(self._draws, confidences.tolist(), strict=True)
        )
        picks = list(map(Pick, tokens.astype(int).tolist(), log_probs.tolist(), wanted))
        if again := np.flatnonzero(whole == 0).tolist():  # Their nucleus is wider than usual.
            for number, pick in zip(again, self._widened(again), strict=True):
                picks[number] = pick
        return known.tolist(), picks

    def _widened(self, numbers: Sequence[int]) -> list[Pick]:
        draws = [self._draws[number] for number in numbers]
        own = self._log_probs[[draw.row for draw in draws]]
        draws = [draw._replace(row=row) for row, draw in enumerate(draws)]
        return Readout(own, (), draws, 16 * self._nucleus).wait()[1]


def _draw(log_probs: Tensor, draws: Sequence[Draw], nucleus: int) -> Tensor:
    """Give [draws, 4]: token, log-probability, confidence, and whether `nucleus` sufficed."""
    sampling, device = draws[0].sampling, log_probs.device
    distinct, places = np.unique([draw.row for draw in draws], return_inverse=True)
    own, row_of = log_probs.index_select(0, send(distinct, device)), send(places, device)
    top, ids = largest(own, min(max(nucleus, sampling.confidence_top_k), own.shape[1]))
    confidences = -top[:, : sampling.confidence_top_k or 1].mean(-1)
    whole = torch.ones_like(confidences)
    if sampling.temperature < _GREEDY_BELOW:
        tokens = own.argmax(-1)[row_of]
    else:
        weights = (own / sampling.temperature).softmax(-1)
        uniforms = send(np.array([_uniform(draw) for draw in draws]), device)
        if sampling.top_p == 1:
            tokens = _invert_cdf(weights[row_of], uniforms)
        else:
            ids, weights, reached = _nucleus(ids, weights.gather(1, ids), sampling.top_p)
            whole = whole if ids.shape == own.shape else reached.float()
            tokens = ids[row_of, _invert_cdf(weights[row_of], uniforms)]
    return torch.stack([tokens.float(), own[row_of, tokens], confidences[row_of], whole[row_of]], 1)


def largest(values: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Give exactly each row's `topk`, which by itself is slow over a whole vocabulary.

    With the row folded into columns, its largest values lie in the columns with the largest peaks.
    """
    rows, width = values.shape
    columns = width // _FOLDS
    if columns < 4 * count:
        return values.topk(count)
    peaks = values[:, : columns * _FOLDS].unflatten(1, (_FOLDS, columns)).amax(1)
    folds = columns * torch.arange(_FOLDS, device=values.device)
    best = (peaks.topk(count, sorted=False).indices[:, :, None] + folds).flatten(1)
    left_over = torch.arange(columns * _FOLDS, width, device=values.device)
    ids = torch.cat([best, left_over.expand(rows, -1)], dim=1)
    found, places = values.gather(1, ids).topk(count)
    return found, ids.gather(1, places)


def _nucleus(ids: Tensor, weights: Tensor, top_p: float) -> tuple[Tensor, Tensor, Tensor]:
    """Zero the falling weights outside the exact top-p set, and say which rows hold all of it."""
    mass = weights.cumsum(-1, dtype=torch.float64)
    weights[:, 1:].masked_fill_(mass[:, :-1] >= top_p, 0)
    # In id order, rounding that swaps two near-equal tokens does not change the draw.
    ids, order = ids.sort(-1)
    return ids, weights.gather(-1, order), mass[:, -1] >= top_p


def _invert_cdf(weights: Tensor, uniforms: Tensor) -> Tensor:
    cdf = weights.cumsum(-1, dtype=torch.float64)
    found = torch.searchsorted(cdf, uniforms[:, None] * cdf[:, -1:], right=True)[:, 0]
    return found.clamp_(max=cdf.shape[1] - 1)  # A spoilt row must not index past its end.


def _uniform(draw: Draw) -> float:
    """Draw a number in [0, 1) that is fixed by the sample's seed and the token's place in it."""
    key = f"{draw.sampling.seed}:{draw.place}".encode()
    return int.from_bytes(hashlib.blake2b(key, digest_size=6).digest()) / 2**48
