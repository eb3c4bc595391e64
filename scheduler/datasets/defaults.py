"""The prompt and limits that suit a dataset."""

from collections.abc import Mapping, Sequence
from typing import cast

from cobeam.reasoning.answers import Kind
from cobeam.reasoning.settings import StepSettings
from cobeam.scheduler.datasets.benchmarks import BENCHMARKS

_FEW_SHOT: dict[Kind, dict[str, object]] = {
    "number": {"prompt": "arithmetic", "pause_tokens": 20},
    "math": {
        "prompt": "math",
        "max_tokens": 1024,
        "max_steps": 20,
        "max_step_tokens": 256,
        "pause_tokens": 100,
        "exploration": 0.5,
    },
    "choice": {"prompt": "choice", "pause_tokens": 40},
    "boolean": {"prompt": "yes-no", "max_steps": 8, "max_tokens": 320, "pause_tokens": 25},
    "text": {"prompt": "text", "pause_tokens": 25},
}
_CHAT_PROMPTS: dict[Kind, str] = {
    "number": "chat-math",
    "math": "chat-math",
    "choice": "chat-choice",
    "boolean": "chat-yes-no",
    "text": "chat-text",
}
CHAT_LIMITS = {"max_tokens": 64_000, "max_steps": 24, "max_step_tokens": 256}
MOST_PARAGRAPHS = 400  # Thinking has many, and most are short.
_CHAT = {**CHAT_LIMITS, "top_p": 0.95, "pause_tokens": 500}
_LIMITS = ("max_tokens", "max_steps", "max_step_tokens")


def default_settings(dataset: str, kind: Kind, *, chat: bool) -> Mapping[str, object]:
    if chat:
        return {**_FEW_SHOT[kind], **_CHAT, "prompt": _CHAT_PROMPTS[kind]}
    return {**_FEW_SHOT[kind], **(BENCHMARKS[dataset].few_shot if dataset in BENCHMARKS else {})}


def mixed_settings(dataset: str, kinds: Sequence[Kind], *, chat: bool) -> Mapping[str, object]:
    """Take the defaults of the first kind, with limits that leave room for every kind."""
    each = [default_settings(dataset, kind, chat=chat) for kind in kinds]
    usual = {key: StepSettings.model_fields[key].default for key in _LIMITS}
    limits = {key: max(cast(int, own.get(key, usual[key])) for own in each) for key in _LIMITS}
    return {**each[0], **limits} if len(each) > 1 else each[0]
