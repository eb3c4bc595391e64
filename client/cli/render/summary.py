"""Draws a run's summary, and an experiment's table."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from rich.table import Table

from cobeam.analysis import pivot
from cobeam.analysis.typesetting import TYPESET
from cobeam.analysis.wording import duration, printable
from cobeam.api import Client
from cobeam.api.experiments import experiment_table
from cobeam.cli.render.rows import print_records
from cobeam.cli.render.terminal import console, note
from cobeam.reasoning.grading import CAUSES
from cobeam.storage.database import Database

UPPER_BOUND = "the oracle judge knows how every trace ends, which no real judge does"
REPLAYED = "its seconds leave out writing the traces"
_CAUSES_SHOWN = 5


def print_experiment(
    database: Database, name: str, measure: str, form: str, by: str | None = None
) -> None:
    cells = experiment_table(database, name, measure, by)
    if form in ("table", *TYPESET):
        print_records(pivot.pivot_texts(cells), form)
        note(pivot.caption(cells))
    else:
        print_records(pivot.pivot_numbers(cells) if form == "csv" else cells, form)


def print_slices(slices: Sequence[Mapping[str, Any]], form: str) -> None:
    """Print a run's summary for each value of a column."""
    if form not in ("table", *TYPESET):
        print_records(slices, form)
        return
    causes = [cause for cause in CAUSES if any(each[f"wrong_{cause}"] for each in slices)]

    def row(each: Mapping[str, Any]) -> dict[str, object]:
        shares = {
            "accuracy": "{accuracy:.1%}",
            "95% interval": "{accuracy_low:.1%} to {accuracy_high:.1%}",
        }
        return {
            each["by"]: each["value"] or "(none)",
            "graded": each["graded"],
            **{
                name: text.format_map(each) if each["graded"] else None
                for name, text in shares.items()
            },
            "tokens a problem": each["distinct_tokens"] and round(each["distinct_tokens"]),
            **{cause.replace("_", " "): each[f"wrong_{cause}"] for cause in causes},
        }

    print_records(list(map(row, slices)), form)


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
    if summary["tolerance"]:
        yield line("tolerance", "{tolerance}")
    if summary["grader"]:
        unclear = "; {unclear_grades} replies gave none, and the rules' stands" * bool(
            summary["unclear_grades"]
        )
        yield line("grader", "{model_graded} verdicts are a model's: {grader}" + unclear)
    if causes := _causes(summary):
        yield "why wrong", causes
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
    if summary["reused_traces"]:
        layout = "{reused_traces:,} stored traces, which saved {reused_tokens:,} tokens and "
        yield line("reused", layout + duration(summary["reused_seconds"]) + " of model time")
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


def _causes(summary: Mapping[str, Any]) -> str:
    counts = {text: summary[f"wrong_{cause}"] for cause, text in CAUSES.items()}
    return "\n".join(f"{count:,}: {text}" for text, count in counts.items() if count)


def _savings(summary: Mapping[str, Any]) -> str:
    if not summary["tokens_saved"]:
        return "nothing: every trace ran to its end"
    layout = "{tokens_saved:,} {length_unit}, {saved_share:.1%} of finishing every trace"
    if summary["judge_tokens"] and summary["net_saved_share"] is not None:
        layout += "; {net_saved_share:.1%} after the judge's"
    return layout if summary["replayed"] else layout + " (estimated)"
