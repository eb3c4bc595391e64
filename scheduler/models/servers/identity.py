"""Tells whether a server still holds the same weights. Its model's name does not."""

from collections.abc import Mapping
from statistics import fmean
from typing import Any

# Few of its words can be guessed, so their log-probabilities move when the weights do.
PROBE_TEXT = (
    "Step 1: A violet ferry carries 37 pears, 604 buttons and one drowsy heron to Tromso.\n"
    "Step 2: Since 19 * 23 = 437, the baker rewinds her compass; therefore x = 8/11.\n"
    "The final answer is marmalade."
)

# In nats a token. Rounding scatters the log-probabilities, but hardly shifts their mean.
_MOST_SCATTER, _MOST_SHIFT = 0.1, 0.03

# What a server `reports` of its model and, if it can score, its `log_probs` of the probe.
Identity = Mapping[str, Any]


def difference(before: Identity, now: Identity) -> str | None:
    """Say what shows that these are other weights; None if nothing does."""
    for key, value in before["reports"].items():
        if now["reports"].get(key, value) != value:
            return f"its {key} was {value!r} and is {now['reports'][key]!r}"
    old, new = before["log_probs"], now["log_probs"]
    if not (old and new):
        return None
    if len(old) != len(new):
        return "it cuts a fixed text into other tokens"
    changes = [after - earlier for earlier, after in zip(old, new, strict=True)]
    if (scatter := fmean(map(abs, changes))) > _MOST_SCATTER or abs(fmean(changes)) > _MOST_SHIFT:
        return f"its log-probabilities of a fixed text have moved by {scatter:.2f} a token"
    return None
