"""Lays out the chart of accuracy against cost. Places are percentages of its width and height."""

import math
from collections.abc import Mapping, Sequence
from typing import Any


def scatter(summaries: Sequence[Mapping[str, Any]]) -> dict[str, Any] | None:
    """Place the runs. Those that are measured in words are left out, unless all are."""
    graded = [run for run in summaries if run["graded"] and run["distinct_tokens"]]
    unit = "tokens" if any(run["length_unit"] == "tokens" for run in graded) else "words"
    costs = {
        number: math.log10(run["distinct_tokens"] / run["done"])
        for number, run in enumerate(summaries, 1)
        if run in graded and run["length_unit"] == unit
    }
    if not costs:
        return None
    left, right = min(costs.values()) - 0.25, max(costs.values()) + 0.25
    top: float = math.ceil(5 * max(summaries[number - 1]["accuracy_high"] for number in costs)) / 5

    def across(cost: float) -> float:
        return 100 * (cost - left) / (right - left)

    def down(accuracy: float) -> float:
        return 100 * (1 - accuracy / top)

    steps = (1, 2, 5) if right - left < 3 else (1,)
    marks = [step * 10**power for power in range(math.ceil(right)) for step in steps]
    return {
        "unit": unit,
        "x_ticks": {f"{m:,}": across(math.log10(m)) for m in marks if left < math.log10(m) < right},
        "y_ticks": {f"{top * n / 4:.0%}": down(top * n / 4) for n in range(5)},
        "points": [
            {
                "number": number,
                "x": across(cost),
                **{
                    key: down(summaries[number - 1][f"accuracy{key[1:]}"])
                    for key in ("y", "y_low", "y_high")
                },
            }
            for number, cost in costs.items()
        ],
    }
