"""Commands that start, stop and continue runs."""

import shlex
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, get_args

import click
from click.core import ParameterSource

from cobeam.analysis.status import read_status
from cobeam.analysis.wording import counted
from cobeam.api import Client
from cobeam.api.dry_runs import estimate_run, list_runs
from cobeam.api.experiments import submit_waves
from cobeam.cli import flags
from cobeam.cli.flags import open_client, open_database, option
from cobeam.cli.render.asking import follow_problem
from cobeam.cli.render.progress import finish_run, work_with_progress
from cobeam.cli.render.rows import print_records, print_rows
from cobeam.cli.render.status import print_status
from cobeam.cli.render.summary import print_experiment
from cobeam.cli.render.terminal import note
from cobeam.reasoning.answers import Kind
from cobeam.reasoning.errors import InputError
from cobeam.scheduler.datasets.layout import Layout
from cobeam.scheduler.experiments import is_experiment
from cobeam.scheduler.experiments.grid import Experiment
from cobeam.scheduler.planning import plan_run
from cobeam.scheduler.spec import RunSpec, one_question
from cobeam.worker.options import WorkerOptions

_OVERRIDES = ("name", "limit", "device", "dtype", "priority")  # Of an experiment's file.
_CEILING = "most_tokens is a ceiling on what one problem generates"
_HOURS = "hours are on one worker as in those runs, and less if stored traces are reused"
_spec_options = flags.together(
    click.argument("dataset", required=False),
    option("--method", str, "Use this method; `cobeam methods` lists them."),
    flags.settings("Change a setting; `cobeam methods METHOD` lists them."),
    option("--name", str, "Name the run. The same name continues it, or adds problems to it."),
    option("--limit", click.IntRange(1), "Take at most this many problems."),
    option("--traces-from", str, "Replay this run's traces instead of a dataset.", metavar="RUN"),
    option(
        "--unseen-by", str, "Skip the problems that it was trained on.", metavar="JUDGE|VERIFIER"
    ),
    option("--priority", click.IntRange(-1000, 1000), "Go before lower priorities.", default=0),
    option("--dry-run", bool, "Estimate tokens and hours from stored runs, and do nothing."),
    option("--only", str, "Take an experiment's runs with this part in their name.", multiple=True),
    flags.sampling,
    flags.printing,
)
_going_on = flags.together(
    flags.run,
    option("--detach", bool, "Leave the work to `cobeam worker`, and return."),
    flags.worker,
    flags.printing,
)


@click.command()
@_spec_options
@flags.worker
def run(options: WorkerOptions, **spec: Any) -> None:
    """Enqueue a dataset, work through it, and print the result.

    DATASET is a benchmark's name, a file, hf:ID, or an experiment (.yaml). Without a broker the
    work is done in this process; with one, by the workers on it.
    """
    _start(options, **spec)


@click.command()
@_spec_options
def submit(**spec: Any) -> None:
    """Enqueue a dataset for `cobeam worker`, and return."""
    _start(None, **spec)


@click.command()
@click.argument("question")
@option("--method", str, "Use this method; `cobeam methods` lists them.", required=True)
@flags.generators
@flags.settings("Change a setting; `cobeam methods METHOD` lists them.")
@option("--answer", str, "Grade it against this gold answer.")
@option("--kind", click.Choice(get_args(Kind)), "Expect such an answer. [default: inferred]")
@option("--name", str, "Name the run that it is stored as.")
@flags.together(flags.seed, flags.device, flags.dtype, flags.worker, flags.printing)
def ask(
    question: str,
    answer: str | None,
    kind: Kind | None,
    options: WorkerOptions,
    form: str,
    **spec: Any,
) -> None:
    """Solve one QUESTION, show the search as it goes, and store it like any run."""
    client = open_client(options, create=True)
    plan = plan_run(RunSpec(**one_question(question, answer, kind), **spec), client.database)
    client.executor.submit(plan, to_work_now=True)
    name, problem = plan.run.name, plan.problems[0].problem_id
    record = follow_problem(client, name, problem, quiet=form != "table")
    if form != "table":
        with client.view(name, "results") as view:
            print_rows(view.columns, view, form)
    note(f"Stored as run {name}; see it again with: cobeam show {shlex.quote(name)} {problem}")
    if not record.result:
        raise SystemExit(1)


def _start(
    options: WorkerOptions | None, form: str, dry_run: bool, only: Sequence[str], **spec: Any
) -> None:
    """Submit a run or an experiment and, given a worker's `options`, see it through."""
    if is_experiment(spec["dataset"]):
        experiment = _open_experiment(spec, only)
        if dry_run:
            return _print_runs(experiment, form)
        start = _run_experiment if options else _submit_experiment
        return start(open_client(options, create=True), experiment, form)
    if only:
        raise InputError("--only is for an experiment file, whose name ends in .yaml")
    if not spec["method"]:
        raise InputError("add --method NAME; `cobeam methods` lists them")
    if dry_run:
        return _print_estimate(RunSpec(**spec), form)
    client = open_client(options, create=True)
    plan = plan_run(RunSpec(**spec), client.database)
    client.executor.submit(plan, to_work_now=bool(options))
    note(plan.dataset.describe())
    if options:
        note(f"Run {plan.run.name} is in {client.database}")
    return _go_on(client, plan.run.name, not options, form)


@click.command()
@flags.run
@flags.printing
def cancel(run: str, form: str) -> None:
    """Stop a run. What is done stays, and `cobeam resume` goes on from there."""
    client = open_client()
    note(f"Cancelled {counted(client.cancel(run), 'problem')}")
    print_status(read_status(client.database, [run]), form)


@click.command()
@_going_on
@flags.settings("Change run_tokens, which is the one setting that a stored run can take.")
def resume(run: str, detach: bool, options: WorkerOptions, form: str, settings: Any) -> None:
    """Go on with a run that was stopped, paused or cancelled, and print the result."""
    client = open_client(options)
    client.resume(run, settings)
    _go_on(client, run, detach, form)


@click.command()
@_going_on
def retry(run: str, detach: bool, options: WorkerOptions, form: str) -> None:
    """Try a run's failed problems again, and print the result."""
    client = open_client(options)
    note(f"Trying {client.retry(run)} failed problems again")
    _go_on(client, run, detach, form)


def _go_on(client: Client, run: str, detach: bool, form: str) -> None:
    if detach:
        print_status(read_status(client.database, [run]), form)
    else:
        finish_run(client, run, form)


def _open_experiment(spec: dict[str, Any], only: Collection[str]) -> Experiment:
    context = click.get_current_context()
    given = {k for k in spec if context.get_parameter_source(k) == ParameterSource.COMMANDLINE}
    if given - {"dataset", *_OVERRIDES} or spec["layout"] != Layout():
        named = ", ".join(f"--{name}" for name in (*_OVERRIDES, "only"))
        raise InputError(f"an experiment takes {named}; all else about its runs goes in its file")
    overrides = {key: spec[key] for key in given & {*_OVERRIDES}}
    return Experiment(Path(spec["dataset"]), overrides, only)


def _print_runs(experiment: Experiment, form: str) -> None:
    print_records(records := list_runs(experiment, open_database(create=False)), form)
    note(f"{counted(len(records), 'run')}; {_CEILING}")
    if known := [record for record in records if record.get("hours") is not None]:
        tokens, hours = (sum(record[key] for record in known) for key in ("tokens", "hours"))
        note(f"{len(known):,} have estimates: {tokens:,} tokens and {hours:,.2f} hours; {_HOURS}")


def _print_estimate(spec: RunSpec, form: str) -> None:
    print_records([record := estimate_run(spec, open_database(create=False))], form)
    note("; ".join([_CEILING, *[_HOURS] * (record["hours"] is not None)]))


def _run_experiment(client: Client, experiment: Experiment, form: str) -> None:
    way_back = f"run the same command, or `cobeam run {shlex.quote(str(experiment.document.path))}`"
    names, waiting = list[str](), 0
    for wave, waiting in submit_waves(client.executor, experiment):
        names += wave
        note(
            f"{experiment.name}: {counted(len(wave), 'run')} now"
            + f", {waiting:,} later" * bool(waiting)
        )
        work_with_progress(client.executor, list(wave.values()), way_back)

    print_experiment(client.database, experiment.name, "accuracy", form)
    short = [
        run["run"] for run in read_status(client.database, names).runs if run["state"] != "done"
    ]
    for name in short:
        causes = [f"{count} failed with {cause}" for cause, count in client.failures(name)]
        cause = causes[0] if causes else client.summary(name)["paused"] or "it was cancelled"
        note(f"{name} is not complete: {cause}")
    if short:
        held = counted(waiting, "more run")
        note(f"{held} must wait for these; `cobeam retry RUN`, then run this again")
        raise SystemExit(1)


def _submit_experiment(client: Client, experiment: Experiment, form: str) -> None:
    wave, waiting = next(submit_waves(client.executor, experiment), ({}, 0))
    print_status(read_status(client.database, wave), form)
    if waiting:
        note(
            f"{counted(waiting, 'more run')} will need the results of these: submit "
            "again once they are done, or use `cobeam run`, which waits for them"
        )
