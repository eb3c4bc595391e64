"""Tiles and the GPU's kernel, against attention worked out one query at a time."""

import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from accelerate.utils import send_to_device
from hypothesis import given, settings
from hypothesis import strategies as st

from cobeam.worker.engine.attention import Scores
from cobeam.worker.engine.attention.split_kv import QUERY_BLOCK, KernelAttention, Split, split_kv
from cobeam.worker.engine.attention.tile_attention import TileAttention
from cobeam.worker.engine.attention.tiles import split_into_tiles
from cobeam.worker.engine.batch import Span, shared_prefix_length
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


def spans_of(common, shapes):
    tree, spans = TokenTree(capacity=2000), []
    for (tokens, stretch), fed in shapes:
        path = tree.pin([9] * common + np.repeat(tokens, stretch).tolist())
        slots = 1999 - np.array([node.slot for node in path])
        spans.append(Span(np.arange(len(path))[-fed:], slots))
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


@settings(max_examples=40)
@given(batches, st.sampled_from(SCORES), st.sampled_from([torch.float32, torch.bfloat16]))
def test_tiles_attend_to_a_querys_ancestors_and_nothing_else(batch, scores, dtype):
    spans = spans_of(*batch)
    query, pool = tensors_for(spans, queries_in(spans) + 3, 3, 8, dtype)
    found = TileAttention(spans, torch.device("cpu"))(query, pool, scores)
    error = (found - one_at_a_time(spans, query, pool, scores)).abs().max()
    assert error < (1e-5 if dtype == torch.float32 else 0.05)


@pytest.mark.parametrize("scores", SCORES)
def test_many_queries_read_a_shared_prefix_whose_slots_are_in_a_row(scores):
    spans = [Span(np.arange(50, 110), np.r_[:50, 50 + 60 * n : 110 + 60 * n]) for n in range(3)]
    query, pool = tensors_for(spans, queries_in(spans), 3, 8, torch.float32)
    found = TileAttention(spans, torch.device("cpu"))(query, pool, scores)
    assert (found - one_at_a_time(spans, query, pool, scores)).abs().max() < 1e-5


def test_a_shared_beginning_is_in_no_tile_and_unrelated_paths_share_no_dense_mask():
    spans = [Span(np.array([499]), np.r_[:400, 400 + 100 * n : 500 + 100 * n]) for n in range(40)]
    tiles = split_into_tiles(spans, shared_prefix_length(spans))
    assert sum(len(tile.key_slots) for tile in tiles) == 40 * 100
    assert sum(tile.visible.size for tile in tiles) <= 5 * 40 * 100


@given(batches, st.sampled_from([1, 4, 32]), st.integers(0, 20))
def test_a_rows_splits_cover_its_path_once_each_in_a_part_of_its_own(batch, split_rows, padding):
    spans = spans_of(*batch)
    table, key_slots = split_kv(spans, queries_in(spans) + padding, split_rows)
    found = [{} for _ in range(queries_in(spans))]
    for split in map(Split._make, table):
        assert split.rows <= split_rows
        for parts in found[split.first_row : split.first_row + split.rows]:
            assert split.part not in parts
            parts[split.part] = range(split.first_position, split.end_position), split.offset
    for span, parts in zip((s for s in spans for _ in s.positions), found, strict=True):
        keys = sorted((p, key_slots[offset + p]) for some, offset in parts.values() for p in some)
        assert keys == list(enumerate(span.slots))


@needs_triton
@pytest.mark.gpu
@pytest.mark.parametrize(
    ("scores", "group", "dims", "dtype", "rows"),
    [
        (SCORES[0], 3, (24, 24), torch.float32, 16),
        (SCORES[1], 1, (8, 8), torch.float32, 64),
        (SCORES[2], 8, (16, 16), torch.float32, 192),
        (SCORES[0], 4, (128, 128), torch.float16, 128),
        (SCORES[0], 1, (48, 20), torch.float32, 64),
        (SCORES[3], 3, (8, 8), torch.float32, 64),
    ],
)
def test_the_kernel_attends_to_a_querys_ancestors_alone(scores, group, dims, dtype, rows):
    spans = spans_of(150, [(([0, 1], 50), 1), (([0, 2], 40), 12), (([1], 1), 1)])
    query, pool = tensors_for(spans, rows, group, dims[0], dtype, dims[1])
    positions = np.concatenate([span.positions for span in spans])
    arrays = (positions, *split_kv(spans, rows, QUERY_BLOCK // group))
    attend = KernelAttention(*(torch.tensor(array, device=DEVICE) for array in arrays))
    on_device = send_to_device((query, pool, scores), DEVICE)
    found = attend(*on_device).cpu()
    error = (found - one_at_a_time(spans, query, pool, scores)).abs().max()
    assert error < (1e-5 if dtype == torch.float32 else 0.005)


@needs_triton
def test_the_kernel_compiles_for_real_cards_within_their_shared_memory(tmp_path):
    script = """if True:
        import triton
        from triton.backends.compiler import GPUTarget
        from triton.compiler import ASTSource
        from cobeam.worker.engine.attention.kernel import attend_splits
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
            print(triton.compile(source, target, {"num_stages": 2}).metadata.shared)"""
    environment = os.environ | {"TRITON_INTERPRET": "0", "TRITON_CACHE_DIR": str(tmp_path)}
    shared = subprocess.check_output([sys.executable, "-c", script], env=environment).split()
    assert [int(size) < 99 * 1024 for size in shared] == [True] * 3
