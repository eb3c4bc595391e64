"""Settings that several methods share."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, Literal

from pydantic import Field, field_validator

from cobeam.reasoning.formats import Format, ModelSettings
from cobeam.reasoning.grading import GradingSettings

Role = Literal[
    "judge", "reward_model", "ranker", "fuser", "critic", "aggregator", "grader", "verifier"
]

CONFIDENCE_TOP_K = 20  # The most probable tokens that a token's confidence is usually taken from.
NO_WRITER = "needs a model to ask, and imported traces have none: add --model ID"


class Settings(GradingSettings, Format):
    # The settings that name a further prompt file, each with the placeholders that it must have.
    templates: ClassVar[Mapping[str, Sequence[str]]] = {}
    # The defaults for a run with a model that cannot be halted, as on a chat endpoint.
    for_whole_replies: ClassVar[Mapping[str, object]] = {}

    max_tokens: int = Field(512, ge=1, le=1_000_000, description="Limit of a whole trace")
    problem_tokens: int | None = Field(
        None, ge=1, description="Limit of all that a problem generates"
    )
    problem_seconds: float | None = Field(
        None, gt=0, description="Time after which a problem generates no more"
    )
    run_tokens: int | None = Field(
        None, ge=1, lt=2**62, description="Tokens generated in all, after which the run pauses"
    )
    reuse: bool = Field(
        True, description="Use stored traces where they are exactly those asked for"
    )
    per_model: dict[str, dict[str, Any]] = Field(
        {}, description=f"Set as N.KEY for the Nth model: {', '.join(ModelSettings.model_fields)}"
    )

    @field_validator("per_model")
    @classmethod
    def _each_is_valid(cls, per_model: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
        return {
            n: ModelSettings(**own).model_dump(exclude_unset=True) for n, own in per_model.items()
        }

    def of_model(self, number: int | None = None) -> ModelSettings:
        """Give the settings of the Nth model, from 1, or else those of a model in another role."""
        shared = {key: getattr(self, key) for key in Format.model_fields if self.inherits(key)}
        return ModelSettings(**shared | self.per_model.get(str(number), {}))

    @classmethod
    def inherits(cls, key: str) -> bool:
        """Say whether a setting is the usual one, and not a plug-in's own of the same name."""
        usual = cls.model_fields[key].description == Settings.model_fields[key].description
        return usual or key in ("prompt", "chat")

    @property
    def grading(self) -> GradingSettings:
        keys = filter(self.inherits, GradingSettings.model_fields)
        return GradingSettings(**{key: getattr(self, key) for key in keys})

    @property
    def reuses_traces(self) -> bool:
        """Whether stored traces may stand in for new ones. They would beat a limit of time."""
        return (self.reuse or not self.inherits("reuse")) and self.problem_seconds is None

    @property
    def shares_text(self) -> bool:
        """Whether the models write one text between them, so that each reads the others'."""
        return False

    @property
    def roles(self) -> Mapping[Role, str]:
        """The models that it names beside the run's own."""
        return {}

    @property
    def verifier_folder(self) -> str | None:
        """The verifier that it names, which reads its one model's hidden states."""
        return None

    @property
    def report_labels(self) -> Mapping[str, str]:
        """What a summary or a report says of these settings, such as the `judge` or `quotas`."""
        return {}

    @property
    def asks_writer(self) -> bool:
        """Whether even a replay needs the model that wrote the traces."""
        return False

    @property
    def reads_text(self) -> bool:
        """Whether a replay needs more of its traces than their lengths, answers and probes."""
        return False

    @property
    def probes_at(self) -> int | None:
        """The length at which it asks each trace for its answer, if it does."""
        return None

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

    def token_ceiling(self, models: int) -> int | None:
        """Give the lower of that ceiling and `problem_tokens`."""
        return min(filter(None, (self.most_tokens(models), self.problem_tokens)), default=None)

    @property
    def most_solution_tokens(self) -> int:
        return self.max_tokens


class SamplingSettings(Settings):
    temperature: float = Field(0.6, ge=0, description="Sampling temperature; 0 is greedy")
    top_p: float = Field(0.9, gt=0, le=1, description="Probability mass to sample from")


class StepSettings(SamplingSettings):
    max_steps: int = Field(12, ge=1, description="Limit of steps")
    max_step_tokens: int = Field(128, ge=1, description="Limit of one step")
    step_boundary: Literal["step", "paragraph"] = Field(
        "step", description="step for lines that start with Step, or paragraph for blank lines"
    )

    @property
    def shares_text(self) -> bool:
        return True

    @property
    def most_solution_tokens(self) -> int:
        return self.max_steps * min(self.max_step_tokens, self.max_tokens)


class TraceSettings(Settings):
    """Those of the methods of whole traces, which are chats wherever a benchmark is one."""

    def most_tokens(self, models: int) -> int:
        return self.max_tokens


class VotingSettings(TraceSettings, SamplingSettings):
    traces: int = Field(16, ge=1, le=4096, description="Traces to sample, at most")

    def most_tokens(self, models: int) -> int:
        return self.traces * self.max_tokens


def following(setting: str, rule: Callable[[Any], Any]) -> Callable[[dict[str, Any]], Any]:
    """Make a default that depends on an earlier setting."""
    return lambda earlier: rule(earlier[setting])
