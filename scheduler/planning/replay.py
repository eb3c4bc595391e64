"""A stored run as the source of another run's traces."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import Connection

from cobeam.reasoning.errors import InputError
from cobeam.reasoning.formats import Format, split_key
from cobeam.reasoning.methods import Method
from cobeam.reasoning.settings import Settings
from cobeam.scheduler.datasets import Dataset
from cobeam.scheduler.models.servers import is_served
from cobeam.storage import runs
from cobeam.storage.problems import load_problems, with_metadata
from cobeam.storage.progress import run_progress
from cobeam.storage.tables import State
from cobeam.storage.traces import TraceCounts, count_traces

DECIDED_WHEN_WRITTEN = ("temperature", "top_p", "confidence_top_k")
DECIDED_BY_WRITER = (*Format.model_fields, "per_model")
_LONGEST_PAUSE = 500


@dataclass(frozen=True)
class Source:
    run_id: int
    run: runs.RunRecord
    counts: TraceCounts
    dataset: Dataset

    def check(self, method: Method, models: Sequence[str], given: Mapping[str, object]) -> None:
        name, writer = self.run.name, self.run.writer
        if not method.replays:
            raise InputError(f"{method.name} cannot replay traces; it needs a dataset and a model")
        if method.needs_confidences and self.counts.without_confidences:
            raise InputError(
                f"{method.name} needs token confidences, and run {name!r} did not store them; "
                "a live self-consistency run does"
            )
        if method.needs_confidences and writer and not has_tokenizer(writer):
            raise InputError(f"{method.name} cannot replay a server's traces; run it live")
        if writer and list(models) not in ([], [writer.name]):
            raise InputError(f"run {name!r} has its own model, {writer.name}; leave out --model")
        for key in given:
            number, plain = split_key(key)
            if plain in DECIDED_WHEN_WRITTEN or (writer and (number or plain in DECIDED_BY_WRITER)):
                raise InputError(f"{key} cannot be set in replay: the traces are already written")

    def check_without_text(self, settings: Settings, models: Sequence[str]) -> None:
        name, every = self.run.name, self.run.settings[runs.PROBE_EVERY]
        if settings.reads_text or models:
            way_out = "leave out --model" if models else "these settings need it"
            raise InputError(
                f"run {name!r} has its traces' lengths and answers but no text; {way_out}"
            )
        if (at := settings.probes_at) and not (every and at % every == 0):
            probes = f"a probe every {every} tokens" if every else "no probes"
            raise InputError(f"run {name!r} has {probes}, so none at {at}")

    def length_unit(self, members: Sequence[runs.Member]) -> Literal["tokens", "words"]:
        """Say what a replay on these models measures its traces in."""
        has_tokens = self.run.lacks_text or (members and has_tokenizer(members[0]))
        return "tokens" if has_tokens else "words"

    def check_count(self, traces: int) -> None:
        if traces > (most := self.counts.most_traces):
            raise InputError(f"run {self.run.name!r} has at most {most} traces")


def has_tokenizer(writer: runs.Member) -> bool:
    """Say whether a replay can count its tokens. A server's traces are measured in words."""
    return not is_served(writer.name)


def open_source(connection: Connection, name: str) -> Source:
    run_id = runs.find_run(connection, name)
    run, counts = runs.load_run(connection, run_id), count_traces(connection, run_id)
    if run.source_id is not None:
        origin = runs.load_run(connection, run.source_id).name
        raise InputError(f"run {name!r} is itself a replay; use its source, {origin!r}")
    progress = run_progress(connection, run_id)
    if unfinished := progress.left + progress.cancelled:
        raise InputError(
            f"run {name!r} has {unfinished:,} problems to go, and those that end first are no fair "
            "sample; `cobeam resume` it first"
        )
    instead = "use a self-consistency run or an import"
    if counts is None:
        raise InputError(f"run {name!r} has no traces; {instead}")
    if len(run.generators) > 1:
        raise InputError(f"run {name!r} has traces of several models; {instead}")
    if counts.stopped or (run.writer and not run.declared.fair_sample):
        cause = "may have stopped early, so its traces are no fair sample"
        raise InputError(f"run {name!r} {cause}; {instead}")

    defaults: dict[str, object] = {"traces": counts.most_traces}
    defaults |= run.grading.model_dump()
    if run.writer:
        inherited = ("max_tokens", *DECIDED_BY_WRITER, *DECIDED_WHEN_WRITTEN)
        defaults |= {key: run.settings[key] for key in inherited if key in run.settings}
    else:
        pause = min(_LONGEST_PAUSE, max(1, round(counts.mean_length / 3)))
        pause = run.settings.get(runs.PROBE_EVERY) or pause
        defaults |= {"chat": True, "max_tokens": 1_000_000, "pause_tokens": pause}
    problems = with_metadata(connection, run_id, load_problems(connection, run_id, State.DONE))
    return Source(run_id, run, counts, Dataset(run.dataset, problems, run.dataset_hash, defaults))
