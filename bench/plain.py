"""CBS the plain way: batched `generate`, then one forward per candidate and model.

The search is cobeam's own `cbs`; only the models behind it differ.
"""

import asyncio
import time
from itertools import takewhile

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from bench.gpu.engine import plain_log_probs
from bench.gsm8k import PROMPT
from cobeam.reasoning.cost import shared_length
from cobeam.reasoning.methods import cbs
from cobeam.reasoning.models import Completion, Likelihood
from cobeam.reasoning.task import Task
from cobeam.reasoning.trail import Round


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

    def _score(self, prefix, whole):
        length = len(whole) - shared_length(prefix, whole)
        return Likelihood(length, plain_log_probs(self.model, [whole], length).sum().item())

    def retain(self, prefixes):
        """There is no cache between calls."""


def search(names, dtype, questions, max_steps):
    """The rounds, the seconds without loading, and the tokens computed."""
    models = [PlainModel(name, dtype) for name in names]
    rounds, started = 0, time.perf_counter()
    for row, question in enumerate(questions):
        task = Task(str(row), question, PROMPT, models, equivalent=None, run_seed=0)
        asyncio.run(cbs.solve(task, cbs.CbsSettings(max_steps=max_steps)))
        rounds += sum(isinstance(event, Round) for event in task.trail)
    return rounds, time.perf_counter() - started, sum(model.computed_tokens for model in models)
