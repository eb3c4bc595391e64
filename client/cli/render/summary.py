"""Draws a run's summary, and an experiment's table."""

from collections.abc import Iterator, Mapping
from typing import Any

from rich.table import Table

from cobeam.api import Client
from cobeam.api.experiments import experiment_table
from cobeam.cli.render.rows import TYPESET, print_records
from cobeam.cli.render.terminal import console, duration, note, printable
from cobeam.storage.cells import SHARES
from cobeam.storage.database import Database

UPPER_BOUND = "the oracle judge knows how every trace ends, which no real judge does"
REPLAYED = "its seconds leave out writing the traces"
_CAUSES_SHOWN = 5


def print_experiment(database: Database, name: str, measure: str, form: str) -> None:
    cells = experiment_table(database, name, measure)
    if form not in ("table", *TYPESET):
        print_records(cells, form)
        return
    scale, unit = (100, "%") if measure in SHARES else (1, "a problem")
    rows: dict[str, dict[str, object]] = {}
    for cell in cells:
        figures = (cell[key] for key in ("mean", "sd") if cell[key] is not None)
        text = " ± ".join(f"{scale * figure:,.1f}" for figure in figures)
        arm = cell["arm"] + " (upper bound)" * cell["upper_bound"]
        arm += " (replayed)" * (cell["replayed"] and measure in ("seconds", "computed_tokens"))
        rows.setdefault(arm, {"method": arm})[cell["dataset"]] = text + "*" * (not cell["complete"])
    print_records(list(rows.values()), form)
    partial = "; * marks runs that are not complete" * (not all(c["complete"] for c in cells))
    note(f"{measure} ({unit}): mean ± standard deviation over seeds{partial}")


def print_summary(client: Client, run: str, form: str) -> Mapping[str, Any]:
    summary = client.summary(run)
    if form == "table":
        table = Table.grid(padding=(0, 2))
        table.add_column(style="bold", no_wrap=True)
        table.add_column(overflow="fold")
        for label, value in _lines(summary):
            table.add_row(label, printable(value))
        console().print(table)
    else:
        print_records([summary], form)
        if summary["paused"]:
            note(f"{run} has {summary['paused']}")
    for cause, count in client.failures(run)[:_CAUSES_SHOWN]:
        note(f"{count} failed with {cause}")
    return summary


def _lines(summary: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    def line(label: str, layout: str) -> tuple[str, str]:
        return label, layout.format_map(summary)

    yield line(
        "run", "{run}: {method} on {dataset}" + (", replayed" if summary["replayed"] else "")
    )
    if summary["upper_bound"]:
        yield "upper bound", UPPER_BOUND
    if summary["models"]:
        yield "models", summary["models"].replace(",", "\n")
    if summary["graded"]:
        interval = "95% Wilson interval {accuracy_low:.1%} to {accuracy_high:.1%}"
        yield line("accuracy", "{accuracy:.1%} ({correct} of {graded}), " + interval)
    else:
        yield "accuracy", "nothing graded"
    yield line(
        "problems",
        "{done} of {problems} done; {truncated} truncated, {unparsed} unparsed, {failed} failed",
    )
    for count, remark in {
        "cancelled": f"wait: {summary['paused']}" if summary["paused"] else "were cancelled",
        "limited": "reached problem_tokens or problem_seconds",
        "timeouts": "could not be graded in time, and count as wrong",
    }.items():
        if summary[count]:
            yield "", f"{summary[count]} {remark}"
    for path in summary["engine_paths"]:
        yield "engine", path
    for remark in summary["endpoint_remarks"]:
        yield "endpoint", remark
    if summary["length_unit"] == "words":
        yield line(
            "words", "{generated_tokens:,} generated (no tokenizer, so lengths are in words)"
        )
    else:
        yield line(
            "tokens",
            "{generated_tokens:,} generated, {scored_tokens:,} scored, "
            "{distinct_tokens:,} distinct, {computed_tokens:,} computed",
        )
    if summary["judge"]:
        cut = ", {cut_judgements:,} cut to fit it" if summary["cut_judgements"] else ""
        yield line("judge", "{judge}: {judge_prompts:,} prompts, {judge_tokens:,} tokens" + cut)
    if summary["tokens_saved"] or (summary["judge"] and summary["done"]):
        yield line("saved", _savings(summary))
    if summary["fallback_rate"] is not None:
        yield line("fallback rate", "{fallback_rate:.1%}")
    if summary["purity"] is not None:
        yield line("cluster purity", "{purity:.1%}")
    yield (
        "model time",
        duration(summary["seconds"]) + f" (a replay: {REPLAYED})" * summary["replayed"],
    )
    if summary["lock_in"] is not None:
        yield line("lock-in", "one model had every slot in {lock_in:.0%} of rounds after the first")


def _savings(summary: Mapping[str, Any]) -> str:
    if not summary["tokens_saved"]:
        return "nothing: every trace ran to its end"
    layout = "{tokens_saved:,} {length_unit}, {saved_share:.1%} of finishing every trace"
    if summary["judge_tokens"] and summary["net_saved_share"] is not None:
        layout += "; {net_saved_share:.1%} after the judge's"
    return layout if summary["replayed"] else layout + " (estimated)"
