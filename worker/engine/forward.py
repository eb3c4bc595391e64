"""Feeds a batch through a model, by one of three backends."""

from collections.abc import Callable, Sequence
from enum import StrEnum
from functools import cache, partial

import numpy as np
import torch
from torch import Tensor
from transformers import PreTrainedModel

from cobeam.worker.engine.architecture import (
    has_states,
    heads_per_key,
    rope_switch,
    sliding_windows,
)
from cobeam.worker.engine.attention import TREE_ATTENTION, Attend, BatchPlan, KVPool
from cobeam.worker.engine.attention.split_kv import QUERY_BLOCK, KernelAttention, split_kv
from cobeam.worker.engine.attention.tile_attention import TileAttention
from cobeam.worker.engine.batch import Batch, Chunk, Indices, Span
from cobeam.worker.engine.devices import devices_of
from cobeam.worker.engine.graphs import Arrays, Graphs
from cobeam.worker.engine.longrope import factors_by_row, longrope_modules
from cobeam.worker.engine.states import replace_state_functions
from cobeam.worker.engine.states.scan import StatePool, TreeScan

_MOST_GRAPH_ROWS = 256  # A graph keeps the memory of its logits.


class AttentionBackend(StrEnum):
    GRAPHS = "the attention kernel in CUDA graphs"
    KERNEL = "the attention kernel"
    TILES = "attention in tiles"


def attention_backends(model: PreTrainedModel) -> list[AttentionBackend]:
    """List the backends that might serve the model, the fastest first."""
    devices = devices_of(model)
    if any(device.type != "cuda" for device in devices):
        return [AttentionBackend.TILES]
    if len(devices) > 1 or has_states(model):  # A scan's shapes change from pass to pass.
        return [AttentionBackend.KERNEL, AttentionBackend.TILES]
    return list(AttentionBackend)


class Forward:
    @torch.inference_mode()
    def __init__(
        self,
        model: PreTrainedModel,
        pool: KVPool,
        attention: AttentionBackend,
        most_rows: int,
        states: int = 0,
    ) -> None:
        model.set_attn_implementation(TREE_ATTENTION)
        replace_state_functions(model)
        self.state_pool = StatePool(states)
        self._longrope = longrope_modules(model), rope_switch(model) or 0
        self._model, self._pool, self._attention = model, pool, attention
        self._device, self._windows = model.device, sliding_windows(model)
        self._is_spread = len(devices_of(model)) > 1
        self._split_rows = max(1, QUERY_BLOCK // heads_per_key(model))
        self._graphs: Graphs | None = None
        if attention is AttentionBackend.GRAPHS:
            sizes = {self._padded(n + 1) for n in range(min(most_rows, _MOST_GRAPH_ROWS))}
            blanks = [self._with_splits(self._inputs(Batch(), rows), []) for rows in sizes]
            self._graphs = Graphs(self._through_kernel, blanks, self._device)

    def __call__(self, batch: Batch) -> Tensor:
        """Write the batch's keys and values, and return the fp32 logits of the nodes to read."""
        inputs = self._inputs(batch, self._padded(len(batch.fed)))
        reads = self._padded(len(batch.read))
        if self._attention is AttentionBackend.TILES:
            attention_on = partial(TileAttention, batch.spans)
            logits = self._through_model(self._tensor(inputs), reads, attention_on, batch.chunks)
        else:
            logits = self._by_graph_or_kernel(
                self._with_splits(inputs, batch.spans), reads, batch.chunks
            )
        return logits[: len(batch.read)].float()

    def _padded(self, rows: int) -> int:
        """Round up the rows. Each shape costs a graph on a GPU, and a routine on a CPU."""
        if self._attention is AttentionBackend.TILES:
            return rows if rows <= 16 else rows + -rows % 4
        return next((size for size in (16, 32) if rows <= size), rows + -rows % 64)

    def _inputs(self, batch: Batch, rows: int) -> Indices:
        """Lay out [5, rows]: each row's token, position, slot and RoPE, and the rows to read."""
        inputs = np.zeros((5, rows), np.int64)
        inputs[2] = self._pool.spare_slot
        inputs[0, : len(batch.fed)] = [node.token for node in batch.fed]
        inputs[1, : len(batch.fed)] = [p for span in batch.spans for p in span.positions.tolist()]
        inputs[2, : len(batch.fed)] = [node.slot for node in batch.fed]
        inputs[3, : len(batch.fed)] = batch.long_rows
        inputs[4, : len(batch.read)] = [batch.fed[node] for node in batch.read]
        return inputs

    def _with_splits(self, inputs: Indices, spans: Sequence[Span]) -> Arrays:
        return inputs, *split_kv(spans, inputs.shape[1], self._split_rows)

    def _tensor(self, array: object) -> Tensor:
        return torch.as_tensor(array, device=self._device)

    def _by_graph_or_kernel(self, arrays: Arrays, reads: int, chunks: Sequence[Chunk]) -> Tensor:
        if self._graphs and (logits := self._graphs.launch(arrays)) is not None:
            return logits
        inputs, splits, key_slots = map(self._tensor, arrays)
        return self._through_kernel(inputs, splits, key_slots, reads, chunks)

    def _through_kernel(
        self,
        inputs: Tensor,
        splits: Tensor,
        key_slots: Tensor,
        reads: int | None = None,
        chunks: Sequence[Chunk] = (),
    ) -> Tensor:
        def attention_on(device: torch.device) -> Attend:
            return KernelAttention(*(each.to(device) for each in (inputs[1], splits, key_slots)))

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
        with factors_by_row(*self._longrope, is_long):
            logits: Tensor = self._model(
                input_ids=tokens[None],
                position_ids=positions[None],
                logits_to_keep=kept,
                use_cache=False,
                batch_plan=BatchPlan(
                    self._pool, slots, self._windows, cache(attention_on), scan_on
                ),
            ).logits
        return logits[0]
