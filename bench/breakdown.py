"""Run a `cobeam` command, and write where its seconds went to breakdown.json.

    python bench/breakdown.py run gsm8k --method cbs ...

For a CPU only: a GPU works behind the host's back.
"""

import json
import time
from collections import Counter
from pathlib import Path


def timed(function, seconds, part):
    """Adds each call's time to `seconds`, under what `part` makes of its first argument."""

    def call(first, *arguments, **named):
        started = time.perf_counter()
        try:
            return function(first, *arguments, **named)
        finally:
            seconds[part(first)] += time.perf_counter() - started

    return call


def time_the_engine(seconds):
    from transformers import AttentionInterface

    from cobeam.worker.engine.attention import TREE_ATTENTION, tree_attention
    from cobeam.worker.engine.forward import Forward
    from cobeam.worker.engine.linear import PackedLinear
    from cobeam.worker.engine.sampling import Readout
    from cobeam.worker.engine.tree_runner import TreeRunner

    def kind(layer):
        return "head" if layer.out_features > 16 * layer.in_features else "linear layers"

    def count(forward, batch, call=Forward.__call__):
        seconds.update(passes=1, rows=len(batch.fed))
        return call(forward, batch)

    PackedLinear.forward = timed(PackedLinear.forward, seconds, kind)
    Forward.__call__ = timed(count, seconds, lambda _: "forward")
    Readout.__init__ = timed(Readout.__init__, seconds, lambda _: "softmax and sampling")
    TreeRunner.launch = timed(TreeRunner.launch, seconds, lambda _: "step")
    TreeRunner._finish = timed(TreeRunner._finish, seconds, lambda _: "step")
    attention = timed(tree_attention, seconds, lambda _: "attention")
    AttentionInterface.register(TREE_ATTENTION, attention)


def describe(seconds, whole):
    parts = {name: seconds[name] for name in ("linear layers", "head", "attention")}
    parts["the model's other operations"] = seconds["forward"] - sum(parts.values())
    parts["softmax and sampling"] = seconds["softmax and sampling"]
    parts["tree and batching"] = seconds["step"] - sum(parts.values())
    parts["start-up, loading and waiting"] = whole - seconds["step"]
    shares = ", ".join(f"{name} {part / whole:.0%}" for name, part in parts.items())
    return f"{seconds['rows'] / seconds['passes']:.0f} tokens a pass; {shares}"


def main():
    seconds = Counter()
    time_the_engine(seconds)
    from cobeam import cli

    try:
        cli.main()
    finally:
        Path("breakdown.json").write_text(json.dumps(seconds))


if __name__ == "__main__":
    main()
