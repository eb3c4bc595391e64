"""Settings that several methods share."""

from collections.abc import Callable
from typing import Any

from pydantic import BaseModel, ConfigDict, Field


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    prompt: str = Field("arithmetic", description="A built-in prompt, or the path of a text file")
    max_tokens: int = Field(512, ge=1, le=1_000_000, description="Limit of a whole trace")
    problem_tokens: int | None = Field(
        None, ge=1, description="Limit of all that a problem generates"
    )
    problem_seconds: float | None = Field(
        None, gt=0, description="Time after which a problem generates no more"
    )


class SamplingSettings(Settings):
    temperature: float = Field(0.6, ge=0, description="Sampling temperature; 0 is greedy")
    top_p: float = Field(0.9, gt=0, le=1, description="Probability mass to sample from")


class TraceSettings(Settings):
    chat: bool = Field(False, description="Send the prompt through the model's chat template")


class VotingSettings(TraceSettings, SamplingSettings):
    traces: int = Field(16, ge=1, le=4096, description="Traces to sample, at most")


def following(setting: str, rule: Callable[[Any], Any]) -> Callable[[dict[str, Any]], Any]:
    """A default that depends on an earlier setting."""
    return lambda earlier: rule(earlier[setting])
