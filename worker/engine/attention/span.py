"""The tokens that one path puts into a pass, and the text that all of a pass's paths share."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.int64]


@dataclass(frozen=True)
class Span:
    """Tokens to feed from one path: their ascending positions, and its slots up to the last."""

    positions: Indices
    slots: Indices


def shared_prefix_length(spans: Sequence[Span]) -> int:
    """Count the keys before every query, on every path. They are read once for all."""
    if len(spans) < 2:
        return 0
    length = int(min(span.positions[0] for span in spans))
    for span in spans:
        # Paths that have parted never meet again, so the slots that agree are the first ones.
        length = int(np.count_nonzero(span.slots[:length] == spans[0].slots[:length]))
    return length
