"""Shows one problem while it is worked on: each round as it ends, and then its answer."""

import shlex
from contextlib import nullcontext

from rich.console import Group
from rich.text import Text

from cobeam.analysis.wording import printable
from cobeam.api import Client
from cobeam.cli.render.problem import draw_ending, draw_opening
from cobeam.cli.render.progress import LineLog, stopping
from cobeam.cli.render.rounds import draw_rounds
from cobeam.cli.render.terminal import console
from cobeam.storage.progress import Progress
from cobeam.storage.records import ProblemRecord


def follow_problem(client: Client, run: str, problem: str, *, quiet: bool) -> ProblemRecord:
    """See a run of one problem through. If `quiet`, the search goes to stderr, and no answer."""
    screen, aside, log = console(stderr=quiet), console(stderr=True), LineLog()
    spinner = screen.status("") if screen.is_terminal and aside.is_terminal else None
    drawn = 0  # Rounds.

    def show(_progress: Progress, line: str) -> None:
        nonlocal drawn
        record = client.show(run, problem)
        ended = max((row.round for row in record.quotas), default=0)
        if not record.result and ended > drawn:
            screen.print(Group(*draw_rounds(record, False, drawn + 1, ended)))
            drawn = ended
        so_far = printable((record.activity and record.activity.describe()) or line)
        if spinner:
            spinner.update(Text(so_far))
        elif record.activity and not ended:
            log.add(so_far)

    screen.print(Group(*draw_opening(client.show(run, problem))))
    with stopping(f"cobeam resume {shlex.quote(run)}"), spinner or nullcontext():
        client.executor.finish([client.run_id(run)], show=show)
    record = client.show(run, problem)
    if record.candidates:
        screen.print(Group(*draw_rounds(record, False, drawn + 1)))
    if not (quiet and record.result):
        screen.print(Group(*draw_ending(record, False)))
    return record
