"""Labelled pairs of paused traces, from stored runs."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import combinations
from random import Random

from cobeam.reasoning.methods import prune
from cobeam.reasoning.methods.prune.settings import PruneSettings
from cobeam.reasoning.traces.recorded import halting_length
from cobeam.reasoning.voting import group_answers
from cobeam.scheduler.planning import resolve_settings
from cobeam.scheduler.planning.replay import open_source
from cobeam.scheduler.planning.roles import question_key
from cobeam.storage.database import Database
from cobeam.worker.grading.grader import Grader
from cobeam.worker.solving.recordings import Recordings


@dataclass(frozen=True)
class Example:
    question: str  # Its key.
    pair: tuple[str, str]
    same: bool  # The two traces end in equivalent answers, right or wrong.


def load_examples(
    database: Database,
    run_name: str,
    given: Mapping[str, object],
    wanted: Callable[[str], bool],
    per_problem: int,
    seed: int,
) -> list[Example]:
    """Pair the traces of each problem whose key is `wanted`, paused as `prune` would."""
    examples = []
    with database.read() as connection, closing(Grader()) as grader:
        source = open_source(connection, run_name)
        settings = resolve_settings(prune.METHOD, given, source.dataset)
        assert isinstance(settings, PruneSettings)
        recordings = Recordings(source.run_id, source.run, source.run.writer)
        for problem in source.dataset.problems:
            if not wanted(key := question_key(problem.question)):
                continue
            recording = recordings.prepare(recordings.fetch(connection, problem), problem)
            traces = [trace for trace in recording.traces if trace.answer is not None]
            answers = [trace.answer for trace in traces]
            groups = asyncio.run(group_answers(answers, grader.lenient(problem.kind)))
            texts = [
                recording.opening(t, halting_length(t, settings.pause, recording)) for t in traces
            ]
            for earlier, later in _some_pairs(len(traces), per_problem, Random(f"{seed}:{key}")):
                same = groups[earlier] == groups[later]
                examples.append(Example(key, (texts[later], texts[earlier]), same))
    return examples


def _some_pairs(traces: int, most: int, random: Random) -> Sequence[tuple[int, int]]:
    among = sorted(random.sample(range(traces), min(traces, 2 * most)))
    pairs = list(combinations(among, 2))
    return random.sample(pairs, min(most, len(pairs)))
