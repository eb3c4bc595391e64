"""Makes training data of stored runs, in the formats that TRL reads."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from sqlalchemy import Connection

from cobeam.reasoning.errors import InputError
from cobeam.reasoning.prompts import as_messages
from cobeam.storage.prompts import load_prompts
from cobeam.storage.records import ProblemRecord, load_records
from cobeam.storage.runs import find_run

Example = tuple[object, ...]


class TrainingSet(NamedTuple):
    columns: tuple[str, ...]
    examples: Callable[[Connection, ProblemRecord], Iterator[Example]]
    needs: str


def training_rows(connection: Connection, runs: Sequence[str], name: str) -> Iterator[Example]:
    """Give each distinct example once. A set that would be empty is refused."""
    wanted, seen = TRAINING_SETS[name], set[bytes]()

    def distinct() -> Iterator[Example]:
        for run in runs:
            for record in load_records(connection, find_run(connection, run)):
                for example in wanted.examples(connection, record) if record.result else ():
                    if (key := hashlib.sha256(repr(example).encode()).digest()[:16]) not in seen:
                        seen.add(key)
                        yield example

    if (first := next(rest := distinct(), None)) is None:
        raise InputError(f"there is nothing to export: {name} need {wanted.needs}")
    return chain([first], rest)


def _chats(_: Connection, record: ProblemRecord) -> Iterator[Example]:
    right, result = _solutions(record, correct=True), record.result
    is_own = result.output not in (trace.text for trace in record.traces if trace.correct)
    if is_own and result.output and result.verdict == "correct" and not result.truncated:
        writers = (trace.model for trace in record.traces if trace.text == result.output)
        right.append(_reply(record, result.output, next(writers, None)))
    return ((_question(record) + reply,) for reply in right)


def _trace_pairs(_: Connection, record: ProblemRecord) -> Iterator[Example]:
    """Pair right and wrong traces. Each is used once, so that no problem outweighs the rest."""
    right, wrong = (_solutions(record, correct=mark) for mark in (True, False))
    return ((_question(record), *pair) for pair in zip(right, wrong, strict=False))


def _step_pairs(connection: Connection, record: ProblemRecord) -> Iterator[Example]:
    """Pair each step of a right answer with the lowest-scored one that was dropped in its place."""
    if record.result.verdict != "correct":
        return
    dropped = defaultdict(list)
    for step in record.candidates:
        if not (step.kept or step.chosen or step.finished):  # One that is finished may be right.
            dropped[step.parent_id].append(step)
    prompt, variant = record.run.prompt(record.job.kind), record.problem.variant
    if variant and (writer := record.run.writer):
        own = load_prompts(connection, record.job.run_id, [variant])
        prompt = own.get(variant, {}).get(writer.name, prompt)
    so_far = prompt.render(record.job.question)
    for step in (step for step in record.candidates if step.chosen):
        if rivals := dropped[step.parent_id]:
            yield so_far, step.text, min(rivals, key=lambda rival: rival.path_score).text
        so_far += step.text


def _question(record: ProblemRecord) -> list[dict[str, str]]:
    problem = record.problem
    return as_messages([*(problem.turns or ()), ("user", problem.texts[-1])])


def _solutions(record: ProblemRecord, *, correct: bool) -> list[list[dict[str, str]]]:
    """List the distinct whole traces that have an answer, and that mark."""
    whole = (
        t for t in record.traces if t.text and t.finished and t.answer and t.correct is not None
    )
    texts = {trace.text: trace.model for trace in whole if bool(trace.correct) == correct}
    return [_reply(record, text, model) for text, model in texts.items()]


def _reply(record: ProblemRecord, text: str, model: str | None) -> list[dict[str, str]]:
    """Make a solution a whole message, with any mark that its prompt had opened."""
    opening = record.run.prompt(record.job.kind, model).reply_opening
    return as_messages([("assistant", (opening + text).strip())])


_PAIR = ("prompt", "chosen", "rejected")
TRAINING_SETS = {
    "chats": TrainingSet(("messages",), _chats, "a right solution"),
    "trace-pairs": TrainingSet(_PAIR, _trace_pairs, "a right and a wrong trace of one problem"),
    "step-pairs": TrainingSet(_PAIR, _step_pairs, "a search that ended right, and dropped a step"),
}
