"""Time a round of CBS at the paper's settings, beside its peers and the CPU's matmul rate.

    python -m bench.cbs_speed GSM8K_TEST.jsonl [--plain] [--vllm PYTHON]

cobeam's time is the whole command. The peers' times leave out loading the models.
"""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import count
from typing import NamedTuple

import torch
from transformers import AutoConfig, AutoModelForCausalLM

from bench import plain
from bench.commands import MODELS, apart, measure, measure_with_breakdown, rows, scratch_folder
from bench.gsm8k import parser_for, questions, run_command
from bench.limits import matmul_rate
from bench.vllm_server import serving

PLAIN_PROBLEMS = 2


class Timing(NamedTuple):
    rounds: int
    seconds: float
    computed_tokens: int

    @property
    def pace(self):
        return self.seconds / self.rounds

    def __str__(self):
        tokens = self.computed_tokens / self.rounds
        return f"{self.rounds} rounds, each {self.pace:.2f} s and {tokens:,.0f} tokens"


def timing_of(name, usage):
    (result,), quotas = rows("results", name), rows("export", name, "--table=quotas")
    rounds = len({(quota["problem_id"], quota["round"]) for quota in quotas})
    return Timing(rounds, usage.seconds, result["computed_tokens"])


def on_the_engine(args, problems):
    name = f"engine-{problems}"
    command = run_command(args, name, problems, "cbs", MODELS, max_steps=args.max_steps)
    rate = apart(matmul_rate, torch.device("cpu"), getattr(torch, args.dtype))
    usage, parts = measure_with_breakdown(*command)
    rate = max(rate, apart(matmul_rate, torch.device("cpu"), getattr(torch, args.dtype)))
    timing, (result,) = timing_of(name, usage), rows("results", name)
    needed = 2 * min(map(parameters, MODELS)) * result["distinct_tokens"]
    print(f"cobeam, {problems} problems: {timing}; {usage}\n  {parts}")
    print(f"  {needed / usage.seconds / rate:.0%} of the matmul rate, {rate / 1e9:.0f} GFLOP/s")
    return timing


def on_vllm(args):
    """The servers score at the same time, so each has its own share of the cores."""
    cores = sorted(os.sched_getaffinity(0))

    def start(place, model):
        server = serving(args.vllm, model, args.dtype, cores[place :: len(MODELS)] or cores)
        return f"vllm:{model}@{stack.enter_context(server)}"

    with ExitStack() as stack:
        with ThreadPoolExecutor() as pool:
            served = list(pool.map(start, count(), MODELS))
        command = run_command(
            args, "vllm", args.vllm_problems, "cbs", served, max_steps=args.max_steps
        )
        return timing_of("vllm", measure(*command, "--server-seconds=900"))


def parameters(name):
    with torch.device("meta"):
        return AutoModelForCausalLM.from_config(AutoConfig.from_pretrained(name)).num_parameters()


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--problems", type=int, nargs="+", default=[4, 32], help="for cobeam")
    parser.add_argument("--max-steps", type=int, default=8)
    parser.add_argument("--plain", action="store_true", help="time plain transformers too")
    parser.add_argument("--vllm", type=os.path.abspath, metavar="PYTHON", help="time vLLM too")
    parser.add_argument("--vllm-problems", type=int, default=4)
    args = parser.parse_args()

    def report(peer, problems, timing):
        ratios = (f"{timing.pace / own.pace:.1f} times cobeam's on {n}" for n, own in ours.items())
        print(f"{peer}, {problems} problems: {timing}\n  {', '.join(ratios)}")

    with scratch_folder():
        ours = {problems: on_the_engine(args, problems) for problems in args.problems}
        if args.plain:
            asked = questions(args, PLAIN_PROBLEMS)
            timing = Timing(*apart(plain.search, MODELS, args.dtype, asked, args.max_steps))
            report("plain transformers", PLAIN_PROBLEMS, timing)
        if args.vllm:
            report("vLLM", args.vllm_problems, on_vllm(args))


if __name__ == "__main__":
    main()
