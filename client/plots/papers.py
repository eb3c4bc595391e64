"""The numbers of the CBS paper's Figures 3 and 4, and of the pruning paper's sweep of bands."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

from cobeam.analysis.comparison import ComparedRun
from cobeam.analysis.shares import STAGES, steps_from_capable
from cobeam.plots.arms import find_arms, with_interval
from cobeam.storage.summary import summarise

Row = dict[str, Any]


def capable_rows(sides: Sequence[ComparedRun]) -> list[Row]:
    """Give the share of kept steps whose author solves the problem alone, by stage."""
    rows = []
    for arm in find_arms(sides):
        if not (found := [own for side in arm.sides if (own := steps_from_capable(side, sides))]):
            continue
        quotas = arm.first.run.typed_settings.report_labels.get("quotas")
        series = f"{arm.label}, {quotas} quotas" if quotas else arm.label
        problems = round(fmean(len(own[STAGES[0]]) for own in found))
        for stage in STAGES:
            share = with_interval("share", fmean(fmean(own[stage]) for own in found), problems)
            rows.append(arm.row(series=series, stage=stage, **share, problems=problems))
    return rows


def time_rows(sides: Sequence[ComparedRun]) -> list[Row]:
    """Give the seconds of a problem. A replay has none, as it did not write its traces."""
    rows = []
    for arm in find_arms(sides):
        summaries = (summarise(side.connection, side.run_id) for side in arm.sides)
        if done := [summary for summary in summaries if summary["done"]]:
            replayed = done[0]["replayed"]
            seconds = None if replayed else fmean(run["seconds"] / run["done"] for run in done)
            rows.append(arm.row(seconds=seconds, replayed=replayed))
    return rows


def bands_rows(sides: Sequence[ComparedRun]) -> list[Row]:
    """Give the judge's prompts and the fallback rate by bands. Without a gate there are none."""
    rows, gated = [], [s for s in sides if "gate" in s.run.typed_settings.report_labels]
    for arm in find_arms(gated):
        labels = arm.first.run.typed_settings.report_labels
        summaries = (summarise(side.connection, side.run_id) for side in arm.sides)
        done = [summary for summary in summaries if summary["done"]]
        if done and labels["gate"] in ("sketch", "none"):
            rates = [run["fallback_rate"] for run in done if run["fallback_rate"] is not None]
            rows.append(
                arm.row(
                    bands=int(labels["bands"]) if labels["gate"] == "sketch" else None,
                    judge_prompts=fmean(run["judge_prompts"] / run["done"] for run in done),
                    fallback_rate=fmean(rates) if rates else None,
                )
            )
    return rows if any(row["bands"] for row in rows) else []
