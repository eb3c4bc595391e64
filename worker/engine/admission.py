"""Foresees how far the running samples will grow, so that few must be evicted and recomputed."""

from array import array
from collections import defaultdict, deque
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cobeam.worker.engine.requests import Generation, Request

_REMEMBERED = 256
_TRIAL = 512  # Tokens. Until a sample has ended, none is taken to be longer unless one is.
_OUTLASTING = 1.5  # How much longer a sample is taken to get once it has passed all before it.

Counts = NDArray[np.int64]


class LengthForecast:
    """Remembers how much of their limit the last samples used."""

    def __init__(self) -> None:
        self._shares: dict[int, deque[float]] = defaultdict(lambda: deque(maxlen=_REMEMBERED))

    def note_end(self, request: Generation) -> None:
        self._shares[_kind(request)].append(request.generated / max(1, request.sampling.max_tokens))

    def has_proved_long(self, request: Request) -> bool:
        """Say whether a sample has outlasted the trial of its kind, so that all may run long."""
        if not isinstance(request, Generation):
            return False
        return request.generated >= _TRIAL and not self._shares[_kind(request)]

    def likely_lengths(self, kind: int, held: Counts, limits: Counts) -> NDArray[Any]:
        """Expect of each sample the length that ended two thirds of those that got further."""
        if not len(shares := np.sort(self._shares[kind])):
            return limits if held.max() >= _TRIAL else np.minimum(limits, _TRIAL)
        longer = shares.searchsorted(held / np.maximum(1, limits), side="right")
        likely = shares.take((longer + 2 * len(shares)) // 3, mode="clip") * limits
        outlasting = np.minimum(limits, _OUTLASTING * held)
        return np.asarray(np.where(longer < len(shares), likely, outlasting))


class Outlook:
    """The slots that a set of samples holds and will want."""

    def __init__(self, forecast: LengthForecast, requests: Iterable[Request]) -> None:
        self._forecast = forecast
        self._samples = array("q")  # Each one's kind, tokens so far, and limit.
        self.most_growth = 0  # If all reach their limits together.
        for request in requests:
            self.add(request)

    def add(self, request: Request) -> None:
        if isinstance(request, Generation):
            held, limit = request.generated, request.sampling.max_tokens
            self._samples.extend((_kind(request), held, limit))
            self.most_growth += limit - held

    def likely_growth(self) -> int:
        """Count the most slots that they will gain together. Each frees its own as it ends."""
        kinds, held, limits = np.array(self._samples).reshape(-1, 3).T
        left = np.empty(len(held))
        for kind in np.unique(kinds).tolist():
            own = kinds == kind
            left[own] = self._forecast.likely_lengths(kind, held[own], limits[own]) - held[own]
        order = np.argsort(-left)
        at_each_end = held[order].cumsum() + left[order] * np.arange(1, len(order) + 1)
        return max(0, int(at_each_end.max(initial=0) - held.sum()))


def _kind(request: Generation) -> int:
    """Class samples by the size of their limit. A probe's length says nothing of a trace's."""
    return request.sampling.max_tokens.bit_length()
