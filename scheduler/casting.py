"""Checks that each model of a run can play its role, and words the prompts for it."""

import hashlib
import re
from collections.abc import Sequence

from cobeam.reasoning.errors import InputError
from cobeam.reasoning.prompt import Prompt, load_template
from cobeam.reasoning.pruning.causal_judge import PLACEHOLDERS
from cobeam.scheduler.checkpoints import Checkpoint, loading
from cobeam.storage.runs import Problem

TRAINED_ON = "cobeam_trained_on"  # In a trained judge's config: the keys of its questions.

_MOST_OPENING_TOKENS = 8
_MOST_BYTES_PER_TOKEN = 128


def in_chat_format(checkpoint: Checkpoint, message: str, **options: object) -> str:
    """A conversation with this one message, up to where the model replies."""
    if not checkpoint.tokenizer.chat_template:
        raise InputError(f"{checkpoint.name} has no chat template; add --set chat=false")
    with loading(checkpoint.name):
        conversation = [{"role": "user", "content": message.rstrip()}]
        text: str = checkpoint.tokenizer.apply_chat_template(
            conversation, tokenize=False, add_generation_prompt=True, **options
        )
    return text


def judge_template(checkpoint: Checkpoint, source: str) -> str | None:
    """None for a classifier, which takes the two traces as they are."""
    if checkpoint.is_classifier:
        if (labels := checkpoint.config.num_labels) != 2:
            raise InputError(f"judge {checkpoint.name} has {labels} labels; it needs two")
        return None
    template = load_template(source, PLACEHOLDERS)
    if not checkpoint.tokenizer.chat_template:
        return template
    return in_chat_format(checkpoint, template, enable_thinking=False)


def check_generator(checkpoint: Checkpoint, prompt: Prompt, problems: Sequence[Problem]) -> None:
    """Every prompt must leave the model room to answer."""
    if checkpoint.is_classifier:
        raise InputError(f"model {checkpoint.name} is a classifier, not a causal language model")
    for problem in problems:
        text = prompt.render(problem.question)
        size = len(text.encode())
        if size + _MOST_OPENING_TOKENS < checkpoint.context:  # A token is at least a byte.
            continue
        hopeless = size > _MOST_BYTES_PER_TOKEN * checkpoint.context
        tokens = None if hopeless else len(checkpoint.tokenizer.encode(text, verbose=False))
        if tokens is None or tokens >= checkpoint.context:
            length = f"{tokens} tokens" if tokens else f"{size} bytes"
            raise InputError(
                f"the prompt of problem {problem.problem_id} is too long: {length}, "
                f"and the context of {checkpoint.name} is {checkpoint.context} tokens"
            )


def question_key(question: str) -> str:
    """The same for copies of a question that differ in spacing, case or punctuation."""
    return hashlib.sha256(re.sub(r"\W", "", question.lower()).encode()).hexdigest()[:16]


def unseen_by(judge: Checkpoint, problems: Sequence[Problem]) -> list[Problem]:
    seen = set(getattr(judge.config, TRAINED_ON, ()))
    return [problem for problem in problems if question_key(problem.question) not in seen]
