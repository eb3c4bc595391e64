"""Writes a run's rows, or a report, to files."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import Connection

from cobeam.analysis.formats import arrow_batches, write_rows
from cobeam.reasoning.errors import InputError
from cobeam.storage.runs import find_run
from cobeam.storage.view_rows import ORDERS, ViewRows

_FORMS = ("csv", "json", "jsonl", "parquet")


def export_run(
    connection: Connection, run: str, output: Path, table: str | None, form: str | None
) -> list[Path]:
    """Write one table to a file, or tables to a folder, and list the files."""
    suffix = "" if output.is_dir() else output.suffix[1:].lower()
    if suffix and (suffix not in _FORMS or form not in (None, suffix)):
        raise InputError(f"{output} must be a folder, or end in .{form or ' or .'.join(_FORMS)}")
    if (form := form or suffix or "csv") not in _FORMS:
        raise InputError(f"a file's format is one of {', '.join(_FORMS)}: change --format or -o")
    find_run(connection, run)
    names = [table or "results"] if table or suffix else ORDERS
    paths = {name: output if suffix else output / f"{name}.{form}" for name in names}
    for name, path in paths.items():
        view = ViewRows(connection, run, name)
        with _replacing(path) as draft:
            if form == "parquet":
                _write_parquet(view, draft)
            else:
                with draft.open("w", encoding="utf-8", newline="") as file:
                    write_rows(file, view.columns, view, form)
    return list(paths.values())


def write_report(connection: Connection, runs: Sequence[str], output: Path) -> None:
    from cobeam.report import render_report

    if output.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"the report's name must end in .html, and {output} does not")
    with _replacing(output) as draft, draft.open("w", encoding="utf-8") as file:
        file.writelines(render_report(connection, list(dict.fromkeys(runs))))


def _write_parquet(view: ViewRows, path: Path) -> None:
    from pyarrow.parquet import ParquetWriter

    batches = arrow_batches(view)
    with ParquetWriter(path, batches.schema) as writer:
        for batch in batches:
            writer.write_batch(batch)


@contextmanager
def _replacing(path: Path) -> Iterator[Path]:
    """Give a path to write to, which replaces `path` only once the block has succeeded."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".cobeam-", dir=path.parent) as folder:
            yield (draft := Path(folder, path.name))
            draft.replace(path)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from error
