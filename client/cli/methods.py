"""`cobeam methods`."""

import click

from cobeam.cli.options import format_option
from cobeam.cli.rows import print_records
from cobeam.reasoning.methods import METHODS, find_method
from cobeam.scheduler.datasets.defaults import default_settings


@click.command()
@click.argument("method", required=False)
@format_option
def methods(method: str | None, form: str) -> None:
    """List the methods, or the settings of one with their defaults for a few-shot prompt."""
    if method:
        found = find_method(method)
        defaults = found.resolve({}, default_settings("", "number", chat=False)).model_dump()
        records = [
            {"setting": key, "default": defaults[key], "meaning": field.description}
            for key, field in found.settings.model_fields.items()
        ]
    else:
        records = [
            {"name": m.name, "models": "any number" if m.ensemble else "one", "summary": m.summary}
            for m in METHODS.values()
        ]
    print_records(records, form)
