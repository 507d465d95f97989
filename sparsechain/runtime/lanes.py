"""Short vectors and bit tricks for kernels, which numba does not offer.

A `Lanes` value is an LLVM vector. LLVM maps it onto whatever registers the processor has, so the
kernels are portable. Arithmetic is IEEE, lane by lane, and is never reassociated.
"""

import operator
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic as numba_intrinsic
from numba.extending import models, overload, register_model

from sparsechain.runtime.jit import included

WIDTH = 16
LANE_BITS = 4
# A short float is an int16 with 5 bits of exponent and 11 of fraction: 0, or 2^-24 to 2^8.
SHORT_RANGE = 2.0**-23, 255.0
SHORT_BIAS, SHORT_SHIFT = 127 - 24 << 23, 12
GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # the step of SplitMix64
_INDEX = ir.IntType(32)


class Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, count: int = WIDTH) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype}, {count})")


class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.count))


register_model(Lanes)(_LanesModel)


def intrinsic(typer: Callable[..., Any]) -> Callable[..., Any]:
    compiled: Callable[..., Any] = numba_intrinsic(prefer_literal=True)(typer)
    return compiled


def _address(context: Any, builder: Any, array: Any, values: Any, lanes: Any) -> Any:
    """A pointer to the lanes at `values`, which begin with an array and an index."""
    data = context.make_array(array)(context, builder, values[0]).data
    return builder.bitcast(
        builder.gep(data, [values[1]]), context.get_value_type(lanes).as_pointer()
    )


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INDEX, len(order))(order))


def _spread(builder: Any, scalar: Any, count: int) -> Any:
    first = builder.insert_element(ir.VectorType(scalar.type, count)(None), scalar, _INDEX(0))
    return _shuffle(builder, first, [0] * count)


def _llvm(builder: Any, name: str, lanes: Lanes, *arguments: Any) -> Any:
    vector = arguments[0].type
    full_name = f"llvm.{name}.v{lanes.count}f{lanes.dtype.bitwidth}"
    signature = ir.FunctionType(vector, [vector] * len(arguments))
    function = cgutils.get_or_insert_function(builder.module, signature, full_name)
    return builder.call(function, arguments)


@intrinsic
def load(_: Any, array: Any, start: Any) -> Any:
    """Sixteen entries of a contiguous array, from a flat index. Bounds are not checked."""
    lanes = Lanes(array.dtype)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, values, lanes), align=1)

    return lanes(array, types.int64), emit


@intrinsic
def store(_: Any, array: Any, start: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, array, values, vector), align=1)

    return (types.void(array, types.int64, vector), emit) if vector.dtype == array.dtype else None


def _prefetcher(locality: int) -> Callable[..., Any]:
    """A call that asks for the cache line of an entry. Outside the array, it does nothing."""

    def prefetch(_: Any, array: Any, start: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
            address = _address(context, builder, array, values, types.int8)
            kind = ir.FunctionType(ir.VoidType(), [address.type, _INDEX, _INDEX, _INDEX])
            function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
            builder.call(function, [address, _INDEX(0), _INDEX(locality), _INDEX(1)])

        return types.void(array, types.int64), emit

    return intrinsic(prefetch)


# A stream that is read once should push no vector out of the cache.
prefetch, prefetch_once = _prefetcher(3), _prefetcher(0)


@intrinsic
def spread(_: Any, scalar: Any, like: Any) -> Any:
    """The scalar in every lane, as the element type of the array or vector `like`."""
    lanes = Lanes(like.dtype)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _spread(builder, values[0], WIDTH)

    return lanes(like.dtype, like), emit


@intrinsic
def convert(_: Any, vector: Any, like: Any) -> Any:
    """The vector as the float type of the array or vector `like`. An int16 is a short float."""
    lanes = Lanes(like.dtype)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        wanted = context.get_value_type(lanes)
        if vector.dtype == types.int16:
            bits = builder.zext(values[0], wide := ir.VectorType(_INDEX, WIDTH))
            biased = builder.add(builder.shl(bits, wide(SHORT_SHIFT)), wide(SHORT_BIAS))
            bits = builder.select(builder.icmp_unsigned("==", bits, wide(0)), bits, biased)
            single = builder.bitcast(bits, ir.VectorType(ir.FloatType(), WIDTH))
            return single if like.dtype == types.float32 else builder.fpext(single, wanted)
        if isinstance(vector.dtype, types.Integer):
            return builder.uitofp(values[0], wanted)
        if vector == lanes:
            return values[0]
        resize = builder.fpext if vector.dtype.bitwidth < like.dtype.bitwidth else builder.fptrunc
        return resize(values[0], wanted)

    return lanes(vector, like), emit


@intrinsic
def swap(_: Any, vector: Any, flip: Any) -> Any:
    """Lane i takes lane i XOR flip. The flip is a constant."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _shuffle(builder, values[0], [lane ^ flip.literal_value for lane in range(WIDTH)])

    return (vector(vector, flip), emit) if isinstance(flip, types.IntegerLiteral) else None


@intrinsic
def fma(_: Any, left: Any, right: Any, addend: Any) -> Any:
    """left * right + addend, with one rounding or two."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _llvm(builder, "fmuladd", left, *values)

    return left(left, left, left), emit


@intrinsic
def magnitude(_: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _llvm(builder, "fabs", vector, *values)

    return vector(vector), emit


@intrinsic
def keep(_: Any, vector: Any, bits: Any) -> Any:
    """Zero in each lane whose bit is clear."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        short = builder.trunc(values[1], ir.IntType(WIDTH))
        chosen = builder.bitcast(short, ir.VectorType(ir.IntType(1), WIDTH))
        return builder.select(chosen, values[0], values[0].type(None))

    return vector(vector, types.uint64), emit


@intrinsic
def unequal(_: Any, left: Any, right: Any) -> Any:
    """A bit for each lane in which two vectors differ."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        whole = isinstance(left.dtype, types.Integer)
        compare = builder.icmp_unsigned if whole else builder.fcmp_unordered
        bits = builder.bitcast(compare("!=", *values), ir.IntType(WIDTH))
        return builder.zext(bits, ir.IntType(64))

    return types.uint64(left, left), emit


@intrinsic
def below(_: Any, left: Any, right: Any) -> Any:
    """A bit for each lane in which the left float is less than the right. NaN is below nothing."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<", *values), ir.IntType(WIDTH))
        return builder.zext(bits, ir.IntType(64))

    return types.uint64(left, left), emit


def _larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", right, left), right, left)


@intrinsic
def larger(_: Any, left: Any, right: Any) -> Any:
    """The larger float in each lane. A NaN on the right is passed over."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _larger(builder, *values)

    return left(left, left), emit


def _reducer(combine: Callable[..., Any]) -> Callable[..., Any]:
    """A call that combines the lanes of a vector of floats, pairwise."""

    def reduce(_: Any, vector: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            partial = values[0]
            for bit in range(LANE_BITS):
                order = [lane ^ (1 << bit) for lane in range(WIDTH)]
                partial = combine(builder, partial, _shuffle(builder, partial, order))
            return builder.extract_element(partial, _INDEX(0))

        return vector.dtype(vector), emit

    return intrinsic(reduce)


total, peak = _reducer(ir.IRBuilder.fadd), _reducer(_larger)


@intrinsic
def add_where(_: Any, array: Any, start: Any, bits: Any, scalar: Any) -> Any:
    """Add the scalar to array[start + i] for each set bit i of a 64-bit word."""
    lanes = Lanes(array.dtype, 64)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, array, values, lanes)
        before = builder.load(address, align=1)
        add = builder.add if isinstance(array.dtype, types.Integer) else builder.fadd
        chosen = builder.bitcast(values[2], ir.VectorType(ir.IntType(1), 64))
        after = builder.select(chosen, add(before, _spread(builder, values[3], 64)), before)
        builder.store(after, address, align=1)

    return types.void(array, types.int64, types.uint64, array.dtype), emit


@intrinsic
def announce(_: Any, counters: Any, index: Any, value: Any) -> Any:
    """Set a 64-bit counter, after all earlier writes, for another thread to `observe`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, counters, values, types.int64)
        builder.store_atomic(values[2], address, "release", 8)

    return types.void(counters, types.int64, types.int64), emit


@intrinsic
def observe(_: Any, counters: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, counters, values, types.int64)
        return builder.load_atomic(address, "acquire", 8)

    return types.int64(counters, types.int64), emit


@intrinsic
def give_way(_: Any) -> Any:
    """Let another thread have this core, if one is waiting for it."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        kind = ir.FunctionType(_INDEX, [])
        name = "SwitchToThread" if sys.platform == "win32" else "sched_yield"
        builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [])

    return types.void(), emit


@intrinsic
def trailing_zeros(_: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], ir.IntType(1)(0))

    return types.int64(types.uint64), emit


@intrinsic
def popcount(_: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.ctpop(values[0])

    return types.int64(types.uint64), emit


# Entry b marks the bits of a word whose position has bit b clear.
LOWER_HALVES = np.array([2**64 // (2**2**bit + 1) for bit in range(6)], np.uint64)


@included
def swap_bits(word: np.uint64, bit: int) -> np.uint64:
    """Position i takes position i XOR 2^bit."""
    lower, distance = LOWER_HALVES[bit], np.uint64(1 << bit)
    swapped: np.uint64 = (word & lower) << distance | (word >> distance) & lower
    return swapped


@included
def scramble(word: Any) -> Any:
    """The finaliser of SplitMix64, on an unsigned 64-bit word or an array of them."""
    word = (word ^ word >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ word >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return word ^ word >> np.uint64(31)


@intrinsic
def product_error(_: Any, left: Any, right: Any) -> Any:
    """What rounding takes from the product of two doubles, exactly."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.fma(*values, builder.fneg(builder.fmul(*values)))

    return types.float64(types.float64, types.float64), emit


@included
def two_sum(left: float, right: float) -> tuple[float, float]:
    """A rounded sum, and exactly what the rounding took (Knuth)."""
    rounded = left + right
    part = rounded - left
    return rounded, (left - (rounded - part)) + (right - part)


@included
def ordered(value: float, factor: float) -> np.int64:
    """The size of a product as an integer that sorts as it does, with NaN above infinity.

    A loop that takes the largest of these vectorises; one over doubles does not.
    """
    return np.float64(abs(value * factor)).view(np.int64)


@included
def unordered(key: np.int64) -> float:
    return np.int64(key).view(np.float64)


def _define(symbol: Any, instruction: str) -> None:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            prefix = "" if isinstance(left.dtype, types.Integer) else "f"
            return getattr(builder, prefix + instruction)(*values)

        return left(left, left), emit

    def choose(left: Any, right: Any) -> Any:
        if isinstance(left, Lanes) and left == right:
            return lambda left, right: apply(left, right)
        return None

    overload(symbol, strict=False)(choose)


_define(operator.add, "add")
_define(operator.sub, "sub")
_define(operator.mul, "mul")
_define(operator.truediv, "div")
