"""Commands that learn from graded traces."""

import shlex
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import click
from rich.progress import Progress

from cobeam.api import calibration
from cobeam.api.judges import train_judge
from cobeam.cli.options import (
    connection_options,
    copy_option,
    device_option,
    dtype_option,
    format_option,
    layout_options,
    models_option,
    offset_option,
    open_client,
    seed_option,
    settings_option,
    together,
    worker_options,
)
from cobeam.cli.render.progress import work_with_progress
from cobeam.cli.render.rows import print_records
from cobeam.cli.render.terminal import console, note, show_logs
from cobeam.worker.options import TrainingOptions, WorkerOptions

_USUAL = TrainingOptions()
_pair_options = together(
    click.argument("runs", nargs=-1, required=True),
    click.option(
        "--pairs-per-problem",
        type=click.IntRange(1, 1000),
        default=_USUAL.pairs_per_problem,
        help="Take at most this many pairs of each problem.",
    ),
    settings_option("A setting of `prune`, such as the pause."),
    device_option,
    format_option,
    connection_options,
)


@click.group(context_settings={"show_default": True})
def judge() -> None:
    """Train and measure pairwise judges for `prune`."""


@judge.command()
@_pair_options
@click.option("-o", "--output", "folder", type=Path, required=True, help="A new folder for it.")
@together(
    *(
        click.option(
            f"--{name}", type=kind, default=getattr(_USUAL, name.replace("-", "_")), help=text
        )
        for name, kind, text in [
            ("base", str, "Start from this encoder."),
            ("holdout", click.FloatRange(0, 1), "Leave this share of the problems unseen."),
            ("epochs", click.IntRange(1, 1000), "Go through the pairs this many times."),
            ("batch-size", click.IntRange(1), "Take this many pairs in each step."),
            ("learning-rate", click.FloatRange(0, 1, min_open=True), "Warm up to this rate."),
            ("max-tokens", click.IntRange(8), "Cut each pair to this length."),
            ("focal-gamma", click.FloatRange(0, 100), "Raise this to let easy pairs count less."),
            ("focal-alpha", click.FloatRange(0, 1), "Give the pairs that agree this weight."),
        ]
    )
)
@seed_option
def train(
    runs: tuple[str, ...], settings: dict[str, str], form: str, folder: Path, **options: Any
) -> None:
    """Fine-tune a pair classifier on the traces of RUNS, and measure it on the holdout."""
    show_logs(everything=False)
    with Progress(console=console(stderr=True), transient=True) as bar:
        task = bar.add_task("")

        def report(done: int, total: int) -> None:
            bar.update(task, completed=done, total=total)

        database, given = open_client().database, TrainingOptions(**options)
        rows = train_judge(database, runs, folder, settings, given, report)
    print_records(rows, form)


@judge.command("eval")
@click.argument("name", metavar="JUDGE")
@_pair_options
def evaluate_judge(
    name: str, runs: tuple[str, ...], settings: dict[str, str], form: str, **options: Any
) -> None:
    """Measure JUDGE on the problems of RUNS that it was not trained on."""
    from cobeam.worker.training.evaluation import evaluate

    show_logs(everything=False)
    rows = evaluate(open_client().database, name, runs, settings, TrainingOptions(**options))
    print_records(list(rows), form)


@click.command()
@click.argument("dataset")
@models_option
@copy_option
@click.option(
    "--limit",
    type=click.IntRange(1),
    default=calibration.PROBLEMS,
    show_default=True,
    help="Take this many problems.",
)
@offset_option
@seed_option
@settings_option(f"A setting of self-consistency. [default: traces={calibration.TRACES}]")
@device_option
@dtype_option
@layout_options
@format_option
@connection_options
@worker_options
def calibrate(form: str, options: WorkerOptions, settings: dict[str, str], **spec: Any) -> None:
    """Choose and weigh the models for `auto`, on problems with gold answers.

    Each model samples traces in a run of its own, which the same command finds again. Use
    problems like those that you will run, and not the same ones.
    """
    show_logs(everything=False)
    executor = open_client(options, create=True).executor
    work = partial(work_with_progress, executor, way_back="run the same command")
    members = calibration.calibrate(executor, work, settings=settings, **spec)
    print_records(list(map(asdict, members)), form)
    flags = shlex.join(calibration.flags_for(members, settings))
    note(f"To use this: cobeam run DATASET --method=auto {flags}")
