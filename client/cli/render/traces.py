"""Draws a problem's traces, by cluster if they were clustered."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from cobeam.analysis.wording import printable
from cobeam.reasoning.audit import Row
from cobeam.storage.records import ProblemRecord

_ENDING_CHARACTERS = 70


def draw_traces(record: ProblemRecord, everything: bool) -> Iterator[RenderableType]:
    if len(record.traces) == 1 and record.result:
        return
    clusters, verdicts = defaultdict(list), defaultdict(list)
    for trace in record.traces:
        clusters[trace.cluster].append(trace)
    for verdict in record.judgements:
        verdicts[verdict.trace_index].append(verdict)
    if record.result:
        yield Text("* voted   + ran to its end   - stopped\n", "dim")
    for number, members in sorted(clusters.items(), key=lambda cluster: -len(cluster[1])):
        if number is not None:
            bar = Text("█" * max(1, round(30 * len(members) / len(record.traces))), "cyan")
            yield Text.assemble((f"Cluster {number} ", "bold"), bar, f" {len(members)}")
        yield _table(record, members, verdicts, everything)
        yield Text()
    if any(trace.vote_weight is not None for trace in record.traces):
        votes = ", ".join(f"{weight:.4g} for {answer}" for answer, weight in record.tally.items())
        yield Text(printable(f"Votes: {votes or 'none'}\n"))


def _table(
    record: ProblemRecord,
    traces: Sequence[Row],
    verdicts: dict[int, list[Row]],
    everything: bool,
) -> Table:
    probed = any(trace.probe_text for trace in record.traces)
    judged = bool(record.judgements) and not probed
    scored = any(trace.score is not None for trace in record.traces)
    mixed = len({trace.model for trace in record.traces}) > 1 and len(record.run.generators) > 1
    weighed = any(trace.vote_weight not in (None, 1) for trace in record.traces)
    table = Table(box=None, pad_edge=False, header_style="dim")
    headers = [
        "trace",
        record.run.length_unit,
        "answer",
        *["model"] * mixed,
        *["score"] * scored,
        *["weight"] * weighed,
        *["probe"] * probed,
        *["verdicts"] * judged,
    ]
    for header in [*headers, "text" if everything else "last words"]:
        table.add_column(header, overflow="fold")
    for trace in traces:
        mark = "*" if trace.vote_weight is not None else "-" if trace.stopped else "+"
        remark = "" if trace.finished or trace.stopped else " (truncated)"
        text = trace.text.strip() if everything else _ending(trace.text)
        table.add_row(
            f"{mark} {trace.trace_index}",
            str(trace.tokens),
            printable(_answer(trace)),
            *[printable(trace.model)] * mixed,
            *["" if trace.score is None else f"{trace.score:.3f}"] * scored,
            *([_weight(record, trace)] if weighed else []),
            *[printable(trace.probe_answer or "")] * probed,
            *[_verdicts(trace, verdicts[trace.trace_index], everything)] * judged,
            Text.assemble(printable(text), (remark, "italic")),
            style="bold" if mark == "*" else "dim" if trace.stopped else "",
        )
    return table


def _answer(trace: Row) -> str:
    if trace.stopped:  # In replay it is known what the trace would have said.
        return f"({trace.final_answer})" if trace.final_answer else ""
    return str(trace.answer or "none")


def _weight(record: ProblemRecord, trace: Row) -> str:
    if trace.vote_weight is None:
        return ""
    return ", ".join([f"{trace.vote_weight:.2f}", *record.reasons_for_weight(trace)])


def _verdicts(trace: Row, verdicts: Sequence[Row], everything: bool) -> str:
    parts = [f"{sum(v.same for v in verdicts)} of {len(verdicts)} same"] if verdicts else []
    flags = {
        "fell back": trace.fell_back,
        "at the cap": trace.at_cap,
        "cut": any(v.cut for v in verdicts),
    }
    parts += [flag for flag, raised in flags.items() if raised]
    parts += [f"#{v.other_index} {v.probability:.2f}" for v in verdicts if everything]
    return ", ".join(parts)


def _ending(text: str) -> str:
    words = " ".join(text[-4 * _ENDING_CHARACTERS :].split())
    return words if len(words) <= _ENDING_CHARACTERS else "…" + words[-_ENDING_CHARACTERS:]
