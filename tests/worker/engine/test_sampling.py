import pytest
import torch
from transformers import TopPLogitsWarper

from cobeam.reasoning.models import Sampling
from cobeam.worker.engine.requests import Generation, Usage
from cobeam.worker.engine.sampling import largest, pick_tokens


def request(temperature, top_p, seed):
    return Generation(Usage(), [0], 1, Sampling(9, temperature, top_p, seed), (), lambda _: None)


@pytest.mark.parametrize(("spread", "top_p"), [(3, 0.9), (0.3, 0.9), (1, 1.0)])
def test_draws_follow_the_nucleus_of_transformers_with_no_top_k(spread, top_p):
    logits = spread * torch.randn(1, 200, generator=torch.Generator().manual_seed(0))
    expected = TopPLogitsWarper(top_p)(None, logits / 0.6).softmax(-1)[0]
    requests = [request(0.6, top_p, seed) for seed in range(20_000)]
    tokens = torch.tensor(pick_tokens(logits, [0] * len(requests), requests))
    found = tokens.bincount(minlength=200) / len(requests)
    assert found[expected == 0].sum() == 0
    assert (found[expected > 0.001] > 0).all()
    assert (found - expected).abs().max() < 0.01


def test_a_draw_does_not_depend_on_the_rest_of_the_batch():
    logits = torch.randn(6, 3000, generator=torch.Generator().manual_seed(0))
    logits[::2] *= 10
    kinds = [(0.6, 0.9), (0.6, 0.9), (0, 1), (1, 1), (0.6, 0.9), (1e-30, 0.5)]
    requests = [request(*kind, seed) for seed, kind in enumerate(kinds)]
    alone = [pick_tokens(logits, [row], [each])[0] for row, each in enumerate(requests)]
    assert pick_tokens(logits, range(6), requests) == alone
    assert alone[2] == logits[2].argmax()


@pytest.mark.parametrize(("width", "count"), [(50, 20), (4096, 64), (4111, 20), (9001, 1)])
def test_the_largest_values_are_those_of_topk(width, count):
    values = torch.randn(5, width, generator=torch.Generator().manual_seed(0))
    values[1, -3:] += 9  # Beyond the last whole column.
    values[2, 7 :: width // 16] += 9  # All in one column.
    values[3] = values[3].sort().values
    found, expected = largest(values, count), values.topk(count)
    assert torch.equal(found[0], expected.values)
    assert torch.equal(found[1], expected.indices)
