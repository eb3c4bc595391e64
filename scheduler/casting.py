"""Checks that each model of a run can play its role, and words the prompts for it."""

import hashlib
import re
from collections.abc import Sequence

from cobeam.reasoning.errors import InputError
from cobeam.reasoning.prompt import Prompt, load_template
from cobeam.reasoning.pruning.causal_judge import PLACEHOLDERS
from cobeam.scheduler.cards import Card
from cobeam.storage.runs import Problem

_MOST_OPENING_TOKENS = 8
_MOST_BYTES_PER_TOKEN = 128


def in_chat_format(model: Card, message: str) -> str:
    """A conversation with this one message, up to where the model replies."""
    if (text := model.chat(message.rstrip(), {})) is None:
        raise InputError(f"{model.name} has no chat template; add --set chat=false")
    return text


def judge_template(judge: Card, source: str) -> str | None:
    """None for a classifier, which takes the two traces as they are."""
    if judge.kind == "classifier":
        if judge.labels != 2:
            raise InputError(f"judge {judge.name} has {judge.labels} labels; it needs two")
        return None
    check_scorer(judge)
    template = load_template(source, PLACEHOLDERS)
    return judge.chat(template.rstrip(), {"enable_thinking": False}) or template


def check_causal(model: Card) -> None:
    if model.kind != "causal":
        raise InputError(f"model {model.name} is a {model.kind}, not a causal language model")


def check_scorer(model: Card) -> None:
    check_causal(model)
    if not model.can_score:
        raise InputError(f"the server of {model.name} cannot score text, which this run needs")


def check_generator(model: Card, prompt: Prompt, problems: Sequence[Problem]) -> None:
    """Every prompt must leave the model room to answer."""
    check_causal(model)
    if model.count_tokens is None:
        return
    for problem in problems:
        text = prompt.render(problem.question)
        size = len(text.encode())
        if size + _MOST_OPENING_TOKENS < model.context:  # A token is at least a byte.
            continue
        hopeless = size > _MOST_BYTES_PER_TOKEN * model.context
        tokens = None if hopeless else model.count_tokens(text)
        if tokens is None or tokens >= model.context:
            length = f"{tokens} tokens" if tokens else f"{size} bytes"
            raise InputError(
                f"the prompt of problem {problem.problem_id} is too long: {length}, "
                f"and the context of {model.name} is {model.context} tokens"
            )


def question_key(question: str) -> str:
    """The same for copies of a question that differ in spacing, case or punctuation."""
    return hashlib.sha256(re.sub(r"\W", "", question.lower()).encode()).hexdigest()[:16]


def unseen_by(judge: Card, problems: Sequence[Problem]) -> list[Problem]:
    return [each for each in problems if question_key(each.question) not in judge.trained_on]
