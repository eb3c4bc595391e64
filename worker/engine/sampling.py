"""Picks next tokens. A sample's draws depend on its seed alone, never on its batch."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence

import torch
from torch import Tensor

from cobeam.worker.engine.requests import Generation, Pick

_GREEDY_BELOW = 1e-5
_USUAL_NUCLEUS = 64
_FOLDS = 16
_CPU_ROWS = 8  # At a time. Copies of a whole batch's logits would take hundreds of megabytes.


def log_normalisers(logits: Tensor) -> Tensor:
    """Compute what to subtract from each row of fp32 logits to get log-probabilities."""
    parts = logits.split(_CPU_ROWS) if logits.is_cpu else [logits]
    normalisers = torch.cat([part.logsumexp(-1) for part in parts])
    if not normalisers.isfinite().all():
        raise FloatingPointError("the model's logits are not finite; try a wider --dtype")
    return normalisers


def pick_next(
    logits: Tensor, normalisers: Tensor, rows: list[int], requests: Sequence[Generation]
) -> list[Pick]:
    tokens = pick_tokens(logits, rows, requests)
    log_probs = (logits[rows, tokens] - normalisers[rows]).tolist()
    sizes = [request.sampling.confidence_top_k for request in requests]
    by_size = {
        size: (normalisers - largest(logits, size)[0].mean(-1)).tolist() for size in {*sizes} - {0}
    }
    confidences = [
        by_size[size][row] if size else None for size, row in zip(sizes, rows, strict=True)
    ]
    return list(map(Pick, tokens, log_probs, confidences))


def pick_tokens(logits: Tensor, rows: Sequence[int], requests: Sequence[Generation]) -> list[int]:
    """Pick the next token of each request, from its row of `logits` [rows, vocabulary]."""
    alike = defaultdict(list)
    for place, request in enumerate(requests):
        part = rows[place] // _CPU_ROWS if logits.is_cpu else 0
        alike[request.sampling.temperature, request.sampling.top_p, part].append(place)

    picked: dict[int, int] = {}
    for (temperature, top_p, _), places in alike.items():
        wanted = torch.tensor([rows[place] for place in places], device=logits.device)
        distinct, row_of = wanted.unique(return_inverse=True)
        if temperature < _GREEDY_BELOW:
            tokens = logits[distinct].argmax(-1)[row_of]
        else:
            ids, weights = _nucleus(
                logits.index_select(0, distinct).div_(temperature).softmax(-1), top_p
            )
            draws = [_uniform(requests[place]) for place in places]
            tokens = ids[row_of, _invert_cdf(weights[row_of], draws)]
        picked.update(zip(places, tokens.tolist(), strict=True))
    return [picked[place] for place in range(len(requests))]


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


def _nucleus(probs: Tensor, top_p: float) -> tuple[Tensor, Tensor]:
    """Give token ids and their weights, which are zero outside the exact top-p set."""
    vocabulary = probs.shape[-1]
    if top_p == 1:
        return torch.arange(vocabulary, device=probs.device).expand_as(probs), probs
    size = _USUAL_NUCLEUS
    while True:
        weights, ids = largest(probs, min(size, vocabulary))
        mass = weights.cumsum(-1, dtype=torch.float64)
        if size >= vocabulary or (mass[:, -1] >= top_p).all():
            break
        size *= 16
    weights[:, 1:].masked_fill_(mass[:, :-1] >= top_p, 0)
    # In id order, rounding that swaps two near-equal tokens does not change the draw.
    ids, order = ids.sort(-1)
    return ids, weights.gather(-1, order)


def _invert_cdf(weights: Tensor, draws: Sequence[float]) -> Tensor:
    cdf = weights.cumsum(-1, dtype=torch.float64)
    targets = cdf.new_tensor(draws)[:, None] * cdf[:, -1:]
    return torch.searchsorted(cdf, targets, right=True)[:, 0]


def _uniform(request: Generation) -> float:
    """Draw a number in [0, 1) that is fixed by the sample's seed and the token's place in it."""
    key = f"{request.sampling.seed}:{request.generated}".encode()
    return int.from_bytes(hashlib.blake2b(key, digest_size=6).digest()) / 2**48
