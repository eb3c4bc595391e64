"""The settings that say how a model is addressed, for a whole run and for one model alone."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from cobeam.reasoning.errors import InputError

T = TypeVar("T")

# An experiment looks for a file beside itself, and lets `best` stand for a model.
FileName = Annotated[str, "file"]
ModelName = Annotated[str, "model"]

_NUMBERED = re.compile(r"(\d{1,6})\.(.*)", re.S)
# Templates differ in what they call it.
THINKING_SWITCHES = ("enable_thinking", "thinking")
_NO_TEMPLATE_ARGUMENT = re.compile(
    r"tokenize\w*|return_\w+|add_generation_prompt|continue_final_message|chat_template"
    r"|conversation|messages|padding|truncation|max_length|self"
)


def _parse_json(value: object) -> object:
    try:
        return json.loads(value or "{}") if isinstance(value, str) else value
    except (ValueError, RecursionError):
        raise ValueError('it must be a JSON object, as in {"reasoning_effort": "low"}') from None


def _check_arguments(arguments: dict[str, Any]) -> dict[str, Any]:
    for key in filter(_NO_TEMPLATE_ARGUMENT.fullmatch, arguments):
        raise ValueError(f"{key} is no variable of a template, and cannot be set")
    json.dumps(arguments, allow_nan=False)
    return arguments


class Format(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    prompt: FileName = Field(
        default="arithmetic", description="A built-in prompt, or the path of a text file"
    )
    chat: bool = Field(
        default=False, description="Send the prompt through each model's chat template"
    )
    system: FileName = Field(default="", description="A chat's system prompt: a text, or a file")
    thinking: Annotated[
        bool | None, BeforeValidator(lambda value: None if value in ("", "default") else value)
    ] = Field(
        default=None, description="true, false, or default for the chat template's own choice"
    )
    template_args: Annotated[
        dict[str, Any], BeforeValidator(_parse_json), AfterValidator(_check_arguments)
    ] = Field(default={}, description="Further variables of the chat template, as a JSON object")

    @property
    def template_variables(self) -> dict[str, Any]:
        switches = () if self.thinking is None else THINKING_SWITCHES
        return dict.fromkeys(switches, self.thinking) | self.template_args


class ModelSettings(Format):
    """What `N.KEY=VALUE` can set."""

    revision: str | None = Field(default=None, min_length=1)
    temperature: float | None = Field(default=None, ge=0)
    top_p: float | None = Field(default=None, gt=0, le=1)


def split_key(key: str) -> tuple[int | None, str]:
    """Split "2.chat" into the model's number and the setting. A plain key has no number."""
    return (int(found[1]), found[2]) if (found := _NUMBERED.fullmatch(key)) else (None, key)


def check_number(number: int, models: Sequence[str]) -> None:
    if not 1 <= number <= len(models):
        raise InputError(f"there is no model {number} to set: they count from 1 to {len(models)}")


def renumber(settings: Mapping[str, T], old: Sequence[str], new: Sequence[str]) -> dict[str, T]:
    """Number each model's own settings by its place in `new`, and drop those of the others."""
    found = {}
    for key, value in settings.items():
        number, name = split_key(key)
        if number is None:
            found[key] = value
            continue
        check_number(number, old)
        if old[number - 1] in new:
            found[f"{new.index(old[number - 1]) + 1}.{name}"] = value
    return found
