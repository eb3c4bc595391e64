"""Draws the rounds of a beam search."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby

from rich.console import RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from cobeam.analysis.wording import printable
from cobeam.reasoning.audit import Row, authors_of
from cobeam.storage.records import ProblemRecord

_COLOURS = ("cyan", "magenta", "yellow", "blue", "green", "red")
_DROPPED_SHOWN = 2
_REPETITIONS = {"question": " (copies the question)", "loop": " (repeats itself)"}


def draw_rounds(
    record: ProblemRecord, everything: bool, first: int = 1, last: float = math.inf
) -> Iterator[RenderableType]:
    """Draw these rounds. The key comes before round 1."""
    tags = {
        model: Text(_letter(place), _COLOURS[place % len(_COLOURS)])
        for place, model in enumerate(record.run.generators)
    }
    if first == 1:
        yield from (Text.assemble(tag, " = ", printable(model)) for model, tag in tags.items())
        yield Text("* on the winning path   + kept   - dropped\n", "dim")

    # Steps are labelled by round and rank, which is easier to follow than their ids.
    rounds = {number: list(rows) for number, rows in groupby(record.candidates, lambda c: c.round)}
    labels = {
        step.candidate_id: f"{number}.{rank}"
        for number, steps in rounds.items()
        for rank, step in enumerate(steps, 1)
    }
    quotas = {number: list(rows) for number, rows in groupby(record.quotas, lambda q: q.round)}
    for number in sorted(n for n in {*rounds, *quotas} if first <= n <= last):
        steps = rounds.get(number, [])
        yield _heading(number, quotas.get(number, []), len(steps), tags)
        dropped = [step for step in steps if not step.kept]
        hidden = {step.candidate_id for step in dropped[_DROPPED_SHOWN:] if not everything}
        shown = [step for step in steps if step.candidate_id not in hidden]
        if shown:
            yield _table(record, shown, labels, tags)
        carried = [
            labels[step.candidate_id]
            for step in record.candidates
            if step.round < number <= (step.kept_until or 0)
        ]
        remarks = [f"{len(steps) - len(shown)} more dropped"] if len(shown) < len(steps) else []
        remarks += [f"still in the beam: {', '.join(carried)}"] if carried else []
        yield Text(f"  {'; '.join(remarks)}\n" if remarks else "", "dim")
        yield from draw_exchanges([e for e in record.exchanges if e.round == number], everything)


def _letter(place: int) -> str:
    return chr(ord("A") + place) if place < 26 else f"M{place + 1}"


def _heading(number: int, quotas: Sequence[Row], distinct: int, tags: dict[str, Text]) -> Text:
    if not quotas:
        return Text.assemble((f"Round {number}", "bold"), f"   {distinct} distinct")
    given = {quota.model: quota.quota for quota in quotas}
    slots = Text(", ").join(tag + f" {given.get(model, 0)}" for model, tag in tags.items())
    counts = f"   {sum(quota.samples for quota in quotas)} samples, {distinct} distinct"
    return Text.assemble((f"Round {number}", "bold"), "   quota ", slots, counts)


def _table(
    record: ProblemRecord, steps: Sequence[Row], labels: dict[int, str], tags: dict[str, Text]
) -> Table:
    table = Table(box=None, pad_edge=False, padding=(0, 1, 0, 0), header_style="dim")
    scorers, visited = record.scorers, steps[0].visits is not None
    measures = [f"ppl {tags[model]}" for model in scorers] or ["step"]
    for header in ("", "after", "by", *measures, "path", *["visits"] * visited):
        table.add_column(header, no_wrap=True)
    table.add_column("", overflow="fold")
    for step in steps:
        scores = [record.perplexities[step.candidate_id, model].perplexity for model in scorers]
        mark = "*" if step.chosen else "+" if step.kept else "-"
        remarks = _REPETITIONS.get(step.repetition, "") + (" (finished)" if step.finished else "")
        table.add_row(
            f"{mark} {labels[step.candidate_id]}",
            labels.get(step.parent_id, ""),
            Text().join(tags[model] for model in authors_of(step, record.run.generators)),
            *(f"{score:.2f}" for score in scores or [step.step_score]),
            f"{step.path_score:.3f}",
            *[str(step.visits)] * visited,
            Text.assemble(printable(step.text.strip()), (remarks, "italic")),
            style="bold" if step.chosen else "" if step.kept else "dim",
        )
    return table


def draw_exchanges(exchanges: Sequence[Row], everything: bool) -> Iterator[RenderableType]:
    for exchange in exchanges:
        heading = f"Round {exchange.round}, {exchange.role}: {exchange.model}"
        yield Text(printable(heading), "bold")
        if everything or exchange.role == "critique":  # Other requests repeat what is above them.
            yield Padding.indent(Text(printable(exchange.request.strip()), "dim"), 2)
        yield Padding.indent(Text(printable(exchange.reply.strip() or "(nothing)") + "\n"), 2)
