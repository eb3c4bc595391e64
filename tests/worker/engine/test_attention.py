"""Each way of attending, against attention worked out one query at a time."""

import os
import subprocess
import sys
from array import array
from typing import NamedTuple

import numpy as np
import pytest
import torch
from accelerate.utils import send_to_device
from hypothesis import given, settings
from hypothesis import strategies as st

from cobeam.worker.engine.attention import Scores
from cobeam.worker.engine.attention.in_numba import NumbaAttention
from cobeam.worker.engine.attention.in_torch import TorchAttention
from cobeam.worker.engine.attention.segments import Segment, find_segments
from cobeam.worker.engine.attention.split_kv import QUERY_BLOCK, KernelAttention, split_kv
from cobeam.worker.engine.batch import Span
from cobeam.worker.engine.tree import TokenTree
from tests.support.tiny import DEVICE

needs_triton = pytest.mark.skipif(sys.platform != "linux", reason="Triton is for Linux")

# Paths after a common beginning: each one's tokens, how often each repeats, and how many are fed.
paths = st.tuples(st.lists(st.integers(0, 2), min_size=1, max_size=4), st.integers(1, 30))
batches = st.tuples(
    st.integers(0, 90), st.lists(st.tuples(paths, st.integers(1, 80)), min_size=1, max_size=8)
)
SCORES = [
    *(Scores(0.3, None, None), Scores(0.3, None, 7), Scores(0.5, 2.0, 40)),
    Scores(0.3, None, 7, sinks=torch.linspace(-1, 4, 6)),
]


class Fed(NamedTuple):
    positions: np.ndarray
    slots: np.ndarray


def plan(spans):
    """Give the rows' positions, and their segments."""
    own = [Span(len(span.positions), len(span.slots), array("i", span.slots)) for span in spans]
    return np.concatenate([span.positions for span in spans]), find_segments(own)


def in_torch(*plan):
    return TorchAttention(*plan, torch.device("cpu"))


def spans_of(common, shapes):
    tree, spans = TokenTree(capacity=2000), []
    for (tokens, stretch), fed in shapes:
        path = tree.pin([9] * common + np.repeat(tokens, stretch).tolist())
        slots = 1999 - np.array([node.slot for node in path])
        spans.append(Fed(np.arange(len(path))[-fed:], slots))
    return spans


def tensors_for(spans, rows, group, dim, dtype, value_dim=None):
    """Slots that no path holds have NaN, as unwritten memory may."""
    random = torch.Generator().manual_seed(0)
    shape, used = (2000, 2, dim + (value_dim or dim)), np.concatenate([s.slots for s in spans])
    pool = torch.full(shape, torch.nan)
    pool[used] = torch.randn(shape, generator=random)[used]
    return torch.randn(rows, 2 * group, dim, generator=random).to(dtype), pool.to(dtype)


def one_at_a_time(spans, query, pool, scores):
    rows, heads, dim = query.shape
    output = torch.zeros(rows, heads, pool.shape[2] - dim)
    seen = (span.slots[: position + 1] for span in spans for position in span.positions)
    for row, slots in enumerate(seen):
        cached = pool[slots[-(scores.window or 0) :]].float()
        keys, values = cached.repeat_interleave(heads // 2, dim=1).tensor_split([dim], dim=-1)
        logits = torch.einsum("hd,khd->hk", query[row].float(), keys) * scores.scale
        if scores.cap:
            logits = scores.cap * torch.tanh(logits / scores.cap)
        if scores.sinks is not None:
            logits = torch.cat([logits, scores.sinks[:, None]], dim=1)
        output[row] = torch.einsum("hk,khd->hd", logits.softmax(-1)[:, : len(keys)], values)
    return output


def queries_in(spans):
    return sum(len(span.positions) for span in spans)


@pytest.mark.parametrize("attention", [NumbaAttention, in_torch])
@settings(max_examples=40)
@given(
    batches,
    st.sampled_from(SCORES),
    st.sampled_from([torch.float32, torch.bfloat16]),
    st.sampled_from([(8, 8), (32, 32), (21, 40)]),
)
def test_a_query_attends_to_its_ancestors_and_nothing_else(attention, batch, scores, dtype, dims):
    spans = spans_of(*batch)
    query, pool = tensors_for(spans, queries_in(spans) + 3, 3, dims[0], dtype, dims[1])
    found = attention(*plan(spans))(query, pool, scores)
    error = (found - one_at_a_time(spans, query, pool, scores)).abs().max()
    assert error < (1e-5 if dtype == torch.float32 else 0.05)


@pytest.mark.parametrize("attention", [NumbaAttention, in_torch])
@pytest.mark.parametrize("scores", [Scores(30.0, None, None), Scores(30.0, 5.0, None)])
def test_scores_in_the_hundreds_do_not_overflow(attention, scores):
    spans = spans_of(40, [(([0], 30), 5), (([1], 3), 1)])
    query, pool = tensors_for(spans, 6, 1, 16, torch.float32)
    found = attention(*plan(spans))(query, pool, scores)
    assert (found - one_at_a_time(spans, query, pool, scores)).abs().max() < 1e-3


@pytest.mark.parametrize("attention", [NumbaAttention, in_torch])
def test_a_key_that_is_not_a_number_spoils_its_own_path_alone(attention):
    spans = spans_of(40, [(([n], 9), 1) for n in range(3)])
    query, pool = tensors_for(spans, 3, 3, 8, torch.float32)
    pool[spans[1].slots[-2]] = torch.nan
    found = attention(*plan(spans))(query, pool, SCORES[0])
    assert found.isnan().flatten(1).any(1).tolist() == [False, True, False]


def test_the_prefix_each_question_and_each_beam_are_read_once():
    paths = [[q, b, n] for q in range(2) for b in range(3) for n in range(4)]
    spans = spans_of(400, [((path, 20), 1) for path in paths])
    _, (table, key_slots) = plan(spans)
    assert len(key_slots) == len(set(key_slots)) == 400 + 20 * (2 + 6 + 24)
    assert np.bincount(table[:, -1]).tolist() == [1, 2, 6, 24]


@given(batches, st.sampled_from([1, 4, 32]), st.integers(0, 20))
def test_a_rows_splits_cover_its_path_once_each_in_a_part_of_its_own(batch, split_rows, padding):
    spans = spans_of(*batch)
    _, (segments, key_slots) = plan(spans)
    table, part_counts = split_kv(segments, queries_in(spans) + padding, split_rows)
    found = [{} for _ in part_counts]
    for split in map(Segment._make, table):
        assert split.rows <= split_rows
        for parts in found[split.first_row : split.first_row + split.rows]:
            assert split.part not in parts
            parts[split.part] = range(split.first_position, split.end_position), split.offset
    assert [sorted(parts) for parts in found] == [list(range(count)) for count in part_counts]
    for span, parts in zip((s for s in spans for _ in s.positions), found, strict=False):
        keys = sorted((p, key_slots[offset + p]) for some, offset in parts.values() for p in some)
        assert keys == list(enumerate(span.slots))


@needs_triton
@pytest.mark.gpu
@pytest.mark.parametrize(
    ("scores", "group", "dims", "dtype", "rows"),
    [
        (SCORES[0], 3, (24, 24), torch.float32, 16),
        (SCORES[1], 1, (8, 8), torch.float32, 64),
        (SCORES[2], 8, (16, 16), torch.float32, 192 if DEVICE.type == "cuda" else 16),
        (SCORES[0], 4, (128, 128), torch.float16, 128),
        (SCORES[0], 1, (48, 20), torch.float32, 64),
        (SCORES[3], 3, (8, 8), torch.float32, 64),
    ],
)
def test_the_kernel_attends_to_a_querys_ancestors_alone(scores, group, dims, dtype, rows):
    spans = spans_of(150, [(([0, 1], 50), 1), (([0, 2], 40), 12), (([1], 1), 1)])
    query, pool = tensors_for(spans, rows, group, dims[0], dtype, dims[1])
    positions, (segments, key_slots) = plan(spans)
    arrays = (positions, *split_kv(segments, rows, QUERY_BLOCK // group), key_slots)
    attend = KernelAttention(*(torch.tensor(array, device=DEVICE) for array in arrays))
    on_device = send_to_device((query, pool, scores), DEVICE)
    found = attend(*on_device).cpu()
    error = (found - one_at_a_time(spans, query, pool, scores)).abs().max()
    assert error < (1e-5 if dtype == torch.float32 else 0.005)


@needs_triton
def test_the_kernels_compile_for_real_cards_within_their_shared_memory(tmp_path):
    script = """if True:
        import triton
        from triton.backends.compiler import GPUTarget
        from triton.compiler import ASTSource
        from cobeam.worker.engine.kernels.gpu_attention import attend_splits, merge_parts
        from cobeam.worker.engine.attention.split_kv import kernel_shape
        for card, dtype, size, dims, cap, window in [
            (90, "*bf16", 2, (192, 128), 0, 0),
            (86, "*bf16", 2, (256, 256), 50.0, 4096),
            (80, "*fp32", 4, (64, 64), 0, 0),
        ]:
            fixed = {"cap": cap, "window": window, **kernel_shape(32, 8, *dims, size)}
            kinds = [dtype, dtype, "*i64", "*i32", "*i32", "*fp32", "*fp32", "i32", "fp32"]
            signature = dict(zip(attend_splits.arg_names, kinds + ["constexpr"] * len(fixed)))
            source, target = ASTSource(attend_splits, signature, fixed), GPUTarget("cuda", card, 32)
            print(triton.compile(source, target, {"num_stages": 2}).metadata.shared)
            sizes = dims[1] == 64, 32, 32, dims[1], 32, dims[1]
            kinds = ["*fp32", "*fp32", "*i32", dtype, dtype] + ["constexpr"] * len(sizes)
            names = merge_parts.arg_names
            source = ASTSource(merge_parts, dict(zip(names, kinds)), dict(zip(names[5:], sizes)))
            print(triton.compile(source, target, {"num_warps": 1}).metadata.shared)"""
    environment = os.environ | {"TRITON_INTERPRET": "0", "TRITON_CACHE_DIR": str(tmp_path)}
    shared = subprocess.check_output([sys.executable, "-c", script], env=environment).split()
    assert [int(size) < 99 * 1024 for size in shared] == [True] * 6
