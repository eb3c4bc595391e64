"""Checks that each model of a run can play its role, and words the prompts for it."""

import hashlib
import logging
import re
from collections.abc import Collection, Mapping, Sequence

from cobeam.reasoning.errors import InputError
from cobeam.reasoning.formats import Format
from cobeam.reasoning.judge import PLACEHOLDERS, JudgeSettings
from cobeam.reasoning.prompts import PLACEHOLDER, Prompt, load_template
from cobeam.reasoning.rewards import LABELS
from cobeam.reasoning.settings import Role, Settings, StepSettings
from cobeam.reasoning.verifier import SavedVerifier
from cobeam.scheduler.models.checkpoints import ModelKind
from cobeam.scheduler.models.info import ModelInfo
from cobeam.scheduler.models.servers import is_endpoint, is_served
from cobeam.scheduler.planning.chats import ChatFormat
from cobeam.scheduler.planning.prompts import message_prompt
from cobeam.storage.problems import Problem
from cobeam.storage.prompts import MESSAGE
from cobeam.storage.runs import JUDGE_FORMAT, Member

log = logging.getLogger(__name__)

_SHEPHERD_TAG, _QWEN_TAG = " ки", "<extra_0>"
_MOST_OPENING_TOKENS = 8
_MOST_BYTES_PER_TOKEN = 128
_MOST_NAMED = 10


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
    template = load_template(source, PLACEHOLDERS)
    if is_endpoint(judge.name):  # It writes its verdict.
        return {"judge_template": template}
    check_scorer(judge)
    if chat := message_prompt(judge).get(MESSAGE):
        return {"judge_template": chat.render(template.rstrip()), JUDGE_FORMAT: "chat"}
    return {"judge_template": template}


def _reward_prompts(model: ModelInfo, *, for_steps: bool) -> dict[str, str]:
    if model.kind == "pair ranker":
        if for_steps:
            raise InputError(f"{model.name} ranks whole answers; this method must reward steps")
        return {}
    if model.kind == "process reward model":
        opening, tag, gap = ChatFormat(model, Format()).prompt(PLACEHOLDER).template, _QWEN_TAG, ""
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


def open_verifier(folder: str, writers: Sequence[Member]) -> SavedVerifier:
    """Load a verifier, which must have been trained on the weights of the run's one model."""
    verifier = SavedVerifier.load(folder)
    if len(writers) != 1:
        raise InputError(f"verifier {folder} reads the states of one model, not {len(writers)}")
    check_local(writers[0])
    if writers[0].revision != verifier.revision:
        raise InputError(
            f"verifier {folder} is for {verifier.model} at {verifier.revision}, "
            f"and {writers[0].name} has other weights; train one for them"
        )
    return verifier


def check_local(writer: Member) -> None:
    if is_served(writer.name):
        raise InputError(f"a verifier reads hidden states, which the server of {writer.name} keeps")


def check_kind(model: ModelInfo, kind: ModelKind) -> None:
    if model.kind != kind:
        raise InputError(f"model {model.name} is a {model.kind}, not a {kind}")


def check_not_endpoint(name: str, task: str) -> None:
    if is_endpoint(name):
        raise InputError(
            f"{name} cannot {task}, which this run needs: a chat endpoint only writes whole "
            "replies. Load the model here, or serve it as vllm:NAME@URL or sglang:NAME@URL"
        )


def check_scorer(model: ModelInfo) -> None:
    check_kind(model, "causal language model")
    check_not_endpoint(model.name, "score text")
    if not model.can_score:
        raise InputError(f"the server of {model.name} cannot score text, which this run needs")


def check_generator(
    model: ModelInfo, prompts: Mapping[str, Prompt], problems: Sequence[Problem]
) -> None:
    """Name the problems whose prompts leave the model no room, and refuse a run of only those."""

    def render(problem: Problem) -> str:
        return prompts.get(str(problem.variant), prompts[problem.kind]).render(problem.question)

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


def is_held_out(question_key: str, share: float) -> bool:
    """Say whether a question is. That holds in every run and file, so none leaks across."""
    return int(question_key, 16) < share * (1 << 4 * len(question_key))


def unseen_by(trained_on: Collection[str], problems: Sequence[Problem]) -> list[Problem]:
    return [each for each in problems if question_key(each.question) not in trained_on]
