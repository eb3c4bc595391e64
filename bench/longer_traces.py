"""Time four traces, and four that are ten times as long, inside attention and outside it.

python -m bench.longer_traces GSM8K_TEST.jsonl
"""

import asyncio
import time
from collections import Counter

from bench.breakdown import time_the_engine
from bench.gsm8k import PROMPT, parser_for, questions
from bench.more_problems import MODEL
from bench.one_model import load, with_empty_cache
from cobeam.reasoning.models import Sampling
from cobeam.reasoning.steps import solution_stops


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--tokens", type=int, default=200)
    args = parser.parse_args()
    prompt, seconds = PROMPT.render(*questions(args, 1)), Counter()
    time_the_engine(seconds)
    loaded = load(MODEL, args.dtype)
    # Stop strings that never come, so that they are looked for after every token.
    stops = tuple(f"\0{stop}" for stop in solution_stops(PROMPT.question_marker))

    for tokens in (args.tokens, 10 * args.tokens):
        samplings = [Sampling(tokens, 0.6, 0.9, seed, stops) for seed in range(4)]
        with with_empty_cache(loaded) as model:
            asyncio.run(model.generate(prompt, [Sampling(1)]))
            seconds.clear()
            started = time.perf_counter()
            asyncio.run(model.generate(prompt, samplings))
            whole = time.perf_counter() - started
        parts = {
            "attention": seconds["attention"],
            "the rest of the model": seconds["forward"] - seconds["attention"],
            "all else": whole - seconds["forward"],
        }
        each = ", ".join(f"{name} {1000 * part / tokens:.1f}" for name, part in parts.items())
        print(f"{tokens} tokens: {whole:.1f} s; milliseconds a token: {each}")


if __name__ == "__main__":
    main()
