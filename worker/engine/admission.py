"""Foresees how far the running samples will grow, so that few must be evicted and recomputed."""

from collections import deque
from collections.abc import Iterable

import numpy as np

from cobeam.worker.engine.requests import Generation, Request

_REMEMBERED = 256


class GrowthForecast:
    """Expects of a sample what the last ones did that got as far, as a share of their limit."""

    def __init__(self) -> None:
        self._shares: deque[float] = deque(maxlen=_REMEMBERED)

    def note_end(self, request: Generation) -> None:
        self._shares.append(request.generated / max(1, request.sampling.max_tokens))

    def outlook(self, running: Iterable[Request]) -> "Outlook":
        return Outlook(self._shares, running)


class Outlook:
    """The slots that a set of samples holds and will want."""

    def __init__(self, shares: Iterable[float], running: Iterable[Request]) -> None:
        self._shares = np.sort([*shares, 1.0])  # One that outlasts all others may reach its limit.
        self._means = self._shares[::-1].cumsum()[::-1] / np.arange(len(self._shares), 0, -1)
        sizes = [(r.generated, r.sampling.max_tokens) for r in running if isinstance(r, Generation)]
        self._held, self._limits = np.reshape(sizes, (-1, 2)).T

    def add(self, request: Request) -> None:
        if isinstance(request, Generation):
            self._held = np.append(self._held, request.generated)
            self._limits = np.append(self._limits, request.sampling.max_tokens)

    def peak_growth(self) -> int:
        """Count the most slots that they will gain together. Each frees its own as it ends."""
        longer = self._shares.searchsorted(self._held / np.maximum(1, self._limits), side="right")
        left = self._means.take(longer, mode="clip") * self._limits - self._held
        order = np.argsort(-left)
        at_each_end = self._held[order].cumsum() + left[order] * np.arange(1, len(order) + 1)
        return max(0, int(at_each_end.max(initial=0) - self._held.sum()))
