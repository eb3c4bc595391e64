"""The settings of `prune`. The papers' symbols are in brackets."""

from collections.abc import Mapping
from typing import Literal, Self

from pydantic import BaseModel, Field, model_validator

from cobeam.reasoning.errors import InputError
from cobeam.reasoning.halts import Halt, TokenLimit, WordLimit
from cobeam.reasoning.judge import JudgeSettings
from cobeam.reasoning.settings import NO_WRITER, Role, VotingSettings, following

PROBE, ORACLE = "probe", "oracle"
SIGNATURE_BITS = 64

_MATCHING = ("sketch", "random")  # The gates that go by signatures.
_REASONING_WORDS = (
    "wait,thus,since,therefore,hence,because,so,but,however,alternatively,"
    "hmm,maybe,perhaps,actually"
)


class PauseSettings(BaseModel):
    pause_by: Literal["tokens", "words"] = Field("tokens", description="tokens, or reasoning words")
    pause_tokens: int = Field(500, ge=1, description="Length at which traces pause")
    pause_words: int = Field(25, ge=1, description="Reasoning words through which traces pause")
    reasoning_words: str = Field(
        _REASONING_WORDS, pattern=r"^ *\w+( *, *\w+)* *$", description="Separated by commas"
    )

    @property
    def pause(self) -> Halt:
        if self.pause_by == "tokens":
            return TokenLimit(self.pause_tokens)
        words = tuple(word.strip() for word in self.reasoning_words.lower().split(","))
        return WordLimit(words, self.pause_words)


class PruneSettings(JudgeSettings, PauseSettings, VotingSettings):
    judge: str = Field(PROBE, description="probe, oracle, or a causal model or trained classifier")
    gate: Literal["sketch", "none", "random", "fixed"] = Field(
        default_factory=following("judge", lambda judge: "none" if judge == PROBE else "sketch"),
        description="sketch, none, random or fixed; sketch unless the judge is probe",
    )
    suffix: Literal["paused", "finished"] = Field(
        "paused", description="Sketch the paused traces, or the finished ones (saves no tokens)"
    )
    finish_traces: int = Field(
        default_factory=following("traces", lambda traces: min(48, -(-traces // 4))),
        ge=1,
        description="Finished of the largest cluster [K2]; a quarter of the traces, at most 48",
    )
    fallback_traces: int = Field(
        default_factory=following("traces", lambda traces: min(64, -(-traces // 3))),
        ge=1,
        description="Finished if no two traces agree [K3]; a third of the traces, at most 64",
    )
    comparisons: int = Field(10, ge=1, description="Members compared in each cluster [K1]")
    gated_comparisons: int = Field(3, ge=1, description="The reduced budget [K1 fast]")
    join_threshold: float = Field(
        0.5, ge=0, lt=1, description="Share of verdicts above which a trace joins a cluster [tau]"
    )
    max_clusters: int = Field(32, ge=1, description="Limit of clusters [K]")
    bands: int = Field(8, ge=1, description="Bands of a signature [B]; more match more often")
    representatives: int = Field(5, ge=1, description="Members of a cluster that are indexed [R]")
    suffix_words: int = Field(30, ge=1, description="Last words that are sketched")
    gram_sizes: str = Field(
        "3,5,7", pattern=r"^[1-9]\d?(,[1-9]\d?)*$", description="Lengths of the character n-grams"
    )
    judge_threshold: float = Field(
        0.5, ge=0, lt=1, description="Probability above which a verdict is 'same'"
    )
    probe_cue: str = Field(
        "", description="Appended to a paused trace to get its answer; empty suits the prompt"
    )
    probe_tokens: int = Field(20, ge=1, description="Limit of a probe's reply")

    @property
    def roles(self) -> Mapping[Role, str]:
        return {} if self.judge in (PROBE, ORACLE) else {"judge": self.judge}

    @property
    def report_labels(self) -> Mapping[str, str]:
        judges = {
            PROBE: "Each paused trace was asked for its answer, its probe.",
            ORACLE: "The oracle compared the answers in which the traces end.",
        }
        pairwise = (
            f"The judge, {self.judge}, gave the chance that two paused traces end in the same "
            f"answer. Above {self.judge_threshold:g}, it counts as the same."
        )
        joining = (
            f"A trace joined the cluster that it agreed with most, if in over "
            f"{self.join_threshold:.0%} of their comparisons."
        )
        fallback = " If the gate matched it with no cluster, it fell back to trying them all."
        joining += fallback * (self.gate in _MATCHING)
        sentences = judges.get(self.judge, pairwise), joining, "Some of the largest then voted."
        labels = {"judge": self.judge, "gate": self.gate, "bands": str(self.bands)}
        return labels | {"clustering": " ".join(sentences)}

    @property
    def halts_traces(self) -> bool:
        return self.suffix == "paused"

    @property
    def is_upper_bound(self) -> bool:
        return self.judge == ORACLE

    def check_source(self, *, replay: bool, has_writer: bool) -> None:
        if self.judge == ORACLE and not replay:
            raise InputError("judge=oracle reads how traces end, so it needs --traces-from RUN")
        if self.judge == PROBE and not has_writer:
            raise InputError(
                f"the default judge, probe, {NO_WRITER}, or --set judge=oracle, or a trained judge"
            )

    @property
    def asks_writer(self) -> bool:
        return self.judge == PROBE

    @property
    def reads_text(self) -> bool:
        return bool(self.roles) or self.pause_by == "words" or self.gate in _MATCHING

    @property
    def probes_at(self) -> int | None:
        return self.pause_tokens if self.judge == PROBE else None

    def most_tokens(self, models: int) -> int:
        return self.traces * (self.max_tokens + self.asks_writer * self.probe_tokens)

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        if SIGNATURE_BITS % self.bands:
            raise ValueError(f"bands ({self.bands}) must divide {SIGNATURE_BITS}")
        if self.judge == PROBE and self.gate != "none":
            raise ValueError(
                f"gate={self.gate} needs a pairwise judge: the probe asks each trace once, so "
                "there is nothing to gate; set judge to a model, or to oracle in replay"
            )
        return self
