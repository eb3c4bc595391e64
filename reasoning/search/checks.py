"""Checks the scores, beams, quotas and winning path of a stored step-level search."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from statistics import fmean

from cobeam.reasoning.audit import Audit, Row, authors_of
from cobeam.reasoning.rewards import RewardSettings
from cobeam.reasoning.search.beam import BeamSettings, even_quotas
from cobeam.reasoning.settings import Settings


async def check_perplexities(
    audit: Audit, settings: Settings, mean: Callable[[list[float]], float] = fmean
) -> None:
    """Check that a step scores minus its scorers' mean perplexity, and a path its steps' mean."""
    for step, path in _paths(audit):
        perplexities = []
        for model in settings.scorers_among(audit.models):
            if not (row := audit.stored.perplexities.get((step.candidate_id, model))):
                raise audit.fault("v_candidates", f"it has no perplexity from {model}", step)
            perplexities.append(row.perplexity)
        path_score = fmean(each.step_score for each in path)
        audit.expect("v_candidates", step, step_score=-mean(perplexities), path_score=path_score)


async def check_rewards(audit: Audit, settings: RewardSettings) -> None:
    for step, path in _paths(audit):
        due = settings.combine([each.step_score for each in path])
        audit.expect("v_candidates", step, path_score=due)


async def check_chosen_path(audit: Audit, _settings: Settings) -> None:
    """Check that the chosen steps form one path, whose text is the output."""
    chosen = [step for step, _ in _paths(audit) if step.chosen]
    _check_output(audit, chosen[-1] if chosen else None)


async def check_beam(audit: Audit, settings: BeamSettings) -> None:
    """Select each round's beam, allocate its quotas and choose the output again."""
    steps, generators = [step for step, _ in _paths(audit)], settings.generators_among(audit.models)
    slots = settings.slots_per_path
    quotas, beam, kept_until = even_quotas(generators, slots), list[Row](), dict[int, int]()
    for number, rows in _quota_rows(audit, generators):
        new = [step for step in steps if step.round == number]
        open_ids = {step.candidate_id for step in beam if not step.finished} if beam else {None}
        for step in new:
            if step.parent_id not in open_ids:
                raise audit.fault("v_candidates", "its parent was not open in the beam", step)
        # A path that has used up max_tokens is carried like a finished one; the samples tell.
        grown = sum(row.samples for row in rows.values()) // slots
        spent = [
            step
            for step in beam
            if grown < len(open_ids)
            and (step.kept_until or 0) >= number
            and all(each.parent_id != step.candidate_id for each in new)
        ]
        contenders = [step for step in beam if step.finished or step in spent] + new
        ranked = sorted(contenders, key=lambda step: (-step.path_score, step.candidate_id))
        beam = ranked[: settings.beam_width] or beam
        kept_until |= {step.candidate_id: number for step in beam}
        for step in new:
            audit.expect("v_candidates", step, kept=step in beam)

        authors = [m for step in beam if step.round == number for m in authors_of(step, generators)]
        credits = {model: authors.count(model) for model in generators}
        for model, row in rows.items():
            audit.expect("v_quotas", row, quota=quotas[model], credit=credits[model])
        quotas = settings.next_quotas(credits, audit.task.seed("quotas", number))
    for step in steps:
        audit.expect("v_candidates", step, kept_until=kept_until.get(step.candidate_id))
    _check_output(audit, next((step for step in beam if step.finished), beam[0] if beam else None))


def _paths(audit: Audit) -> Iterator[tuple[Row, list[Row]]]:
    """Give each step with the path that ends in it, oldest first."""
    paths: dict[int | None, list[Row]] = {None: []}
    for step in sorted(audit.stored.candidates, key=lambda step: step.candidate_id):
        if step.parent_id not in paths:
            raise audit.fault("v_candidates", "its parent is not an earlier candidate", step)
        paths[step.candidate_id] = [*paths[step.parent_id], step]
        yield step, paths[step.candidate_id]


def _check_output(audit: Audit, best: Row | None) -> None:
    winning = next((path for step, path in _paths(audit) if step is best), [])
    for step, path in _paths(audit):
        audit.expect("v_candidates", step, round=len(path), chosen=step in winning)
    audit.expect("v_results", audit.stored.result, output="".join(step.text for step in winning))


def _quota_rows(audit: Audit, models: Sequence[str]) -> Iterator[tuple[int, Mapping[str, Row]]]:
    stored = audit.stored
    last = max((row.round for row in (*stored.quotas, *stored.candidates)), default=1)
    for number in range(1, last + 1):
        rows = {row.model: row for row in stored.quotas if row.round == number}
        if rows.keys() != set(models):
            raise audit.fault("v_quotas", f"round {number} does not have a row for each generator")
        yield number, rows
