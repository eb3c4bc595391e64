"""Time extraction and plain comparison on looping texts of two lengths, to see how the time grows.

python -m bench.grading [--texts 300]
"""

import argparse
import time
from typing import get_args

from cobeam.reasoning.answers import Kind, extract_answer
from cobeam.reasoning.answers.equivalence import plainly_equivalent
from tests.support.looping import looping_text


def seconds_to_grade(text):
    """Time the slowest kind of answer. The text is its own gold answer."""

    def timed(kind):
        started = time.perf_counter()
        plainly_equivalent(text, extract_answer(text, kind, ["York", "Oslo"]) or "", kind)
        return time.perf_counter() - started

    return max(map(timed, get_args(Kind)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--texts", type=int, default=300)
    seeds = range(parser.parse_args().texts)
    short = {seed: seconds_to_grade(looping_text(seed, 100_000)) for seed in seeds}
    for seed in sorted(short, key=short.get, reverse=True)[:10]:
        long = seconds_to_grade(text := looping_text(seed, 1_000_000))
        print(f"100 kB: {short[seed]:.2f} s, 1 MB: {long:.2f} s, for {text[:40]!a}")


if __name__ == "__main__":
    main()
