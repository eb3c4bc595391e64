"""Draws the comparison of runs."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from rich.console import RenderableType
from rich.text import Text

from cobeam.analysis import comparison
from cobeam.analysis.typesetting import TYPESET
from cobeam.analysis.wording import printable
from cobeam.cli.render.rows import print_records, records_table
from cobeam.cli.render.summary import REPLAYED, UPPER_BOUND
from cobeam.cli.render.terminal import console, note

_FLIPS_SHOWN = 12
_PAIRS_IN_FULL = 10


def print_comparison(pairs: Sequence[comparison.Pair], flips: bool, form: str) -> None:
    records = comparison.compare(pairs)
    if flips or form != "table" or pairs[0].slice or len(records) > _PAIRS_IN_FULL:
        rows = list(map(_brief, records)) if form in ("table", *TYPESET) else records
        print_records([f for pair in pairs for f in pair.flips()] if flips else rows, form)
        for caveat in dict.fromkeys(each for record in records for each in _caveats(record)):
            note(caveat)
        return
    screen = console()
    for record in records:
        for part in _draw(record, corrected=len(records) > 1):
            screen.print(part)
    curves = [
        {"run": side.name, "measure": measure.replace("_at_", "@")}
        | {f"k={k}": f"{share:.1%}" for k, share in curve.items()}
        for side in {side.name: side for pair in pairs for side in (pair.a, pair.b)}.values()
        for measure, curve in side.curves.items()
    ]
    print_records(curves, form)


def _brief(record: Mapping[str, Any]) -> dict[str, object]:
    sliced = {record["by"]: record["value"] or "(none)"} if "by" in record else {}
    return {
        **{key: record[key] for key in ("run_a", "run_b")},
        **sliced,
        "shared": record["shared"],
        **{key: f"{record[key]:.1%}" for key in ("accuracy_a", "accuracy_b")},
        "difference": f"{record['difference']:+.1%}",
        "95% interval": "{difference_low:+.1%} to {difference_high:+.1%}".format_map(record),
        "p_holm": f"{record['p_holm']:.3g}",
        "beyond noise": "no" if record["within_noise"] else "yes",
    }


def _draw(record: Mapping[str, Any], *, corrected: bool) -> Iterator[RenderableType]:
    def line(layout: str, style: str = "") -> Text:
        return Text(printable(layout.format_map(record)), style)

    yield line("{run_a} against {run_b}, on {shared:,} shared problems", "bold")
    yield records_table(
        [
            {"run": record[f"run_{tag}"], "accuracy": f"{record[f'accuracy_{tag}']:.1%}"}
            | {
                f"{cost} a problem".replace("_tokens", ""): round(record[f"{cost}_{tag}"], 1)
                for cost in comparison.COSTS
            }
            | ({"seconds a problem": "replayed"} if record[f"replayed_{tag}"] else {})
            for tag in "ab"
        ]
    )
    holm = ", Holm-corrected {p_holm:.3g}" * corrected
    interval = "95% paired interval {difference_low:+.1%} to {difference_high:+.1%}"
    yield line("difference {difference:+.1%}, " + interval + "; p_value {p_value:.3g}" + holm)
    if record["within_noise"]:
        yield line("The difference is within noise.", "bold yellow")
    else:
        better = "{run_a}" if record["difference"] > 0 else "{run_b}"
        yield line(better + " is more accurate, beyond noise.", "bold green")
    for tag in "ab":
        if ids := record[f"right_only_in_{tag}"]:
            listed = ", ".join(ids[:_FLIPS_SHOWN]) + ", … (--flips)" * (len(ids) > _FLIPS_SHOWN)
            yield Text(printable(f"{len(ids)} right only in {record[f'run_{tag}']}: {listed}"))
    for caveat in _caveats(record):
        yield Text(printable(caveat), "yellow")
    yield Text()


def _caveats(record: Mapping[str, Any]) -> Iterator[str]:
    if record["unshared_a"] or record["unshared_b"]:
        yield (
            "The runs cover different problems: {unshared_a:,} graded only in {run_a} and "
            "{unshared_b:,} only in {run_b} are left out."
        ).format_map(record)
    if record["tolerance_a"] != record["tolerance_b"] or record["grader_a"] != record["grader_b"]:
        yield "{run_a} and {run_b} are graded differently; see `cobeam regrade`.".format_map(record)
    for tag in "ab":
        if grader := record[f"grader_{tag}"]:
            yield f"Some verdicts of {record[f'run_{tag}']} are a model's: {grader}."
        if record[f"upper_bound_{tag}"]:
            yield f"{record[f'run_{tag}']} is an upper bound: {UPPER_BOUND}."
        if record[f"replayed_{tag}"]:
            yield f"{record[f'run_{tag}']} is a replay: {REPLAYED}."
        if record[f"length_unit_{tag}"] == "words":
            yield f"The lengths of {record[f'run_{tag}']} are in words, not tokens."
