"""Settings that several methods share."""

from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field

from cobeam.reasoning.errors import InputError

Role = Literal["judge", "reward_model", "ranker", "fuser", "critic", "aggregator"]

CONFIDENCE_TOP_K = 20  # The most probable tokens that a token's confidence is usually taken from.
NO_WRITER = "needs a model to ask, and imported traces have none: add --model ID"
# An experiment looks for a file beside itself, and lets `best` stand for a model.
FileName = Annotated[str, "file"]
ModelName = Annotated[str, "model"]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    # The settings that name a further prompt file, each with the placeholders that it must have.
    templates: ClassVar[Mapping[str, Sequence[str]]] = {}

    prompt: FileName = Field(
        "arithmetic", description="A built-in prompt, or the path of a text file"
    )
    max_tokens: int = Field(512, ge=1, le=1_000_000, description="Limit of a whole trace")
    problem_tokens: int | None = Field(
        None, ge=1, description="Limit of all that a problem generates"
    )
    problem_seconds: float | None = Field(
        None, gt=0, description="Time after which a problem generates no more"
    )

    @property
    def roles(self) -> Mapping[Role, str]:
        """The models that it names beside the run's own."""
        return {}

    @property
    def report_labels(self) -> Mapping[str, str]:
        """What a run's summary and report name of these settings: its `judge`, its `quotas`."""
        return {}

    @property
    def asks_writer(self) -> bool:
        """Whether even a replay needs the model that wrote the traces."""
        return False

    @property
    def halts_traces(self) -> bool:
        """Whether some of the traces of a fair sample are left unfinished."""
        return False

    @property
    def is_upper_bound(self) -> bool:
        """Whether the method is told what no live run could know."""
        return False

    @classmethod
    def keys_naming(cls, what: Literal["file", "model"]) -> set[str]:
        marked = {key for key, field in cls.model_fields.items() if what in field.metadata}
        return marked.union(cls.templates) if what == "file" else marked

    def check_models(self, models: Sequence[str]) -> None:
        """Refuse models that do not go with these settings."""

    def check_source(self, *, replay: bool, has_writer: bool) -> None:
        """Refuse a source of traces that does not go with these settings."""

    def scorers_among(self, models: Sequence[str]) -> Sequence[str]:
        """Name those of the run's models that must give the probability of a text."""
        return ()

    def most_tokens(self, models: int) -> int | None:
        """Give a ceiling on what one problem generates, if there is one."""
        return None


class SamplingSettings(Settings):
    temperature: float = Field(0.6, ge=0, description="Sampling temperature; 0 is greedy")
    top_p: float = Field(0.9, gt=0, le=1, description="Probability mass to sample from")


class StepSettings(SamplingSettings):
    max_steps: int = Field(12, ge=1, description="Limit of steps")
    max_step_tokens: int = Field(128, ge=1, description="Limit of one step")

    @property
    def most_path_tokens(self) -> int:
        return self.max_steps * min(self.max_step_tokens, self.max_tokens)


class TraceSettings(Settings):
    chat: bool = Field(False, description="Send the prompt through the model's chat template")

    def check_models(self, models: Sequence[str]) -> None:
        if self.chat and len(models) > 1:
            raise InputError("a run has one chat template: name one model, or --set chat=false")

    def most_tokens(self, models: int) -> int:
        return self.max_tokens


class VotingSettings(TraceSettings, SamplingSettings):
    traces: int = Field(16, ge=1, le=4096, description="Traces to sample, at most")

    def most_tokens(self, models: int) -> int:
        return self.traces * self.max_tokens


def following(setting: str, rule: Callable[[Any], Any]) -> Callable[[dict[str, Any]], Any]:
    """Make a default that depends on an earlier setting."""
    return lambda earlier: rule(earlier[setting])
