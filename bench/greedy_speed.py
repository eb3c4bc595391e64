"""Time one greedy trace beside `generate`. Both start from a loaded model and an empty cache.

python -m bench.greedy_speed GSM8K_TEST.jsonl
"""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from transformers import AutoModelForCausalLM, AutoTokenizer

from bench.commands import MODELS
from bench.gsm8k import PROMPT, parser_for, questions
from bench.one_model import load, with_empty_cache
from cobeam.reasoning.models import Sampling

TOKENS, TURNS = 64, 5


def by_generate(model, tokenizer, prompt):
    started = time.perf_counter()
    inputs = tokenizer(prompt, return_tensors="pt")
    (row,) = model.generate(**inputs, do_sample=False, max_new_tokens=TOKENS, eos_token_id=None)
    return row[-TOKENS:].tolist(), time.perf_counter() - started


def on_the_engine(loaded, prompt):
    with with_empty_cache(loaded) as model:
        started = time.perf_counter()
        (sample,) = asyncio.run(model.generate(prompt, [Sampling(TOKENS)]))
        return sample.token_ids, time.perf_counter() - started


def on_a_new_thread(function, *arguments):
    """So that neither side runs beside the other's idle OpenMP threads."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(function, *arguments).result()


def main():
    args = parser_for(__doc__).parse_args()
    prompt = PROMPT.render(*questions(args, 1))
    for name in MODELS:
        loaded, tokenizer = load(name, args.dtype), AutoTokenizer.from_pretrained(name)
        model = on_a_new_thread(
            lambda name: AutoModelForCausalLM.from_pretrained(name, dtype=args.dtype), name
        )
        turns = [
            (
                *on_a_new_thread(by_generate, model, tokenizer, prompt),
                *on_the_engine(loaded, prompt),
            )
            for _ in range(TURNS)
        ]
        expected, theirs, found, ours = zip(*turns, strict=True)
        print(
            f"{name}: generate {median(theirs):.1f} s, cobeam {median(ours):.1f} s, "
            f"ratio {median(theirs) / median(ours):.2f}; same tokens: {found == expected}"
        )


if __name__ == "__main__":
    main()
