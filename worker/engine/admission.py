"""Foresees how far the running samples will grow, so that few must be evicted and recomputed."""

from collections import deque
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cobeam.worker.engine.requests import Generation, Request

_REMEMBERED = 256
_TRIAL = 512  # Tokens. Until a sample has ended, none is taken to be longer unless one is.
_OUTLASTING = 1.5  # How much longer a sample is taken to get once it has passed all before it.


class GrowthForecast:
    """Remembers how much of their limit the last samples used."""

    def __init__(self) -> None:
        self._shares: deque[float] = deque(maxlen=_REMEMBERED)

    def note_end(self, request: Generation) -> None:
        self._shares.append(request.generated / max(1, request.sampling.max_tokens))

    def has_proved_long(self, oldest: Request) -> bool:
        """Say whether the first samples have outlasted their trial, so that all may run long."""
        return isinstance(oldest, Generation) and oldest.generated >= _TRIAL and not self._shares

    def outlook(self, running: Iterable[Request]) -> "Outlook":
        return Outlook(self._shares, running)


class Outlook:
    """The slots that a set of samples holds and will want."""

    def __init__(self, shares: Iterable[float], running: Iterable[Request]) -> None:
        self._shares = np.sort([*shares])
        self._sizes: list[tuple[int, int]] = []  # Each one's tokens so far, and its limit.
        self.most_growth = 0  # If all reach their limits together.
        for request in running:
            self.add(request)

    def add(self, request: Request) -> None:
        if isinstance(request, Generation):
            self._sizes.append((request.generated, request.sampling.max_tokens))
            self.most_growth += request.sampling.max_tokens - request.generated

    def likely_growth(self) -> int:
        """Count the most slots that they will gain together. Each frees its own as it ends."""
        held, limits = np.reshape(self._sizes, (-1, 2)).T
        left = self._likely_lengths(held, limits) - held
        order = np.argsort(-left)
        at_each_end = held[order].cumsum() + left[order] * np.arange(1, len(order) + 1)
        return max(0, int(at_each_end.max(initial=0) - held.sum()))

    def _likely_lengths(self, held: NDArray[np.int64], limits: NDArray[np.int64]) -> NDArray[Any]:
        """Expect of each sample the length that ended two thirds of those that got further."""
        if not len(shares := self._shares):
            return limits if held.max(initial=0) >= _TRIAL else np.minimum(limits, _TRIAL)
        longer = shares.searchsorted(held / np.maximum(1, limits), side="right")
        likely = shares.take((longer + 2 * len(shares)) // 3, mode="clip") * limits
        outlasting = np.minimum(limits, _OUTLASTING * held)
        return np.asarray(np.where(longer < len(shares), likely, outlasting))
