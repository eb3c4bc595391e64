"""Checks the scores, beams, quotas and winning path of a step-level search."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean

from cobeam.analysis.verification.audit import Audit
from cobeam.reasoning.methods.cbs import CbsSettings
from cobeam.reasoning.methods.sweetspan import SweetSpanSettings
from cobeam.reasoning.rewards import RewardSettings
from cobeam.reasoning.search.beam import draw_quotas, even_quotas
from cobeam.storage.records import AnyRow, authors_of


def check_search(audit: Audit) -> None:
    steps = sorted(audit.record.candidates, key=lambda step: step.candidate_id)
    paths: dict[int | None, list[AnyRow]] = {None: []}
    for step in steps:
        if step.parent_id not in paths:
            raise audit.fault("v_candidates", "its parent is not an earlier candidate", step)
        paths[step.candidate_id] = path = [*paths[step.parent_id], step]
        audit.expect("v_candidates", step, round=len(path))
        _check_scores(audit, path)

    if "beam_width" in audit.record.run.settings:
        beam = _check_rounds(audit, steps)
        best = next((step for step in beam if step.finished), beam[0] if beam else None)
    else:
        best = next((step for step in reversed(steps) if step.chosen), None)
    winning = paths[best.candidate_id] if best else []
    for step in steps:
        audit.expect("v_candidates", step, chosen=step in winning)
    audit.expect("v_results", audit.result, output="".join(step.text for step in winning))


def _check_scores(audit: Audit, path: Sequence[AnyRow]) -> None:
    run, step, scores = audit.record.run, path[-1], [step.step_score for step in path]
    if "path_reward" in run.settings:
        due = RewardSettings.model_construct(**run.settings).combine(scores)
        audit.expect("v_candidates", step, path_score=due)
    elif run.method in ("cbs", "beam", "sweetspan"):
        perplexities = []
        for model in CbsSettings.model_construct(**run.settings).scorers_among(run.generators):
            if not (row := audit.record.perplexities.get((step.candidate_id, model))):
                raise audit.fault("v_candidates", f"it has no perplexity from {model}", step)
            perplexities.append(row.perplexity)
        trimmed = SweetSpanSettings.model_construct(**run.settings).trimmed_mean
        due = -(trimmed(perplexities) if run.method == "sweetspan" else fmean(perplexities))
        audit.expect("v_candidates", step, step_score=due, path_score=fmean(scores))


def _check_rounds(audit: Audit, steps: Sequence[AnyRow]) -> list[AnyRow]:
    """The last beam, best first."""
    run = audit.record.run
    settings = CbsSettings.model_construct(**run.settings)
    generators = settings.generators_among(run.generators)
    slots = settings.candidates_per_round // settings.beam_width
    quotas, beam, kept_until = even_quotas(generators, slots), list[AnyRow](), dict[int, int]()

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
        if not settings.fixed_quotas:
            seed = audit.task.seed("quotas", number)
            quotas = draw_quotas(credits, slots, settings.quota_temperature, seed)
    for step in steps:
        audit.expect("v_candidates", step, kept_until=kept_until.get(step.candidate_id))
    return beam


def _quota_rows(audit: Audit, models: Sequence[str]) -> Iterator[tuple[int, Mapping[str, AnyRow]]]:
    record = audit.record
    last = max((row.round for row in (*record.quotas, *record.candidates)), default=1)
    for number in range(1, last + 1):
        rows = {row.model: row for row in record.quotas if row.round == number}
        if rows.keys() != set(models):
            raise audit.fault("v_quotas", f"round {number} does not have a row for each generator")
        yield number, rows
