"""`cobeam datasets`, and the options that describe a dataset."""

from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from pathlib import Path
from typing import Any, get_args

import click

from cobeam.cli.options import format_option, together
from cobeam.cli.rows import print_records, print_rows
from cobeam.cli.terminal import note
from cobeam.reasoning.answers import Kind
from cobeam.scheduler.datasets import read_dataset
from cobeam.scheduler.datasets.benchmarks import BENCHMARKS
from cobeam.scheduler.datasets.layout import USUAL_NAMES, ChoiceAnswers, Layout

copy_option = click.option(
    "--from", "copy", type=Path, metavar="FILE", help="A local copy of the benchmark."
)

_TABLE_ROWS = 10


def layout_options(command: Callable[..., None]) -> Callable[..., None]:
    """The command is given them as one `layout`."""

    @together(
        *(
            click.option(
                f"--{role}-column",
                metavar="NAME",
                help=f"A name, or a path such as doc.{role}. [default: {', '.join(names[:4])}]",
            )
            for role, names in USUAL_NAMES.items()
        ),
        click.option("--kind", type=click.Choice(get_args(Kind)), help="[default: inferred]"),
        click.option(
            "--choice-answers",
            type=click.Choice(get_args(ChoiceAnswers)),
            help="How gold answers name an option. [default: inferred]",
        ),
        click.option(
            "--no-header",
            is_flag=True,
            help="The table has no header: its columns are the question, any options, and the "
            "answer, unless the flags above name them by number.",
        ),
        click.option("--sheet", help="Of a workbook."),
        click.option("--config", help="Of an hf: dataset."),
        click.option("--split", help="Of an hf: dataset. [default: test, or else validation]"),
    )
    @wraps(command)
    def with_layout(**options: Any) -> None:
        layout = Layout(**{field.name: options.pop(field.name) for field in fields(Layout)})
        command(layout=layout, **options)

    return with_layout


@click.group()
def datasets() -> None:
    """List the benchmarks, or see how a dataset is read."""


@datasets.command("list")
@format_option
def list_benchmarks(form: str) -> None:
    """List the benchmarks that go by name."""
    records = [
        {"name": name, "problems": b.rows, "kind": b.kind, "chat": b.chat, "source": b.url}
        for name, b in BENCHMARKS.items()
    ]
    print_records(records, form)


@datasets.command()
@click.argument("dataset")
@copy_option
@click.option(
    "--limit", type=click.IntRange(1), help=f"[default: {_TABLE_ROWS} in a table, otherwise all]"
)
@layout_options
@format_option
def preview(dataset: str, copy: Path | None, limit: int | None, layout: Layout, form: str) -> None:
    """Show the problems of DATASET: a benchmark, a file, or hf:ID."""
    found = read_dataset(dataset, copy, layout)
    shown = found.problems[: limit or (_TABLE_ROWS if form == "table" else None)]
    rows = ([p.problem_id, p.stem, list(p.choices) or None, p.gold, p.kind] for p in shown)
    print_rows(["problem_id", "question", "choices", "gold", "kind"], rows, form)
    note(found.describe())
