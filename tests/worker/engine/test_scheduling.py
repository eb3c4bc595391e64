"""Drafts, overlapping passes and admission: each saves work, and none changes a token."""

from collections import deque
from contextlib import nullcontext
from random import Random

import pytest
import torch
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from cobeam.reasoning.models import Sampling
from cobeam.worker.engine import admission, tree_runner
from cobeam.worker.engine.forward import AttentionBackend
from cobeam.worker.engine.requests import Generation, Scoring, Usage
from cobeam.worker.engine.tree_runner import TreeRunner
from tests.support import tiny

PROMPT = [5, 6, 7, 8, 5, 6, 9, 10, 5, 6]


@pytest.fixture(scope="module")
def model():
    """It writes five tokens only, so that a draft is often right, and often wrong."""
    model = tiny.build("llama", num_hidden_layers=1)[0]
    model.lm_head.bias = torch.nn.Parameter(torch.full([model.config.vocab_size], -50.0))
    model.lm_head.bias.data[5:10] = 0
    return model


@pytest.fixture(autouse=True)
def in_inference_mode():
    with torch.inference_mode():
        yield


def runner_of(model, capacity=999, step_tokens=16, *, drafts=False):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tree_runner, "rows_come_cheap", lambda _: drafts)
        patch.setattr(tree_runner, "passes_at_once", lambda _: 2)
        return TreeRunner(model, AttentionBackend.NUMBA, capacity, step_tokens)


def sample(length, seed=0, temperature=1.0, *, usage=None, limit=None, ends=()):
    def end_at_length(request):
        request.ending = "length" if request.generated == length else None

    sampling = Sampling(limit or length, temperature, 0.9, seed, confidence_top_k=3)
    return Generation(usage or Usage(), PROMPT[:], len(PROMPT), sampling, ends, end_at_length)


def spoil(_head, _inputs, logits):
    return logits * torch.nan


def passes_for(runner, requests):
    runner.add(requests)
    passes = 0
    while runner.backlog:
        runner.launch()()
        passes += 1
    return passes


def test_drafts_save_passes_and_only_those_that_are_right_are_counted(model):
    plain, drafted = sample(60, temperature=0), sample(60, temperature=0)
    assert passes_for(runner_of(model), [plain]) == 60
    assert passes_for(runner := runner_of(model, drafts=True), [drafted]) < 40
    assert drafted.tokens == plain.tokens
    assert drafted.usage.computed_tokens == plain.usage.computed_tokens
    assert (runner.tree.size, runner.tree.free) == (len(plain.tokens), 999)


@settings(max_examples=40, phases=[Phase.generate])
@given(
    st.lists(st.tuples(st.integers(1, 20), st.integers(0, 2)), min_size=1, max_size=12),
    st.sampled_from([35, 60, 999]),
    st.integers(2, 16),
    st.randoms(use_true_random=True),
)
def test_any_order_of_arrivals_launches_and_faults_gives_the_same(
    model, shapes, slots, rows, random
):
    def requests():
        usages = [Usage(), Usage()]
        samples = [sample(*each, usage=usages[each[0] % 2], ends=[9][each[1] :]) for each in shapes]
        texts = [Scoring(usages[0], [*PROMPT, 5, 6 + seed, 7], len(PROMPT)) for _, seed in shapes]
        return samples, texts[:3]

    (expected, scored), (found, texts) = requests(), requests()
    passes_for(runner_of(model), expected + scored)

    runner, under_way = runner_of(model, slots, rows, drafts=True), deque()
    arrivals, faults = random.sample(found + texts, len(found + texts)), iter([True])
    while arrivals or under_way or runner.backlog:
        runner.add(arrivals.pop() for _ in range(min(len(arrivals), random.randrange(6))))
        if len(under_way) < 2:
            spoils = random.random() < 0.1 and next(faults, False)
            with model.lm_head.register_forward_hook(spoil) if spoils else nullcontext():
                finish = runner.launch()
            if finish:
                under_way.append(finish)
                continue
        under_way.popleft()()
    for request, same in zip(found, expected, strict=True):
        assert (request.done.result(0), request.tokens) == (None, same.tokens)
        assert request.confidences == pytest.approx(same.confidences, abs=1e-4)
    for request, same in zip(texts, scored, strict=True):
        assert request.log_probs == pytest.approx(same.log_probs, abs=1e-4)
    assert runner.tree.free == slots


@pytest.mark.parametrize(("samples", "rows"), [(7, [7]), (8, [4, 4]), (11, [6, 5]), (20, [8, 8])])
def test_work_is_cut_in_two_passes_only_if_each_is_half_full(model, samples, rows):
    runner, requests = runner_of(model, step_tokens=8), [sample(9, n) for n in range(samples)]
    for number, request in enumerate(requests):
        request.tokens[:], request.start = [20 + number], 1
    runner.add(requests)
    found = []
    for finish in filter(None, [runner.launch(), runner.launch()]):
        finish()
        found.append(sum(request.generated for request in requests) - sum(found))
    assert found == rows


@pytest.mark.parametrize("spread", [0, 0.6])
def test_a_vote_in_too_small_a_cache_computes_little_more_than_it_writes(model, spread):
    random, usage = Random(0), Usage()
    lengths = [min(200, round(random.lognormvariate(4, spread))) for _ in range(48)]
    requests = [sample(n, seed, 9.0, usage=usage, limit=200) for seed, n in enumerate(lengths)]
    capacity = sum(lengths) // 6
    passes = passes_for(runner_of(model, capacity, 256), requests)
    assert usage.computed_tokens < 1.1 * sum(lengths)
    mean_held = sum(n * n / 2 for n in lengths) / passes
    assert mean_held > capacity / 3


@pytest.mark.parametrize(("length", "most_passes"), [(5, 5), (200, 600)])
def test_a_high_limit_holds_samples_back_only_once_they_prove_long(
    model, monkeypatch, length, most_passes
):
    monkeypatch.setattr(admission, "_TRIAL", 8)
    usage = Usage()
    requests = [sample(length, seed, 9.0, usage=usage, limit=200) for seed in range(9)]
    assert passes_for(runner_of(model, 700, 256), requests) <= most_passes
    assert usage.computed_tokens < 1.1 * 9 * length + len(PROMPT)


def test_probes_that_reach_their_limit_hold_no_traces_back(model, monkeypatch):
    monkeypatch.setattr(admission, "_TRIAL", 8)
    runner = runner_of(model, 700, 256)
    passes_for(runner, [sample(2, seed) for seed in range(4)])
    assert passes_for(runner, [sample(5, seed, limit=600) for seed in range(9)]) == 5
