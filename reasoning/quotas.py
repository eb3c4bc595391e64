"""How Collaborative Beam Search shares a path's sampling slots among the models."""

import math
import random
from collections.abc import Mapping, Sequence


def even_quotas(models: Sequence[str], slots: int) -> dict[str, int]:
    """Equal shares, with any remainder going to the models named first."""
    share, remainder = divmod(slots, len(models))
    return {model: share + (place < remainder) for place, model in enumerate(models)}


def draw_quotas(
    credits: Mapping[str, int], slots: int, temperature: float, seed: int
) -> dict[str, int]:
    """One multinomial draw of `slots` from softmax(credits / temperature)."""
    most = max(credits.values())
    weights = [math.exp((credit - most) / temperature) for credit in credits.values()]
    drawn = random.Random(seed).choices(list(credits), weights, k=slots)
    return {model: drawn.count(model) for model in credits}
