"""Time self-consistency, 16 traces of 16 problems, beside vLLM and continuous batching.

    python -m bench.voting_speed GSM8K_TEST.jsonl --vllm PYTHON

cobeam's time is the whole command. The peers' times leave out loading the model.
"""

import os
import time
from concurrent.futures import ThreadPoolExecutor

import httpx2
from transformers import (
    AutoModelForCausalLM,
    AutoTokenizer,
    ContinuousBatchingConfig,
    GenerationConfig,
)

from bench.commands import MODELS, apart, measure_with_breakdown, rows, scratch_folder
from bench.gsm8k import PROMPT, parser_for, questions, run_command
from bench.vllm_server import serving
from cobeam.reasoning.steps import solution_stops

MODEL, TRACES, MAX_TOKENS = MODELS[0], 16, 256
SAMPLING = {"temperature": 0.6, "top_p": 0.9}


def on_vllm(args, prompts):
    """All problems at once, each as one request for all its traces."""
    body = {"model": MODEL, "n": TRACES, "max_tokens": MAX_TOKENS, **SAMPLING}
    body["stop"] = solution_stops(PROMPT.question_marker)

    def ask(prompt):
        reply = httpx2.post(f"{url}/v1/completions", json=body | {"prompt": prompt}, timeout=None)
        return reply.raise_for_status().json()["usage"]["completion_tokens"]

    options = [f"--max-num-seqs={TRACES * len(prompts)}"]
    with serving(args.vllm, MODEL, args.dtype, sorted(os.sched_getaffinity(0)), options) as url:
        started = time.perf_counter()
        with ThreadPoolExecutor(len(prompts)) as pool:
            return sum(pool.map(ask, prompts)), time.perf_counter() - started


def by_continuous_batching(args, traces):
    """It has no stop strings, so it is told how long each of cobeam's traces was."""
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    model = AutoModelForCausalLM.from_pretrained(MODEL, dtype=args.dtype)
    sampling = GenerationConfig(do_sample=True, top_k=0, eos_token_id=-1, **SAMPLING)
    batching = ContinuousBatchingConfig(
        page_size=16, num_blocks=2048, max_batch_tokens=256, max_requests_per_batch=args.batch
    )
    with model.continuous_batching_context_manager(
        generation_config=sampling, continuous_batching_config=batching
    ) as manager:
        started = time.perf_counter()
        for prompt, length in traces:
            manager.add_request(tokenizer.encode(prompt), max_new_tokens=length)
        results = [manager.get_result() for _ in traces]
        seconds = time.perf_counter() - started
    return sum(len(result.generated_tokens) for result in results), seconds


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--problems", type=int, default=16)
    parser.add_argument("--vllm", type=os.path.abspath, metavar="PYTHON", help="time vLLM too")
    parser.add_argument("--batch", type=int, default=16, help="requests in a continuous batch")
    parser.add_argument("--batched-problems", type=int, default=2, help="for continuous batching")
    args = parser.parse_args()
    prompts = [PROMPT.render(question) for question in questions(args, args.problems)]

    def report(name, tokens, seconds):
        rate = (
            f"{tokens / seconds:.1f} a second; cobeam is {ours * seconds / tokens:.2f} times that"
        )
        print(f"{name}: {tokens:,} tokens in {seconds:.0f} s, {rate}")

    with scratch_folder():
        settings = {"traces": TRACES, "max_tokens": MAX_TOKENS, "confidence_top_k": 0, **SAMPLING}
        command = run_command(args, "vote", args.problems, "self-consistency", [MODEL], **settings)
        usage, parts = measure_with_breakdown(*command)
        traces = rows("sql", "SELECT problem_id, tokens FROM v_traces")
    traces = [(int(trace["problem_id"]), trace["tokens"]) for trace in traces]
    tokens = sum(length for _, length in traces)
    ours = tokens / usage.seconds
    print(f"cobeam: {tokens:,} tokens, {ours:.1f} a second; {usage}\n  {parts}")

    if args.vllm:
        report("vLLM", *on_vllm(args, prompts))
    some = [(prompts[row], length) for row, length in traces if row < args.batched_problems]
    if some:
        report("continuous batching", *apart(by_continuous_batching, args, some))


if __name__ == "__main__":
    main()
