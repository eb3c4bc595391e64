"""Draws what critics, proposers, aggregators and fusers were asked, and what they replied."""

from collections.abc import Iterator, Sequence

from rich.console import RenderableType
from rich.padding import Padding
from rich.text import Text

from cobeam.cli.terminal import printable
from cobeam.reasoning.audit import Row


def draw_exchanges(exchanges: Sequence[Row], everything: bool) -> Iterator[RenderableType]:
    for exchange in exchanges:
        heading = f"Round {exchange.round}, {exchange.role}: {exchange.model}"
        yield Text(printable(heading), "bold")
        if everything or exchange.role == "critique":  # Other requests repeat what is above them.
            yield Padding.indent(Text(printable(exchange.request.strip()), "dim"), 2)
        yield Padding.indent(Text(printable(exchange.reply.strip() or "(nothing)") + "\n"), 2)
