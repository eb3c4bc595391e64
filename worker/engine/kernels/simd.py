"""Vectors of float32 for Numba, which by itself will not keep a block of sums in registers.

LLVM maps a vector of any width to the registers that the CPU has. An array is addressed as if it
were flat, so it must be contiguous, and nothing checks its bounds.
"""

import operator
from collections.abc import Callable
from threading import Lock
from typing import Any

import numba
import torch
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LINE = 16  # Numbers in a line of the CPU's cache.

_FLOAT, _INT = ir.FloatType(), ir.IntType(32)
_ONE_AT_A_TIME = Lock()  # Without OpenMP, Numba's threads abort if two kernels run at once.


def launch(kernel: Callable[..., None], *arguments: object) -> None:
    """Run a parallel kernel on as many threads as torch uses. On Linux they are the same ones."""
    with _ONE_AT_A_TIME:
        threads = torch.get_num_threads()
        if threads != numba.get_num_threads():
            numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))
            torch.set_num_threads(threads)  # Numba gives OpenMP every core when it starts.
        kernel(*arguments)


class Vector(types.Type):
    def __init__(self, width: int) -> None:
        self.width, self.in_llvm = width, ir.VectorType(_FLOAT, width)
        super().__init__(f"Vector({width})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, vector.in_llvm)


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, index: Any, width: Any) -> Any:
    """Read `width` numbers. Those of an int16 array are taken as the bits of bfloat16s."""
    vector = Vector(width.literal_value)

    def build(context: Any, builder: Any, _: Any, values: Any) -> Any:
        stored = ir.VectorType(context.get_data_type(array.dtype), vector.width)
        found = builder.load(_address(context, builder, array, values), typ=stored, align=1)
        if array.dtype == types.int16:
            bits = ir.VectorType(_INT, vector.width)
            found = builder.shl(builder.zext(found, bits), bits([16] * vector.width))
        if array.dtype == types.int8:
            return builder.sitofp(found, vector.in_llvm)
        return builder.bitcast(found, vector.in_llvm)

    return vector(array, types.intp, width), build


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Vector) -> Any:
    def build(context: Any, builder: Any, _: Any, values: Any) -> None:
        address = _address(context, builder, array, values)
        builder.store(values[2], builder.bitcast(address, vector.in_llvm.as_pointer()), align=1)

    return types.void(array, types.intp, vector), build


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Ask for a line of memory that will soon be read. It may lie outside the array."""

    def build(context: Any, builder: Any, _: Any, values: Any) -> None:
        address = builder.bitcast(_address(context, builder, array, values), cgutils.voidptr_t)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _INT(0), _INT(2), _INT(1))

    return types.void(array, types.intp), build


@intrinsic(prefer_literal=True)
def full(_: Any, number: Any, width: Any) -> Any:
    vector = Vector(width.literal_value)
    return vector(types.float32, width), lambda _, b, __, values: _spread(b, values[0], vector)


@intrinsic
def sum_each(_: Any, vectors: Any) -> Any:
    """Sum each of n vectors of width n, into one vector."""
    width = vectors.count

    def build(_: Any, builder: Any, __: Any, values: Any) -> Any:
        parts = cgutils.unpack_tuple(builder, values[0])
        for run in (1 << bit for bit in range(width.bit_length() - 1)):
            first = [n + (width - run) * bool(n & run) for n in range(width)]
            parts = [
                builder.fadd(
                    _shuffle(builder, a, b, first),
                    _shuffle(builder, a, b, [n + run for n in first]),
                )
                for a, b in zip(parts[::2], parts[1::2], strict=True)
            ]
        return parts[0]

    return vectors.dtype(vectors), build


@intrinsic
def swap_halves(_: Any, vector: Vector) -> Any:
    order = [n ^ vector.width // 2 for n in range(vector.width)]
    return vector(vector), lambda _, b, __, values: _shuffle(b, values[0], values[0], order)


@intrinsic
def _times_power_of_two(_: Any, vector: Vector, rounded: Vector) -> Any:
    """Scale by 2 to the power of the integer that lies in the last bits of `rounded`."""

    def build(_: Any, builder: Any, __: Any, values: Any) -> Any:
        bits = ir.VectorType(_INT, vector.width)
        power = builder.shl(builder.bitcast(values[1], bits), bits([23] * vector.width))
        return builder.fmul(values[0], builder.bitcast(power, vector.in_llvm))

    return vector(vector, rounded), build


@numba.njit(forceinline=True)
def exp(x: Any) -> Any:
    """Give e to the power of x, for x up to 88. Below -88 it is 0."""
    x = max(-88.0, x)
    rounded = x * 1.4426950408889634 + (1.5 * 2**23 + 127)  # The exponent's bias is 127.
    twos = rounded - (1.5 * 2**23 + 127)
    r = x - twos * 0.693359375 + twos * 2.12194440e-4  # ln 2 in two parts, for more digits.
    series = 1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720 + r * (1 / 5040))))
    return _times_power_of_two(1 + r * (1 + r * (0.5 + r * series)), rounded)


def _address(context: Any, builder: Any, array: Any, values: Any) -> Any:
    return builder.gep(context.make_array(array)(context, builder, values[0]).data, [values[1]])


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def _shuffle(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_INT, len(order))(order))


def _spread(builder: Any, number: Any, vector: Vector) -> Any:
    one = builder.insert_element(vector.in_llvm(None), number, _INT(0))
    return _shuffle(builder, one, one, [0] * vector.width)


def _teach(function: Any, instruction: Callable[[Any, Any, Any], Any]) -> None:
    """Let an operator take two vectors, or a vector and a number."""

    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        vector = a if isinstance(a, Vector) else b
        kinds = [kind if kind == vector else types.float32 for kind in (a, b)]

        def build(_: Any, builder: Any, __: Any, values: Any) -> Any:
            both = (_spread(builder, v, vector) if v.type == _FLOAT else v for v in values)
            return instruction(builder, *both)

        return vector(*kinds), build

    def on_vectors(a: Any, b: Any) -> Any:
        return apply(a, b)

    @overload(function, jit_options={"forceinline": True})
    def _(a: Any, b: Any) -> Any:
        return on_vectors if isinstance(a, Vector) or isinstance(b, Vector) else None


def _fusable(name: str) -> Callable[[Any, Any, Any], Any]:
    """Let a product and a sum become one instruction."""
    return lambda builder, a, b: getattr(builder, name)(a, b, flags=("contract",))


_teach(operator.add, _fusable("fadd"))
_teach(operator.iadd, _fusable("fadd"))
_teach(operator.sub, _fusable("fsub"))
_teach(operator.mul, _fusable("fmul"))
_teach(operator.truediv, lambda builder, a, b: builder.fdiv(a, b))
_teach(max, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
