"""Time CBS the plain way: batched `generate`, then one forward per candidate and model.

    python -m bench.plain_cbs GSM8K_TEST.jsonl > plain.json

The search is cobeam's own `cbs`; only the models behind it differ.
"""

import argparse
import asyncio
import json
import sys
import time
from itertools import islice, takewhile
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from bench.commands import MODELS
from cobeam.reasoning.methods import cbs
from cobeam.reasoning.models import Completion, Likelihood
from cobeam.reasoning.prompt import Prompt, load_template
from cobeam.reasoning.task import Task
from cobeam.reasoning.trail import Round
from cobeam.worker.engine.devices import default_dtype


class PlainModel:
    def __init__(self, name, dtype):
        self.name = name
        self.tokenizer = AutoTokenizer.from_pretrained(name)
        self.model = AutoModelForCausalLM.from_pretrained(name, dtype=dtype)
        self.computed_tokens = 0
        self.model.get_input_embeddings().register_forward_pre_hook(self._count)

    def _count(self, _module, inputs):
        self.computed_tokens += inputs[0].numel()

    async def generate(self, prefix, samplings):
        first = samplings[0]
        inputs = self.tokenizer(prefix, return_tensors="pt")
        start = inputs.input_ids.shape[1]

        def stopped(rows, _scores, **_):
            texts = self.tokenizer.batch_decode(rows[:, start:])
            return torch.tensor([any(stop in text for stop in first.stop) for text in texts])

        torch.manual_seed(first.seed)
        rows = self.model.generate(
            **inputs,
            do_sample=True,
            temperature=first.temperature,
            top_p=first.top_p,
            top_k=0,
            max_new_tokens=first.max_tokens,
            num_return_sequences=len(samplings),
            stopping_criteria=[stopped],
        )
        return [self._completion(row, first) for row in rows[:, start:].tolist()]

    def _completion(self, row, sampling):
        ends = (self.tokenizer.eos_token_id, self.model.generation_config.pad_token_id)
        tokens = list(takewhile(lambda token: token not in ends, row))
        text = self.tokenizer.decode(tokens)
        if any(stop in text for stop in sampling.stop):
            return Completion(text, len(tokens), "stop")
        return Completion(text, len(tokens), "eos" if len(tokens) < len(row) else "length")

    async def score(self, prefix, texts):
        alone = self.tokenizer.encode(prefix)
        return [self._score(alone, self.tokenizer.encode(prefix + text)) for text in texts]

    @torch.inference_mode()
    def _score(self, prefix, whole):
        pairs = zip(prefix, whole, strict=False)
        start = len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
        step = torch.tensor(whole[start:])
        logits = self.model(torch.tensor([whole]), use_cache=False, logits_to_keep=len(step) + 1)
        log_probs = logits.logits[0, :-1].float().log_softmax(-1)
        return Likelihood(len(step), log_probs.gather(1, step[:, None]).sum().item())

    def retain(self, prefixes):
        """There is no cache between calls."""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--problems", type=int, default=2)
    parser.add_argument("--dtype", default=default_dtype(torch.device("cpu")))
    parser.add_argument("--max-steps", type=int, default=8)
    args = parser.parse_args()

    models = [PlainModel(name, args.dtype) for name in MODELS]
    lines = islice(args.file.read_text(encoding="utf-8").splitlines(), args.problems)
    rounds, started = 0, time.perf_counter()
    for row, line in enumerate(lines):
        task = Task(
            problem_id=str(row),
            question=json.loads(line)["question"],
            prompt=Prompt(load_template("arithmetic")),
            models=models,
            equivalent=None,
            run_seed=0,
        )
        outcome = asyncio.run(cbs.solve(task, cbs.CbsSettings(max_steps=args.max_steps)))
        rounds += sum(isinstance(event, Round) for event in task.trail)
        seconds = time.perf_counter() - started
        tokens = sum(model.computed_tokens for model in models)
        print(f"{outcome.output}{rounds} rounds, {seconds:.0f} s, {tokens} tokens", file=sys.stderr)
    figures = {"rounds": rounds, "seconds": seconds, "computed_tokens": tokens}
    print(json.dumps({"dtype": args.dtype, "max_steps": args.max_steps, **figures}))


if __name__ == "__main__":
    main()
