"""Options that several commands share, and the client that they open."""

import os
from collections.abc import Callable, Iterable
from functools import reduce, wraps
from pathlib import Path
from typing import Any, get_args

import click
from click import Choice, FloatRange, IntRange

from cobeam.api import Client
from cobeam.cli.render.rows import FORMS
from cobeam.reasoning.answers import Kind
from cobeam.reasoning.errors import InputError
from cobeam.scheduler.datasets.layout import USUAL_NAMES, ChoiceAnswers, Layout
from cobeam.scheduler.spec import DTYPES, check_device
from cobeam.storage.database import DEFAULT_URL, Database
from cobeam.worker.options import WorkerOptions

Decorator = Callable[[Any], Any]


def open_client(options: WorkerOptions | None = None, *, create: bool = False) -> Client:
    """Open the database that the options name. Only a command that adds runs may `create` it."""
    database = open_database(create=create)
    if url_of("db") and database.is_absent and not create:
        raise InputError(f"there is no database at {database}")
    return Client(database, url_of("broker"), options)


def open_database(*, create: bool) -> Database:
    """Open it until the command ends. One that is absent, and not to be created, reads as empty."""
    database = Database(url_of("db") or DEFAULT_URL, create=create)
    click.get_current_context().call_on_close(database.close)
    return database


def url_of(name: str) -> str | None:
    given: str | None = click.get_current_context().meta.get(f"cobeam.{name}")
    return given or os.environ.get(f"COBEAM_{name.upper()}") or None


def together(*decorators: Decorator) -> Decorator:
    return lambda command: reduce(lambda inner, outer: outer(inner), reversed(decorators), command)


def option(names: str, kind: Any, text: str, **more: Any) -> Decorator:
    """Declare an option by its names, its type and its help. A `bool` is a flag."""
    return click.option(*names.split(), type=kind, is_flag=kind is bool, help=text, **more)


def bundle(name: str, into: Any, options: Iterable[tuple[str, Any, str]], *also: str) -> Decorator:
    """Declare options for a dataclass, which `also` takes these others and is given as `name`."""
    declared = {flag[2:].replace("-", "_"): (flag, *rest) for flag, *rest in options}

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def with_bundle(**given: Any) -> None:
            own = into(**{key: given.pop(key) for key in (*declared, *also)})
            command(**given, **{name: own})

        return with_bundle

    return together(*(option(*v, default=getattr(into, k)) for k, v in declared.items()), decorate)


def _remember(ctx: click.Context, flag: click.Parameter, value: str | None) -> None:
    if value:
        ctx.meta[f"cobeam.{flag.name}"] = value


def _parse_settings(_ctx: object, _flag: object, pairs: tuple[str, ...]) -> dict[str, str]:
    if wrong := [pair for pair in pairs if "=" not in pair]:
        raise InputError(f"--set takes KEY=VALUE, not {wrong[0]!r}")
    return {key.strip(): value for key, value in (pair.split("=", 1) for pair in pairs)}


def settings(text: str) -> Decorator:
    more = {"multiple": True, "metavar": "KEY=VALUE", "callback": _parse_settings}
    return option("--set settings", str, text, **more)


def models(text: str, metavar: str = "ID") -> Decorator:
    return option(
        "--model models", str, f"{text} Repeat it for more.", multiple=True, metavar=metavar
    )


def forms(choices: Iterable[str] = FORMS) -> Decorator:
    return option("--format form", Choice(list(choices)), "Print in this form.", default="table")


# These two are accepted before a command's name and after it.
_URL = {"metavar": "URL", "expose_value": False, "callback": _remember}
connection = together(
    option("--db", str, "Use this database. [default: $COBEAM_DB, or sqlite:///cobeam.db]", **_URL),
    option("--broker", str, "Use this Redis. [default: $COBEAM_BROKER, or none]", **_URL),
)
printing = together(forms(), connection)
run = click.argument("run")
runs = click.argument("runs", nargs=-1, required=True)
seed = option("--seed", IntRange(0, 2**63 - 1), "Derive all randomness from this.", default=0)
copy = option("--from copy", Path, "Read the benchmark from this local copy.", metavar="FILE")
device = option(
    "--device",
    str,
    "Run on cpu, cuda or cuda:N. [default: a GPU if there is one]",
    callback=lambda _ctx, _flag, name: name if name is None else check_device(name),
)
_COLUMN = "Read the {0} from this column, or a path such as doc.{0}. [default: {1}]"
_NO_HEADER = "Take the columns as question, options and answer, unless they are named by number."
layout = bundle(
    "layout",
    Layout,
    [
        *(
            (f"--{r}-column", str, _COLUMN.format(r, ", ".join(n[:4])))
            for r, n in USUAL_NAMES.items()
            if r != "accepted"
        ),
        ("--accepted-column", str, "Accept any answer listed here. [default: accepted_answers]"),
        ("--kind", Choice(get_args(Kind)), "Take all answers as of this kind. [default: inferred]"),
        ("--choice-answers", Choice(get_args(ChoiceAnswers)), "Say how golds name an option."),
        ("--no-header", bool, _NO_HEADER),
        ("--sheet", str, "Read this sheet of a workbook."),
        ("--config", str, "Read this configuration of an hf: dataset."),
        ("--split", str, "Read this split of an hf: dataset. [default: test, or else validation]"),
    ],
)
generators = models("Use this hub id, folder, vllm:NAME@URL or openai:NAME@URL.")
dtype = option(
    "--dtype", Choice(DTYPES), "Compute in this. [default: bfloat16 if native, or float32]"
)
by = option("--by", str, "Slice by this column of the dataset, or by kind.", metavar="COLUMN")
sampling = together(
    generators,
    copy,
    option("--offset", IntRange(0), "Skip this many problems first.", default=0),
    seed,
    device,
    dtype,
    layout,
)
_SECONDS = FloatRange(1, 1e6)
worker = bundle(
    "options",
    WorkerOptions,
    [
        ("--in-flight", IntRange(1, 1024), "Batch this many problems. [default: by the device]"),
        (
            "--cache-gb",
            FloatRange(1e-6, 1e6),
            "Size each device's cache. [default: by free memory]",
        ),
        ("--trust-remote-code", bool, "Let models run their own code, and fetch a needed kernel."),
        ("--server-requests", IntRange(1, 4096), "Send each server this many requests at a time."),
        ("--server-seconds", _SECONDS, "Wait this long for a server."),
        (
            "--lease-seconds",
            _SECONDS,
            "Take a job away from a worker that is silent for this long.",
        ),
        ("--stall-seconds", _SECONDS, "End the process if one forward pass takes this long."),
    ],
)
