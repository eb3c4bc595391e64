"""Draws the rounds of a beam search."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from cobeam.cli.terminal import printable
from cobeam.storage.story import AnyRow, Story

_COLOURS = ("cyan", "magenta", "yellow", "blue", "green", "red")
_DROPPED_SHOWN = 2
_REPETITIONS = {"question": " (copies the question)", "loop": " (repeats itself)"}


def draw_rounds(story: Story, everything: bool) -> Iterator[RenderableType]:
    tags = {
        model: Text(_letter(place), _COLOURS[place % len(_COLOURS)])
        for place, model in enumerate(story.run.generators)
    }
    for model, tag in tags.items():
        yield Text.assemble(tag, " = ", printable(model))
    yield Text("* on the winning path   + kept   - dropped\n", "dim")

    # Steps are labelled by round and rank, which is easier to follow than their ids.
    rounds = {number: list(rows) for number, rows in groupby(story.candidates, lambda c: c.round)}
    labels = {
        step.candidate_id: f"{number}.{rank}"
        for number, steps in rounds.items()
        for rank, step in enumerate(steps, 1)
    }
    for number, quotas in groupby(story.quotas, lambda quota: quota.round):
        steps = rounds.get(number, [])
        yield _heading(number, list(quotas), len(steps), tags)
        kept = sum(bool(step.kept) for step in steps)
        shown = steps if everything else steps[: kept + _DROPPED_SHOWN]
        if shown:
            yield _table(story, shown, labels, tags)
        carried = [
            labels[step.candidate_id]
            for step in story.candidates
            if step.round < number <= (step.kept_until or 0)
        ]
        remarks = [f"{len(steps) - len(shown)} more dropped"] if len(shown) < len(steps) else []
        remarks += [f"still in the beam: {', '.join(carried)}"] if carried else []
        yield Text(f"  {'; '.join(remarks)}\n" if remarks else "", "dim")


def _letter(place: int) -> str:
    return chr(ord("A") + place) if place < 26 else f"M{place + 1}"


def _heading(number: int, quotas: Sequence[AnyRow], distinct: int, tags: dict[str, Text]) -> Text:
    by_model = {quota.model: quota for quota in quotas}
    slots = Text(", ").join(tag + f" {by_model[model].quota}" for model, tag in tags.items())
    counts = f"   {sum(quota.samples for quota in quotas)} samples, {distinct} distinct"
    return Text.assemble((f"Round {number}", "bold"), "   quota ", slots, counts)


def _table(
    story: Story, steps: Sequence[AnyRow], labels: dict[int, str], tags: dict[str, Text]
) -> Table:
    table = Table(box=None, pad_edge=False, padding=(0, 1, 0, 0), header_style="dim")
    for header in ("", "after", "by", *(f"ppl {tag}" for tag in tags.values()), "path"):
        table.add_column(header, no_wrap=True)
    table.add_column("", overflow="fold")
    for step in steps:
        scores = [story.perplexities[step.candidate_id, model] for model in tags]
        mark = "*" if step.chosen else "+" if step.kept else "-"
        remarks = _REPETITIONS.get(step.repetition, "") + (" (finished)" if step.finished else "")
        table.add_row(
            f"{mark} {labels[step.candidate_id]}",
            labels.get(step.parent_id, ""),
            Text().join(tags[score.model] for score in scores if score.authored),
            *(f"{score.perplexity:.2f}" for score in scores),
            f"{step.path_score:.3f}",
            Text.assemble(printable(step.text.strip()), (remarks, "italic")),
            style="bold" if step.chosen else "" if step.kept else "dim",
        )
    return table
