"""Commands that learn from graded traces."""

import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import click
from click import FloatRange, IntRange
from rich.progress import Progress

from cobeam.api import calibration
from cobeam.api.judges import train_judge
from cobeam.cli import flags
from cobeam.cli.flags import open_client, option
from cobeam.cli.render.progress import work_with_progress
from cobeam.cli.render.rows import print_records
from cobeam.cli.render.terminal import console, note
from cobeam.worker.options import TrainingOptions, WorkerOptions

_pairs = flags.together(
    flags.runs,
    flags.settings("Change a setting of `prune`, such as the pause."),
    flags.device,
    flags.printing,
)
_PAIRS = ("--pairs-per-problem", IntRange(1, 1000), "Take at most this many of each problem.")
_HOLDOUT = ("--holdout", FloatRange(0, 1), "Leave this share of the problems unseen.")
_new_folder = option("-o --output folder", Path, "Save it in this new folder.", required=True)
_TRAINING = [
    ("--base", str, "Start from this encoder."),
    _HOLDOUT,
    ("--epochs", IntRange(1, 1000), "Go through the pairs this many times."),
    ("--batch-size", IntRange(1), "Take this many pairs in each step."),
    ("--learning-rate", FloatRange(0, 1, min_open=True), "Warm up to this rate."),
    ("--max-tokens", IntRange(8), "Cut each pair to this length."),
    ("--focal-gamma", FloatRange(0, 100), "Raise this to let easy pairs count less."),
    ("--focal-alpha", FloatRange(0, 1), "Give the pairs that agree this weight."),
]


@click.group()
def judge() -> None:
    """Train and measure pairwise judges for `prune`."""


@judge.command()
@_pairs
@flags.seed
@_new_folder
@flags.bundle("options", TrainingOptions, [_PAIRS, *_TRAINING], "seed", "device")
def train(
    runs: tuple[str, ...],
    settings: dict[str, str],
    form: str,
    folder: Path,
    options: TrainingOptions,
) -> None:
    """Fine-tune a pair classifier on the traces of RUNS, and measure it on the holdout."""
    with _bar() as report:
        rows = train_judge(open_client().database, runs, folder, settings, options, report)
    print_records(rows, form)


@judge.command("eval")
@click.argument("name", metavar="JUDGE")
@_pairs
@flags.bundle("options", TrainingOptions, [_PAIRS], "device")
def evaluate_judge(
    name: str, runs: tuple[str, ...], settings: dict[str, str], form: str, options: TrainingOptions
) -> None:
    """Measure JUDGE on the problems of RUNS that it was not trained on."""
    from cobeam.worker.training.evaluation import evaluate

    print_records(list(evaluate(open_client().database, name, runs, settings, options)), form)


@click.group()
def verifier() -> None:
    """Train and measure probes on a model's hidden states, for `auto` and `best-of-n`."""


@verifier.command("train")
@flags.together(flags.runs, _new_folder, flags.device, flags.worker, flags.printing)
@option(*_HOLDOUT, default=TrainingOptions.holdout)
def train_probe(runs: tuple[str, ...], form: str, **rest: Any) -> None:
    """Fit a verifier to the right and wrong traces of RUNS, and measure it on the holdout."""
    from cobeam.api.verifiers import train_verifier

    with _bar() as report:
        rows = train_verifier(open_client().database, runs, report=report, **rest)
    print_records(rows, form)


@verifier.command("eval")
@click.argument("folder", metavar="VERIFIER")
@flags.together(flags.runs, flags.device, flags.worker, flags.printing)
def evaluate_probe(form: str, **rest: Any) -> None:
    """Measure VERIFIER on the problems of RUNS that it was not trained on."""
    from cobeam.api.verifiers import evaluate_verifier

    with _bar() as report:
        rows = evaluate_verifier(open_client().database, report=report, **rest)
    print_records(rows, form)


@contextmanager
def _bar() -> Iterator[Callable[[int, int], None]]:
    """Show a bar on a terminal, which is given the steps done and all."""
    screen = console(stderr=True)
    with Progress(console=screen, transient=True, disable=not screen.is_terminal) as bar:
        task = bar.add_task("")
        yield lambda done, total: bar.update(task, completed=done, total=total)


@click.command()
@click.argument("dataset")
@option("--limit", IntRange(1), "Take this many problems.", default=calibration.PROBLEMS)
@flags.settings(f"Change a setting of self-consistency. [default: traces={calibration.TRACES}]")
@option("--verifier", Path, "Train a verifier for the best model, into this new folder.")
@flags.sampling
@flags.printing
@flags.worker
def calibrate(form: str, options: WorkerOptions, settings: dict[str, str], **spec: Any) -> None:
    """Choose and weigh the models for `auto`, on problems with gold answers.

    Each model samples traces in a run of its own, which the same command finds again. Use
    problems like those that you will run, and not the same ones.
    """
    executor = open_client(options, create=True).executor
    work = partial(work_with_progress, executor, way_back="run the same command")
    members = calibration.calibrate(executor, work, settings=settings, **spec)
    print_records(list(map(asdict, members)), form)
    chosen = shlex.join(calibration.flags_for(members, settings, spec["verifier"]))
    note(f"To use this: cobeam run DATASET --method=auto {chosen}")
