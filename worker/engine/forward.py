"""Feeds a batch through a model, by one of several backends."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from enum import StrEnum
from functools import cache, partial

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from transformers import PreTrainedModel

from cobeam.worker.engine.architecture import (
    has_states,
    heads_per_key,
    rope_switch,
    sliding_windows,
)
from cobeam.worker.engine.attention import TREE_ATTENTION, Attend, BatchPlan, KVPool
from cobeam.worker.engine.attention.in_numba import NumbaAttention
from cobeam.worker.engine.attention.in_torch import TorchAttention
from cobeam.worker.engine.attention.segments import Segments, find_segments
from cobeam.worker.engine.attention.split_kv import QUERY_BLOCK, KernelAttention, split_kv
from cobeam.worker.engine.batch import Batch, Chunk
from cobeam.worker.engine.devices import devices_of
from cobeam.worker.engine.fusion import fused
from cobeam.worker.engine.graphs import Arrays, Graphs
from cobeam.worker.engine.hidden_states import averaging, middle_layers
from cobeam.worker.engine.longrope import factors_by_row, longrope_modules
from cobeam.worker.engine.states import replace_state_functions
from cobeam.worker.engine.states.scan import StatePool, TreeScan
from cobeam.worker.engine.transfers import send

_MOST_GRAPH_ROWS = 512  # So many keep a card computing. A graph keeps the memory of its logits.


class AttentionBackend(StrEnum):
    FUSED_GRAPHS = "the attention kernel and fused layers in CUDA graphs"
    GRAPHS = "the attention kernel in CUDA graphs"
    KERNEL = "the attention kernel"
    NUMBA = "the CPU's attention kernel"
    TORCH = "attention in plain torch"


_IN_GRAPHS = [AttentionBackend.FUSED_GRAPHS, AttentionBackend.GRAPHS]
_IN_TRITON = [*_IN_GRAPHS, AttentionBackend.KERNEL]


def attention_backends(model: PreTrainedModel) -> list[AttentionBackend]:
    """List the backends that might serve the model, the fastest first."""
    devices = devices_of(model)
    kinds = {device.type for device in devices}
    if kinds == {"cpu"} and model.dtype != torch.float16:  # Numba has no such type.
        return [AttentionBackend.NUMBA, AttentionBackend.TORCH]
    if kinds != {"cuda"}:
        return [AttentionBackend.TORCH]
    if len(devices) > 1 or has_states(model):  # A scan's shapes change from pass to pass.
        return [AttentionBackend.KERNEL, AttentionBackend.TORCH]
    return [*_IN_TRITON, AttentionBackend.TORCH]


class Forward:
    @torch.inference_mode()
    def __init__(
        self,
        model: PreTrainedModel,
        pool: KVPool,
        attention: AttentionBackend,
        most_rows: int,
        states: int = 0,
        *,
        keeps_hidden_states: bool = False,
    ) -> None:
        self._middle_layers = middle_layers(model) if keeps_hidden_states else []
        model.set_attn_implementation(TREE_ATTENTION)
        replace_state_functions(model)
        self.state_pool, self.most_rows = StatePool(states), most_rows
        self._longrope = longrope_modules(model), rope_switch(model) or 0
        self._model, self._pool, self._attention = model, pool, attention
        self._device, self._windows = model.device, sliding_windows(model)
        self._is_spread = len(devices_of(model)) > 1
        self._has_any_rows = attention is AttentionBackend.NUMBA and model.dtype == torch.float32
        self._split_rows = max(1, QUERY_BLOCK // heads_per_key(model))
        self._graphs: Graphs | None = None
        if attention in _IN_GRAPHS:
            self.most_rows = min(most_rows, _MOST_GRAPH_ROWS)
            sizes = {self._padded(n + 1) for n in range(self.most_rows)}
            blanks = [self._split(self._inputs(Batch(), n), find_segments([])) for n in sizes]
            with fused(model) if attention is AttentionBackend.FUSED_GRAPHS else nullcontext():
                self._graphs = Graphs(self._through_kernel, blanks, self._device)

    def __call__(self, batch: Batch) -> Tensor:
        """Write the batch's keys and values, and give the logits of the nodes to read.

        The next pass may write over them.
        """
        inputs = self._inputs(batch, self._padded(len(batch.fed)))
        reads, segments = self._padded(len(batch.read)), find_segments(batch.spans)
        if self._attention in _IN_TRITON:
            logits = self._by_graph_or_kernel(self._split(inputs, segments), reads, batch.chunks)
        else:
            attention_on = partial(self._unsplit_attention, inputs[1, : len(batch.fed)], segments)
            on_device = send(inputs, self._device)
            logits = self._through_model(on_device, reads, attention_on, batch.chunks)
        return logits[: len(batch.read)]

    def _padded(self, rows: int) -> int:
        """Round up the rows. Each shape costs a graph on a GPU, and a routine in oneDNN."""
        if self._attention in _IN_TRITON:
            return next((size for size in (16, 32) if rows <= size), rows + -rows % 64)
        return rows if rows <= 16 or self._has_any_rows else rows + -rows % 4

    def _inputs(self, batch: Batch, rows: int) -> NDArray[np.int64]:
        """Lay out [5, rows]: each row's token, position, slot and RoPE, and the rows to read."""
        inputs = np.zeros((5, rows), np.int64)
        inputs[2] = self._pool.spare_slot
        inputs[0, : len(batch.fed)] = [node.token for node in batch.fed]
        inputs[1, : len(batch.fed)] = batch.positions
        inputs[2, : len(batch.fed)] = [node.slot for node in batch.fed]
        inputs[3, : len(batch.fed)] = batch.long_rows
        inputs[4, : len(batch.read)] = [batch.fed[node] for node in batch.read]
        return inputs

    def _split(self, inputs: NDArray[np.int64], segments: Segments) -> Arrays:
        splits = split_kv(segments.table, inputs.shape[1], self._split_rows)
        return inputs, *splits, segments.key_slots

    def _unsplit_attention(
        self, positions: NDArray[np.int64], segments: Segments, device: torch.device
    ) -> Attend:
        if self._attention is AttentionBackend.NUMBA:
            return NumbaAttention(positions, segments)
        return TorchAttention(positions, segments, device)

    def _by_graph_or_kernel(self, arrays: Arrays, reads: int, chunks: Sequence[Chunk]) -> Tensor:
        if self._graphs and (logits := self._graphs.launch(arrays)) is not None:
            return logits
        tensors = (send(array, self._device) for array in arrays)
        return self._through_kernel(*tensors, reads=reads, chunks=chunks)

    def _through_kernel(
        self,
        inputs: Tensor,
        *tables: Tensor,
        reads: int | None = None,
        chunks: Sequence[Chunk] = (),
    ) -> Tensor:
        def attention_on(device: torch.device) -> Attend:
            return KernelAttention(*(each.to(device) for each in (inputs[1], *tables)))

        return self._through_model(inputs, reads, attention_on, chunks)

    def _through_model(
        self,
        inputs: Tensor,
        reads: int | None,
        attention_on: Callable[[torch.device], Attend],
        chunks: Sequence[Chunk],
    ) -> Tensor:
        tokens, positions, slots, is_long, read = inputs
        # accelerate would move a tensor to the first card, and the rows to read are on the last.
        kept = read[:reads].cpu().numpy() if self._is_spread else read[:reads]
        scan_on = cache(partial(TreeScan, self.state_pool, chunks))
        with (
            factors_by_row(*self._longrope, is_long),
            averaging(self._middle_layers, self._device) as hidden,
        ):
            logits: Tensor = self._model(
                input_ids=tokens[None],
                position_ids=positions[None],
                logits_to_keep=kept,
                use_cache=False,
                batch_plan=BatchPlan(
                    self._pool, slots, self._windows, cache(attention_on), scan_on
                ),
            ).logits
        if hidden:
            self._pool.write_hidden_states(slots, hidden[0][0].to(self._model.dtype))
        return logits[0]
