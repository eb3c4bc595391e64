"""`cobeam judge train` and `cobeam judge eval`."""

from functools import partial
from pathlib import Path
from typing import Any

import click
from rich.progress import Progress

from cobeam.cli.options import (
    connection_options,
    device_option,
    format_option,
    open_database,
    seed_option,
    settings_option,
    together,
)
from cobeam.cli.rows import print_records
from cobeam.cli.terminal import console, note, show_logs
from cobeam.reasoning.errors import InputError
from cobeam.reasoning.methods.prune.settings import ORACLE, PROBE

_pair_options = together(
    click.argument("runs", nargs=-1, required=True),
    click.option(
        "--pairs-per-problem",
        "per_problem",
        type=click.IntRange(1, 1000),
        default=64,
        show_default=True,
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
@click.option("--base", default="sentence-transformers/all-MiniLM-L6-v2", help="An encoder.")
@click.option(
    "--holdout", type=click.FloatRange(0, 1), default=0.25, help="Share of problems left unseen."
)
@click.option("--epochs", type=click.IntRange(1, 1000), default=2)
@click.option("--batch-size", type=click.IntRange(1), default=16)
@click.option("--learning-rate", type=click.FloatRange(0, 1, min_open=True), default=1e-4)
@click.option("--max-tokens", type=click.IntRange(8), default=512, help="Of a pair.")
@click.option("--focal-gamma", type=click.FloatRange(0, 100), default=2.0)
@click.option("--focal-alpha", type=click.FloatRange(0, 1), default=0.5)
@seed_option
def train(
    runs: tuple[str, ...],
    per_problem: int,
    settings: dict[str, str],
    form: str,
    folder: Path,
    holdout: float,
    **options: Any,
) -> None:
    """Fine-tune a pair classifier on the traces of RUNS, and measure it on the holdout."""
    _check_new(folder)
    from cobeam.worker.training import training
    from cobeam.worker.training.evaluation import evaluate
    from cobeam.worker.training.examples import load_examples

    show_logs(everything=False)
    database, recipe = open_database(), training.TrainingOptions(**options)
    held_out = set()

    def for_training(run: str, key: str) -> bool:
        if training.is_held_out(key, holdout):
            held_out.add(run)
            return False
        return True

    given = {**settings, "judge": str(folder)}
    examples = [
        example
        for run in runs
        for example in load_examples(
            database, run, given, partial(for_training, run), per_problem, recipe.seed
        )
    ]
    note(f"Training on {len(examples)} pairs from {len({e.question for e in examples})} problems")
    with Progress(console=console(stderr=True), transient=True) as bar:
        task = bar.add_task("")
        training.train(
            examples,
            recipe,
            folder,
            lambda done, total: bar.update(task, completed=done, total=total),
        )
    note(f"Saved the judge; use it with --set judge={folder}")
    unseen = [run for run in runs if run in held_out]
    print_records(
        list(evaluate(database, str(folder), unseen, settings, per_problem, recipe.device)), form
    )


@judge.command("eval")
@click.argument("name", metavar="JUDGE")
@_pair_options
def evaluate_judge(
    name: str,
    runs: tuple[str, ...],
    per_problem: int,
    settings: dict[str, str],
    device: str | None,
    form: str,
) -> None:
    """Measure JUDGE on the problems of RUNS that it was not trained on."""
    from cobeam.worker.training.evaluation import evaluate

    show_logs(everything=False)
    print_records(list(evaluate(open_database(), name, runs, settings, per_problem, device)), form)


def _check_new(folder: Path) -> None:
    """Before the training, not after it."""
    if str(folder) in (PROBE, ORACLE):
        raise InputError(f"{folder} is the name of a built-in judge; choose another folder")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise InputError(f"{folder} is not empty; choose a new folder")
    except OSError as error:
        raise InputError(f"cannot use the folder {folder}: {error.strerror}") from error
