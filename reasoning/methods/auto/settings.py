"""The settings of `auto`."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar

from pydantic import Field, field_validator

from cobeam.reasoning.errors import InputError
from cobeam.reasoning.settings import VotingSettings, following

_AT_A_TIME = 2


class AutoSettings(VotingSettings):
    for_whole_replies: ClassVar[Mapping[str, object]] = {"cutoff": 0}

    lead: float = Field(
        default_factory=following("traces", lambda traces: round(0.325 * math.sqrt(traces), 2)),
        gt=0,
        description="Votes by which an answer must lead at first; 1.3 of 16 traces, 2.6 of 64",
    )
    impatience: float = Field(0.1, ge=0, description="Taken off the lead for each trace drawn")
    cutoff: float = Field(
        1.1, ge=0, description="Stop a long trace at this many times the usual length; 0 never"
    )
    flaw_weight: float = Field(
        0.15, gt=0, le=1, description="Multiplies a vote, for each kind of slip in its trace"
    )
    trust: str = Field("even", description="A number for each model, in order, separated by commas")
    verifier: str = Field("", description="A folder from `cobeam verifier train`")

    @field_validator("trust")
    @classmethod
    def _is_numbers(cls, trust: str) -> str:
        if trust != "even" and not all(1e-3 <= float(each) <= 1e3 for each in trust.split(",")):
            raise ValueError(
                "each number must be from 0.001 to 1000; to drop a model, leave it out"
            )
        return trust

    @property
    def verifier_folder(self) -> str | None:
        return self.verifier or None

    @property
    def asks_writer(self) -> bool:
        return bool(self.verifier)

    @property
    def reads_text(self) -> bool:
        return bool(self.verifier)

    @property
    def halts_traces(self) -> bool:
        return bool(self.cutoff)

    def check_models(self, models: Sequence[str]) -> None:
        super().check_models(models)
        if self.trust != "even" and (count := self.trust.count(",") + 1) != len(models):
            raise InputError(f"trust needs a number for each of {len(models)} models, not {count}")
        if len(models) > len(list(batches(self.traces))):
            raise InputError(f"{self.traces} traces are too few to hear {len(models)} models")

    def trust_in(self, models: Sequence[str]) -> dict[str, float]:
        """Scale the trusts so that the highest is 1, which is the unit of `lead`."""
        given = [] if self.trust == "even" else [float(each) for each in self.trust.split(",")]
        return {model: each / max(given) for model, each in zip(models, given, strict=False)}


def batches(count: int) -> Iterator[range]:
    """Cut the indices into batches, which grow so that a long vote is seldom recounted."""
    batch = range(0)
    while batch := range(count)[batch.stop :][: max(_AT_A_TIME, batch.stop // 16)]:
        yield batch
