import pytest
import torch
from transformers import TopPLogitsWarper

from cobeam.reasoning.models import Sampling
from cobeam.worker.engine.sampling import Draw, Readout, largest
from tests.support.tiny import DEVICE

pytestmark = pytest.mark.gpu


def request(temperature, top_p, seed):
    return Sampling(9, temperature, top_p, seed)


def pick_tokens(logits, rows, samplings):
    draws = [Draw(row, sampling, 0) for row, sampling in zip(rows, samplings, strict=True)]
    return [pick.token for pick in Readout(logits.to(DEVICE), (), draws).wait()[1]]


@pytest.mark.parametrize("spread", [0.1, 9])
def test_a_readout_has_the_log_probabilities_and_confidences_of_its_rows(spread):
    logits = spread * torch.randn(40, 500, generator=torch.Generator().manual_seed(0))
    expected, rows, sizes = logits.log_softmax(-1), [39, 2, 20, 2], [20, 0, 100, 3]
    draws = [
        Draw(row, Sampling(9, 0.6, 0.9, confidence_top_k=size), 0)
        for row, size in zip(rows, sizes, strict=True)
    ]
    known, picks = Readout(logits.to(DEVICE), [(7, 499), (0, 1)], draws).wait()
    assert known == pytest.approx(expected[[7, 0], [499, 1]].tolist(), abs=1e-5)
    for row, size, pick in zip(rows, sizes, picks, strict=True):
        confidence = -expected[row].topk(size).values.mean().item() if size else None
        assert pick[1:] == pytest.approx((expected[row, pick.token].item(), confidence), abs=1e-5)


@pytest.mark.parametrize("top_p", [0.9, 1.0])
@pytest.mark.parametrize("bad", [torch.nan, torch.inf])
def test_one_bad_logit_is_an_error(bad, top_p):
    logits = torch.zeros(2, 300)
    logits[1, 200] = bad
    with pytest.raises(FloatingPointError, match="--dtype"):
        pick_tokens(logits, [0, 1], [request(0.6, top_p, 0)] * 2)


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
