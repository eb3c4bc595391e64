"""Draws a plot's rows with Matplotlib: a panel for each dataset, and one legend below them."""

import textwrap
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO
from threading import RLock
from typing import Any

import matplotlib
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from cobeam.analysis.wording import counted, printable

Rows = Sequence[dict[str, Any]]
Legend = dict[str, Any]  # From a label to its artist.
Styles = dict[str, dict[str, Any]]  # Each series' colour and marker.

# Okabe and Ito's colours, which stay apart for colour-blind readers. Markers do so in print.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#222222")
_MARKERS = "osD^vPX*<>hp"
_GREY = "#555555"
_PANEL_INCHES = 5.4, 3.4
_MOST_BANDS = 3  # More would hide each other, so further curves have bars at their ends.
_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e3e3e3",
    "legend.frameon": False,
    "text.parse_math": False,  # A run's name may have dollar signs.
    "text.usetex": False,
    "pdf.fonttype": 42,  # Publishers refuse Type 3.
    "svg.fonttype": "none",
    "svg.hashsalt": "cobeam",
}
_LOCK = RLock()  # Matplotlib's settings are global, and `view` draws on several threads.


def draw(kind: str, rows: Rows) -> Figure:
    if kind == "time" and len({row["dataset"] for row in rows}) > 1:  # One scale serves them all.
        rows = [
            row | {"series": f"{row['series']}, {row['dataset']}", "dataset": ""} for row in rows
        ]
    panels = _grouped(rows, lambda row: (row["dataset"], row.get("unit")))
    styles = {
        series: {"color": _COLOURS[n % len(_COLOURS)], "marker": _MARKERS[n % len(_MARKERS)]}
        for n, series in enumerate(dict.fromkeys(row["series"] for row in rows))
    }
    columns, legend = min(2, len(panels)), Legend()
    lines, (width, height) = -(-len(panels) // columns), _PANEL_INCHES
    if kind == "time":
        height = 0.9 + 0.3 * max(map(len, panels.values()))
    with _styled():
        figure = Figure((width * columns, height * lines), layout="constrained")
        for place, ((dataset, _), own) in enumerate(panels.items(), 1):
            axes = figure.add_subplot(lines, columns, place)
            axes.set_title(_text(dataset), loc="left")
            legend |= _PANELS[kind](axes, own, styles)
        if legend:
            labels = list(map(_text, legend))
            longest = max(len(line) for label in labels for line in label.splitlines())
            across = max(1, min(len(labels), int(width * columns / (0.6 + 0.072 * longest))))
            text_lines = sum(label.count("\n") + 1 for label in labels)
            figure.set_figheight(height * lines + 0.19 * -(-text_lines // across))
            figure.legend(list(legend.values()), labels, loc="outside lower center", ncols=across)
    return figure


def as_bytes(figure: Figure, form: str) -> bytes:
    """Render a figure as PNG, PDF or SVG, with no date, so the same runs give the same file."""
    undated: dict[str, Any] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}
    with _styled():
        figure.savefig(file := BytesIO(), format=form, dpi=200, metadata=undated.get(form))
    return file.getvalue()


def _budget(axes: Axes, rows: Rows, styles: Styles) -> Legend:
    series, legend = _grouped(rows, lambda row: row["series"]), Legend()
    sizes = {row["problems"] for row in rows}
    curves = sum(own[0]["pass_at_k"] is not None for own in series.values())
    for name, own in series.items():
        style, x = styles[name], _column(own, "tokens")
        y, low, high = (_column(own, f"accuracy{end}") for end in ("", "_low", "_high"))
        is_curve, with_bars = own[0]["pass_at_k"] is not None, own
        line: dict[str, Any] = {
            "linestyle": "-" if len(own) > 1 else "none",
            "markersize": 3 if is_curve else 6,
        }
        (artist,) = axes.plot(x, y, zorder=3, **line, **style)
        if is_curve:
            axes.plot(x, _column(own, "pass_at_k"), "--", color=style["color"], linewidth=1)
            with_bars = own[-1:] if curves > _MOST_BANDS else []
            if not with_bars:
                axes.fill_between(x, low, high, color=style["color"], alpha=0.12, linewidth=0)
        at, bottoms, tops = (
            _column(with_bars, k) for k in ("tokens", "accuracy_low", "accuracy_high")
        )
        axes.vlines(at, bottoms, tops, color=style["color"], linewidth=1, alpha=0.55)
        label = name
        if own[0]["setting"]:
            values = [f"{row['value']:g}" for row in own]
            label += f", 1 to {values[-1]} traces" if is_curve else f": {', '.join(values)}"
        legend[label + f" (n = {own[0]['problems']:,})" * (len(sizes) > 1)] = artist
    if curves:
        legend["pass@k: any trace is right"] = Line2D([], [], color=_GREY, linestyle="--", lw=1)
    if len(sizes) == 1:
        axes.set_title(
            f"{counted(sizes.pop(), 'problem')}, 95% intervals", loc="right", color=_GREY, size=8
        )
    axes.set(xscale="log", xlabel=f"Distinct {rows[0]['unit']} a problem", ylabel="Accuracy")
    _label_log_axis(axes, _column(rows, "tokens"))
    axes.yaxis.set_major_formatter(ticker.PercentFormatter(1, decimals=0))
    bottom, top = axes.get_ylim()
    axes.set_ylim(max(bottom, -0.02), min(top, 1.02))
    axes.grid()
    return legend


def _capable(axes: Axes, rows: Rows, styles: Styles) -> Legend:
    series = _grouped(rows, lambda row: row["series"])
    width = min(0.4, 0.8 / len(series))
    for number, (name, own) in enumerate(series.items()):
        x = [place + width * (number - (len(series) - 1) / 2) for place in range(len(own))]
        axes.bar(x, _column(own, "share"), 0.92 * width, color=styles[name]["color"])
        axes.vlines(
            x, _column(own, "share_low"), _column(own, "share_high"), "black", linewidth=0.8
        )
        axes.set_xticks(range(len(own)), [f"{row['stage'].capitalize()} step" for row in own])
    axes.set(ylabel="Kept steps from capable models", ylim=(0, None))
    axes.yaxis.set_major_formatter(ticker.PercentFormatter(1, decimals=0))
    axes.grid(axis="y")
    return {name: Patch(color=styles[name]["color"]) for name in series}


def _time(axes: Axes, rows: Rows, _styles: Styles) -> Legend:
    bars = axes.barh(range(len(rows)), [row["seconds"] or 0 for row in rows], color=_COLOURS[0])
    figures = ["a replay: not timed" if r["replayed"] else _rounded(r["seconds"]) for r in rows]
    axes.bar_label(bars, figures, padding=3)
    axes.set_yticks(range(len(rows)), [_text(row["series"], 40) for row in rows])
    axes.set(xlabel="Seconds a problem", ylim=(len(rows) - 0.4, -0.6))
    axes.set_xlim(0, 1.15 * max(row["seconds"] or 0 for row in rows) or 1)
    axes.grid(axis="x")
    return {}


def _bands(axes: Axes, rows: Rows, _styles: Styles) -> Legend:
    gated = sorted((row for row in rows if row["bands"]), key=lambda row: row["bands"])
    places, rates = range(len(gated)), axes.twinx()
    bars = axes.bar(places, _column(gated, "judge_prompts"), 0.6, color=_COLOURS[5])
    (line,) = rates.plot(
        places, _column(gated, "fallback_rate"), "o-", color=_COLOURS[1], clip_on=False
    )
    legend: Legend = {"Judge prompts": bars, "Fallback rate": line}
    for row in (row for row in rows if not row["bands"]):
        legend["Prompts with no gate"] = axes.axhline(row["judge_prompts"], c=_GREY, ls="--", lw=1)
    axes.set_xticks(places, _column(gated, "bands"))
    axes.set(xlabel="Bands", ylabel="Judge prompts a problem")
    rates.set(ylabel="Fallback rate", ylim=(0, 1))
    rates.spines["right"].set_visible(True)
    rates.yaxis.set_major_formatter(ticker.PercentFormatter(1, decimals=0))
    return legend


_PANELS = {"budget": _budget, "capable": _capable, "time": _time, "bands": _bands}


def _label_log_axis(axes: Axes, values: Sequence[float]) -> None:
    left, right = min(values) / 1.3, max(values) * 1.3
    steps = (1,) if right > 300 * left else (1, 2, 5) if right > 6 * left else (1, 1.5, 2, 3, 5, 7)
    axes.set_xlim(left, right)
    axes.xaxis.set_major_locator(ticker.LogLocator(subs=steps))
    axes.xaxis.set_major_formatter(
        lambda value, _: f"{value / 1000:,g}k" if right > 1e4 and value >= 1000 else f"{value:,g}"
    )
    axes.xaxis.set_minor_formatter(ticker.NullFormatter())


def _rounded(seconds: float) -> str:
    return f"{seconds:,.0f}" if seconds >= 100 else f"{seconds:.3g}"


def _text(label: str, width: int = 64) -> str:
    return textwrap.fill(printable(label, one_line=True), width)


def _column(rows: Rows, key: str) -> list[Any]:
    return [row[key] for row in rows]


def _grouped(rows: Rows, key: Callable[[dict[str, Any]], Any]) -> dict[Any, list[dict[str, Any]]]:
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return groups


@contextmanager
def _styled() -> Iterator[None]:
    with _LOCK, matplotlib.rc_context(_STYLE):
        yield
