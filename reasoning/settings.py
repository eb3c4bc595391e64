"""Settings that several methods share."""

from pydantic import BaseModel, ConfigDict, Field


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    prompt: str = Field("arithmetic", description="A built-in prompt, or the path of a text file")
    max_tokens: int = Field(512, ge=1, le=1_000_000, description="Limit of a whole trace")


class SamplingSettings(Settings):
    temperature: float = Field(0.6, ge=0, description="Sampling temperature; 0 is greedy")
    top_p: float = Field(0.9, gt=0, le=1, description="Probability mass to sample from")
