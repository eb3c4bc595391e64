"""The `cobeam` command. Only the commands that need a model import torch."""

import gc
import os
import signal

import click
from sqlalchemy.exc import DBAPIError

from cobeam.analysis.wording import printable
from cobeam.api import Disagreement, IncompleteError
from cobeam.cli import flags, inputs, operating, outputs, reading, running, tuning
from cobeam.cli.render.terminal import note, show_logs
from cobeam.reasoning.errors import EngineError, InputError, OutageError, first_line


class _WrongCall(click.ClickException):
    exit_code = 2


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise _WrongCall(printable(str(error), one_line=True)) from error
        except (OutageError, Disagreement, IncompleteError) as error:
            raise click.ClickException(printable(str(error), one_line=True)) from error
        except DBAPIError as error:
            cause = printable(first_line(error.orig or error))
            raise click.ClickException(f"cannot use the database: {cause}") from error


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True}
)
@click.version_option(package_name="cobeam")
@flags.connection
def cobeam() -> None:
    """Run test-time-scaled LLM reasoning in batches, with every step in SQL."""
    show_logs(everything=False)


for _command in (
    *(running.run, running.submit, running.ask, running.cancel, running.resume, running.retry),
    *(operating.worker, operating.status, operating.view, operating.doctor, operating.migrate),
    *(reading.results, reading.show, reading.sql, reading.compare, reading.runs, reading.delete),
    *(outputs.report, outputs.plot, outputs.export, outputs.verify, outputs.grade, outputs.regrade),
    *(inputs.methods, inputs.datasets, inputs.traces, inputs.import_archive),
    *(tuning.judge, tuning.verifier, tuning.calibrate),
):
    cobeam.add_command(_command)


def main() -> None:
    gc.freeze()  # Imported modules are no garbage, and scanning them slows every short command.
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Hand jobs back, as on Ctrl-C.
    try:
        cobeam()
    except EngineError as error:
        note(f"Error: {error}")
        os._exit(1)  # An orderly exit would wait for the device.
