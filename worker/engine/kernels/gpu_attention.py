"""The Triton kernels that attend over splits and merge them. Keys and values are read in place."""

import triton
import triton.language as tl

# The log-denominator of a part that saw no key. It is finite, so that softmax can weigh it.
NOTHING = tl.constexpr(-1e30)


@triton.jit
def attend_splits(
    query: tl.tensor,  # [rows, heads, dim]
    pool: tl.tensor,  # [slots, kv_heads, dim + value_dim]
    positions: tl.tensor,  # [rows]
    splits: tl.tensor,  # [splits, 6]
    key_slots: tl.tensor,
    outputs: tl.tensor,  # [rows, heads, parts, value_dim]
    log_sum_exps: tl.tensor,  # [rows, heads, parts]
    parts: tl.int32,
    scale: tl.float32,
    cap: tl.constexpr,  # 0 for none
    window: tl.constexpr,  # 0 for none
    kv_heads: tl.constexpr,
    group: tl.constexpr,
    dim: tl.constexpr,
    value_dim: tl.constexpr,
    query_block: tl.constexpr,
    key_block: tl.constexpr,
    dim_block: tl.constexpr,
    value_block: tl.constexpr,
) -> None:
    """Attend over one split and one key head, with all the query heads that share it."""
    split, kv_head = splits + 6 * tl.program_id(0), tl.program_id(1)
    first_row, rows, offset = tl.load(split), tl.load(split + 1), tl.load(split + 2)
    first, end, part = tl.load(split + 3), tl.load(split + 4), tl.load(split + 5)
    if rows == 0:
        return

    lanes, dims = tl.arange(0, query_block), tl.arange(0, dim_block)
    live, real_dims = lanes < rows * group, (dims < dim)[None, :]
    value_dims = tl.arange(0, value_block)[None, :]
    row = first_row + lanes // group
    head = (row * kv_heads + kv_head) * group + lanes % group  # Counted over all rows.
    q = tl.load(query + head[:, None] * dim + dims[None, :], live[:, None] & real_dims, 0.0)
    position = tl.load(positions + row, live, 0).to(tl.int32)
    end = tl.minimum(end, tl.max(position, 0) + 1)
    if window > 0:
        first = tl.maximum(first, tl.min(tl.where(live, position, end), 0) - window + 1)

    peak = tl.full([query_block], NOTHING, tl.float32)
    total = tl.zeros([query_block], tl.float32)
    output = tl.zeros([query_block, value_block], tl.float32)
    for start in range(first, end, key_block):
        key_position = start + tl.arange(0, key_block)
        within = key_position < end
        slot = tl.load(key_slots + offset + key_position, within, 0).to(tl.int64)
        cached = pool + ((slot * kv_heads + kv_head) * (dim + value_dim))[:, None]
        k = tl.load(cached + dims[None, :], within[:, None] & real_dims, 0.0)
        v = tl.load(cached + dim + value_dims, within[:, None] & (value_dims < value_dim), 0.0)

        scores = tl.dot(q, tl.trans(k), input_precision="ieee") * scale
        if cap > 0:
            scores = cap * (2 * tl.sigmoid(2 * scores / cap) - 1)  # tanh
        distance = position[:, None] - key_position[None, :]
        visible = within[None, :] & (distance >= 0)
        if window > 0:
            visible = visible & (distance < window)
        scores = tl.where(visible, scores, float("-inf"))

        new_peak = tl.maximum(peak, tl.max(scores, 1))
        weights, decay = tl.exp(scores - new_peak[:, None]), tl.exp(peak - new_peak)
        total = total * decay + tl.sum(weights, 1)
        output = output * decay[:, None] + tl.dot(weights.to(v.dtype), v, input_precision="ieee")
        peak = new_peak

    total = tl.where(total == 0, 1.0, total)
    place = head * parts + part
    tl.store(log_sum_exps + place, peak + tl.log(total), live)
    target = outputs + place[:, None] * value_dim + value_dims
    tl.store(target, output / total[:, None], live[:, None] & (value_dims < value_dim))


@triton.jit
def merge_parts(
    outputs: tl.tensor,  # [rows, heads, parts, value_dim]
    log_sum_exps: tl.tensor,  # [rows, heads, parts]
    part_counts: tl.tensor,  # [rows]: how many of the parts were written
    sinks: tl.tensor,  # [heads]
    merged: tl.tensor,  # [rows, heads, value_dim]
    has_sinks: tl.constexpr,
    heads: tl.constexpr,
    parts: tl.constexpr,
    value_dim: tl.constexpr,
    part_block: tl.constexpr,
    value_block: tl.constexpr,
) -> None:
    """Weigh the parts of one row and head by their share of the softmax."""
    head = tl.program_id(0) * heads + tl.program_id(1)  # Counted over all rows.
    part, dims = tl.arange(0, part_block), tl.arange(0, value_block)
    written, real_dims = part < tl.load(part_counts + tl.program_id(0)), dims < value_dim
    place = head * parts + part
    sink = tl.load(sinks + tl.program_id(1)).to(tl.float32) if has_sinks else NOTHING
    log_sum_exp = tl.load(log_sum_exps + place, written, NOTHING)
    peak = tl.maximum(tl.max(log_sum_exp, 0), sink)
    weights = tl.exp(log_sum_exp - peak)
    source = outputs + place[:, None] * value_dim + dims[None, :]
    output = tl.load(source, written[:, None] & real_dims[None, :], 0.0)
    output = tl.sum(output * weights[:, None], 0) / (tl.sum(weights, 0) + tl.exp(sink - peak))
    tl.store(merged + head * value_dim + dims, output, real_dims)
