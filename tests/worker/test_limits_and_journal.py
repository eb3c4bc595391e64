"""What stands between a method and the engine, on tiny models."""

import asyncio
import json
from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch

from cobeam.reasoning.errors import InputError
from cobeam.reasoning.halts import TokenLimit
from cobeam.reasoning.models import Sampling
from cobeam.worker.engine import plain_runner, requests, tree_pass
from cobeam.worker.models.placement import choose_devices
from cobeam.worker.solving import budget
from cobeam.worker.solving.budget import TokenBudget
from cobeam.worker.solving.journal import Journal
from tests.worker.engine.test_engine import (
    PREAMBLE,
    PROMPTS,
    SAMPLINGS,
    STEPS,
    assert_same_work,
    cost,
    engine_for,
    lend,
    work_together,
)


def stored(entries):
    return Journal(json.loads(json.dumps(entries)))


def test_a_recalled_journal_gives_the_same_results_and_counts_and_computes_nothing():
    def work(journal):
        with lend(engine, PREAMBLE, journal) as model:
            halted = [replace(s, halt=TokenLimit(5), confidence_top_k=3) for s in SAMPLINGS]
            paused = asyncio.run(model.generate(PROMPTS[0], halted))
            rest = asyncio.run(
                model.generate(PROMPTS[0], [replace(SAMPLINGS[0], resume=paused[0])])
            )
            return (paused, rest, asyncio.run(model.score(PROMPTS[0], STEPS))), cost(model)

    with engine_for() as engine:
        first, spent = work(journal := Journal())
        again, respent = work(recalled := stored(journal.take()))
    assert again == first
    assert respent == replace(spent, computed_tokens=0, seconds=0)
    assert recalled.recalled_calls == 3


def test_a_long_sample_goes_on_from_its_last_chunk_and_still_halts_in_place():
    sampling = Sampling(900, 0.5, 0.9, seed=3, halt=TokenLimit(600))
    with engine_for() as engine:
        engine.loaded_models["m"].end_tokens.clear()
        with lend(engine, PREAMBLE, journal := Journal()) as model:
            whole = asyncio.run(model.generate(PROMPTS[0], [sampling]))
        passes = []
        engine.loaded_models["m"].model.register_forward_hook(lambda *_: passes.append(1))
        with lend(engine, PREAMBLE, stored(journal.take()[:2])) as model:
            assert asyncio.run(model.generate(PROMPTS[0], [sampling])) == whole
    assert whole[0].tokens == 600
    assert len(passes) < 600 - 512 + 5


def test_a_problem_never_generates_more_than_its_limit(cobeam, small_cbs):
    (summary,) = cobeam.rows("run", *small_cbs, "--limit=3", "--set=problem_tokens=70")
    assert (summary["done"], summary["truncated"], summary["limited"]) == (3, 3, 3)
    assert all(60 < row["generated_tokens"] <= 70 for row in cobeam.sql("SELECT * FROM v_results"))


def test_at_its_deadline_a_sample_ends_with_what_it_has():
    budget = TokenBudget(seconds=1000)
    with engine_for() as engine, lend(engine, PREAMBLE, budget=budget) as model:
        hook = engine.loaded_models["m"].model.register_forward_hook
        hook(lambda *_: setattr(budget, "_deadline", 0))
        samples = [asyncio.run(model.generate(PROMPTS[0], [Sampling(99)]))[0] for _ in range(2)]
    assert [(sample.tokens, sample.ending) for sample in samples] == [(1, "length"), (0, "length")]
    assert budget.limit_reached == "problem_seconds"


@pytest.mark.parametrize(
    ("architecture", "axis", "most"), [("llama", 1, 10), ("lfm2", 1, 10), ("jamba", 0, 2)]
)
def test_running_out_of_memory_shrinks_the_batch(architecture, axis, most):
    refused = []

    def refuse_large_batches(_module, inputs):
        if inputs[0].shape[axis] > most:
            refused.append(1)
            torch.empty(2**60, dtype=torch.uint8)

    with engine_for(architecture) as engine:
        expected = work_together(engine, PROMPTS[:3])
        embeddings = engine.loaded_models["m"].model.get_input_embeddings()
        embeddings.register_forward_pre_hook(refuse_large_batches)
        assert_same_work(work_together(engine, PROMPTS[:3]), expected)
    assert refused


def test_a_model_takes_the_emptiest_card_or_spreads_over_as_few_as_hold_it():
    free = {"a": 30, "b": 80, "c": 60}
    assert ["".join(choose_devices(size, free)) for size in (18, 100, 150)] == ["b", "bc", "abc"]
    with pytest.raises(InputError, match="are free"):
        choose_devices(160, free)


@pytest.mark.parametrize("architecture", ["llama", "jamba"])
def test_the_wait_for_cache_is_not_a_problems_time(architecture, monkeypatch):
    """Each pass takes a second. A problem has time for its own, and for no other's."""
    now, charge = [0.0], requests.charge

    def charge_a_second(*arguments):
        now[0] += 1
        charge(*arguments)

    for module in (requests, budget):
        monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: now[0]))
    for runner in (tree_pass, plain_runner):
        monkeypatch.setattr(runner, "charge", charge_a_second)

    async def write(engine, prompt):
        with lend(engine, "", budget=TokenBudget(seconds=45)) as model:
            return (await model.generate(prompt * 60, [Sampling(30)]))[0].tokens

    async def together(engine):
        return await asyncio.gather(*(write(engine, prompt) for prompt in "#%&"))

    with engine_for(architecture, slots=100 if architecture == "llama" else None) as engine:
        alone = [asyncio.run(write(engine, prompt)) for prompt in "#%&"]
        assert asyncio.run(together(engine)) == alone
    assert sum(alone) > 60


def test_a_journal_is_forgotten_once_dropping_its_last_replies_has_not_helped():
    entries, recalled = [], []
    for _ in range(4):
        journal = stored(entries)
        for key in "abc":
            asyncio.run(journal.remember(key, lambda: asyncio.sleep(0)))
        journal.note_failure(blame_replies=True)
        entries += journal.take()
        recalled.append(journal.recalled_calls)
    assert recalled == [0, 2, 2, 0]
