"""Compare `--dtype int8` with float32: greedy answers, and the perplexity of GSM8K's solutions.

python -m bench.int8 GSM8K_TEST.jsonl
"""

import asyncio
import json
import math

from bench.commands import MODELS, apart, measure, rows, scratch_folder
from bench.gsm8k import PROMPT, parser_for, run_command
from bench.one_model import load, with_empty_cache

MODEL, SCORED = MODELS[1], 20


def perplexity(dtype, problems):
    with with_empty_cache(load(MODEL, dtype)) as model:
        scores = [
            asyncio.run(model.score(PROMPT.render(each["question"]), [f" {each['answer']}"]))[0]
            for each in problems
        ]
    return math.exp(-sum(s.log_probability for s in scores) / sum(s.tokens for s in scores))


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--problems", type=int, default=100)
    args = parser.parse_args()
    problems = list(map(json.loads, args.file.read_text(encoding="utf-8").splitlines()[:SCORED]))
    with scratch_folder():
        for args.dtype in ("float32", "int8"):
            usage = measure(*run_command(args, args.dtype, args.problems, "greedy", [MODEL]))
            (result,), found = rows("results", args.dtype), apart(perplexity, args.dtype, problems)
            print(f"{args.dtype}: {result['correct']} right; {usage}; perplexity {found:.4f}")


if __name__ == "__main__":
    main()
