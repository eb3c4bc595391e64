"""Writes the rows of a run or an experiment, an archive, a report or a plot, to files."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import Connection

from cobeam.analysis import pivot
from cobeam.analysis.formats import Rows, arrow_batches, write_rows
from cobeam.analysis.selection import experiment_named, runs_named
from cobeam.analysis.training_sets import TRAINING_SETS, training_rows
from cobeam.analysis.typesetting import TYPESET
from cobeam.analysis.wording import printable
from cobeam.plots import Plot
from cobeam.reasoning.errors import InputError, unknown
from cobeam.storage.archive import SUFFIX, write_archive
from cobeam.storage.cells import measure_cells
from cobeam.storage.view_rows import ORDERS, ViewRows

TABLES = (*ORDERS, "summary")

_FORMS = ("csv", "json", "jsonl", "parquet")
_PICTURES = ("png", "pdf", "svg")
_TYPESET_SUFFIXES = {"md": "markdown", "tex": "latex"}


def export_files(
    connection: Connection,
    name: str,
    output: Path,
    table: str | None,
    training: str | None,
    form: str | None,
) -> list[Path]:
    """Write an archive or one table to a file, or tables to a folder, and list the files."""
    suffix = "" if output.is_dir() else output.suffix[1:].lower()
    if suffix == SUFFIX and not (table or training or form):
        with replacing(output) as draft:
            write_archive(
                connection,
                experiment_named(connection, name) or name,
                runs_named(connection, [name]),
                draft,
            )
        return [output]
    if suffix in _TYPESET_SUFFIXES and table in (None, "summary") and not (training or form):
        _typeset_summary(connection, name, output, _TYPESET_SUFFIXES[suffix])
        return [output]
    if suffix and (suffix not in _FORMS or form not in (None, suffix)):
        endings = [form] if form else [*_FORMS, *[SUFFIX] * (not table and not training)]
        raise InputError(f"{output} must be a folder, or end in .{' or .'.join(endings)}")
    if (form := form or suffix or ("jsonl" if training else "csv")) not in _FORMS:
        raise InputError(f"a file's format is one of {', '.join(_FORMS)}: change --format or -o")
    paths = []
    for each in [table] if table or training or suffix else ORDERS:
        columns, rows = open_rows(connection, name, each, training)
        paths.append(output if suffix else output / f"{training or each or 'results'}.{form}")
        with replacing(paths[-1]) as draft:
            if form == "parquet":
                _write_parquet(columns, rows, draft)
            else:
                with draft.open("w", encoding="utf-8", newline="") as file:
                    write_rows(file, columns, rows, form)
    return paths


def open_rows(
    connection: Connection, name: str, table: str | None, training: str | None
) -> tuple[Sequence[str], Rows]:
    """Give the columns and rows of a view, an experiment's summary or a training set."""
    runs = runs_named(connection, [name])
    if training and table:
        raise InputError("name either --table or --training")
    if training:
        if training not in TRAINING_SETS:
            raise unknown("training set", training, TRAINING_SETS)
        return TRAINING_SETS[training].columns, training_rows(connection, runs, training)
    if table == "summary":
        records = pivot.pivot_numbers(_cells(connection, name))
        return list(records[0]), [list(record.values()) for record in records]
    view = ViewRows(connection, runs, table or "results")
    return view.columns, view


def write_report(connection: Connection, names: Sequence[str], output: Path) -> None:
    from cobeam.report import render_report

    if output.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"the report's name must end in .html, and {output} does not")
    with replacing(output) as draft, draft.open("w", encoding="utf-8") as file:
        file.writelines(render_report(connection, runs_named(connection, names)))


def write_plot(plot: Plot, output: Path) -> None:
    """Write the figure as PNG, PDF or SVG, or its numbers as CSV, JSON or JSON Lines."""
    if (form := output.suffix[1:].lower()) not in (*_PICTURES, *_FORMS[:-1]):
        raise InputError(f"{output} must end in .{' or .'.join((*_PICTURES, *_FORMS[:-1]))}")
    plot.check_not_empty()
    with replacing(output) as draft:
        if form in _PICTURES:
            from cobeam.plots.drawing import as_bytes

            draft.write_bytes(as_bytes(plot.figure(), form))
        else:
            with draft.open("w", encoding="utf-8", newline="") as file:
                write_rows(file, list(plot.rows[0]), ([*row.values()] for row in plot.rows), form)


def _cells(connection: Connection, name: str) -> pivot.Cells:
    if not (experiment := experiment_named(connection, name)):
        raise InputError(f"a summary is of an experiment, and {name!r} is none")
    return measure_cells(connection, experiment, "accuracy")


def _typeset_summary(connection: Connection, name: str, output: Path, form: str) -> None:
    records = pivot.pivot_texts(_cells(connection, name))
    rows = [list(records[0]), *(record.values() for record in records)]
    with replacing(output) as draft:
        text = TYPESET[form]([[printable(cell or "") for cell in row] for row in rows])
        draft.write_text(f"{text}\n", encoding="utf-8")


def _write_parquet(columns: Sequence[str], rows: Rows, path: Path) -> None:
    from pyarrow import Table
    from pyarrow.parquet import ParquetWriter

    if isinstance(rows, ViewRows):
        batches = arrow_batches(rows)
    else:
        batches = Table.from_pylist(
            [dict(zip(columns, row, strict=True)) for row in rows]
        ).to_reader()
    with ParquetWriter(path, batches.schema) as writer:
        for batch in batches:
            writer.write_batch(batch)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a path to write to, which replaces `path` only once the block has succeeded."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".cobeam-", dir=path.parent) as folder:
            yield (draft := Path(folder, path.name))
            draft.replace(path)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from error
