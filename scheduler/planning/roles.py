"""Checks that each model of a run can play its role, and words the prompts for it."""

import hashlib
import logging
import re
from collections.abc import Callable, Sequence

from cobeam.reasoning.errors import InputError
from cobeam.reasoning.judge import PLACEHOLDERS, JudgeSettings
from cobeam.reasoning.prompts import PLACEHOLDER, load_template
from cobeam.reasoning.rewards import LABELS
from cobeam.reasoning.settings import Role, Settings, StepSettings
from cobeam.scheduler.models.checkpoints import ModelKind
from cobeam.scheduler.models.info import ModelInfo
from cobeam.storage.runs import JUDGE_FORMAT, Problem

log = logging.getLogger(__name__)

_SHEPHERD_TAG, _QWEN_TAG = " ки", "<extra_0>"
_MOST_OPENING_TOKENS = 8
_MOST_BYTES_PER_TOKEN = 128
_MOST_NAMED = 10


def in_chat_format(model: ModelInfo, message: str) -> str:
    """Render a conversation with this one message, up to where the model replies."""
    if (text := model.chat(message.rstrip(), {})) is None:
        raise InputError(f"{model.name} has no chat template; add --set chat=false")
    return text


def role_prompts(model: ModelInfo, role: Role, settings: Settings) -> dict[str, str]:
    """Check that the model can play the role, and give the templates that it is asked through."""
    match role:
        case "judge":
            source = JudgeSettings.model_validate(settings.model_dump()).judge_template
            return _judge_prompts(model, source)
        case "reward_model" | "ranker":
            return _reward_prompts(model, for_steps=isinstance(settings, StepSettings))
        case "fuser":
            check_kind(model, "sequence-to-sequence model")
        case "critic" | "aggregator":
            check_kind(model, "causal language model")
    return {}


def _judge_prompts(judge: ModelInfo, source: str) -> dict[str, str]:
    if judge.kind == "classifier":  # It takes the two traces as they are.
        if judge.labels != 2:
            raise InputError(f"judge {judge.name} has {judge.labels} labels; it needs two")
        return {}
    check_scorer(judge)
    template = load_template(source, PLACEHOLDERS)
    if chat := judge.chat(template.rstrip(), {"enable_thinking": False}):
        return {"judge_template": chat, JUDGE_FORMAT: "chat"}
    return {"judge_template": template}


def _reward_prompts(model: ModelInfo, *, for_steps: bool) -> dict[str, str]:
    if model.kind == "pair ranker":
        if for_steps:
            raise InputError(f"{model.name} ranks whole answers; this method must reward steps")
        return {}
    if model.kind == "process reward model":
        opening, tag, gap = in_chat_format(model, PLACEHOLDER), _QWEN_TAG, ""
    else:
        check_scorer(model)
        opening, tag, gap = f"{PLACEHOLDER} ", _SHEPHERD_TAG, "\n"
    step = "Step 1: 2 + 2 = 4."
    for before, mark in [(step, tag), *((step + tag, label) for label in LABELS)]:
        if (count := model.count_tokens) and count(before + mark) != count(before) + 1:
            raise InputError(
                f"{model.name} is no reward model in Math-Shepherd's, Qwen's or PairRM's format: "
                f"it has no single token for {mark!r}"
            )
    return {"reward_opening": opening, "reward_step": f"{{step}}{tag}{gap}"}


def check_kind(model: ModelInfo, kind: ModelKind) -> None:
    if model.kind != kind:
        raise InputError(f"model {model.name} is a {model.kind}, not a {kind}")


def check_scorer(model: ModelInfo) -> None:
    check_kind(model, "causal language model")
    if not model.can_score:
        raise InputError(f"the server of {model.name} cannot score text, which this run needs")


def check_generator(
    model: ModelInfo, render: Callable[[Problem], str], problems: Sequence[Problem]
) -> None:
    """Name the problems whose prompts leave the model no room, and refuse a run of only those."""
    check_kind(model, "causal language model")
    lengths = {p.problem_id: length for p in problems if (length := _overlength(model, render(p)))}
    if not lengths:
        return
    first, *others = lengths
    cause = (
        f"the prompt of problem {first} is too long: {lengths[first]}, "
        f"and the context of {model.name} is {model.context} tokens"
    )
    if len(lengths) == len(problems):
        raise InputError(cause)
    named = ", ".join(others[:_MOST_NAMED]) + ", …" * (len(others) > _MOST_NAMED)
    more = f", as will {len(others):,} more ({named})" * bool(others)
    log.warning("%s. It will fail%s; the rest will run", cause, more)


def _overlength(model: ModelInfo, text: str) -> str | None:
    """Give the length of a text that fills the model's context."""
    size = len(text.encode())
    # A token is at least a byte.
    if model.count_tokens is None or size + _MOST_OPENING_TOKENS < model.context:
        return None
    if size > _MOST_BYTES_PER_TOKEN * model.context:
        return f"{size} bytes"
    tokens = model.count_tokens(text)
    return f"{tokens} tokens" if tokens >= model.context else None


def question_key(question: str) -> str:
    """Hash a question, so that its spacing, case and punctuation do not count."""
    return hashlib.sha256(re.sub(r"\W", "", question.lower()).encode()).hexdigest()[:16]


def unseen_by(judge: ModelInfo, problems: Sequence[Problem]) -> list[Problem]:
    return [each for each in problems if question_key(each.question) not in judge.trained_on]
