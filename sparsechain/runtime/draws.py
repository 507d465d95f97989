"""Random draws on the vectors of `lanes`: uniform numbers, and choices that differ by lane."""

from typing import Any

from llvmlite import ir
from numba import types

from sparsechain.runtime.lanes import WIDTH, Lanes, intrinsic

_INDEX = ir.IntType(32)


@intrinsic
def if_less(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """In each lane, `then if left < right else otherwise`. It compares floats."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", *values[:2]), *values[2:])

    return then(left, left, then, then), emit


@intrinsic
def if_field(_: Any, codes: Any, field: Any, wanted: Any, then: Any, otherwise: Any) -> Any:
    """In each lane, `then if codes & field == wanted else otherwise`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        same = builder.icmp_unsigned("==", builder.and_(*values[:2]), values[2])
        return builder.select(same, *values[3:])

    return then(codes, codes, codes, then, then), emit


@intrinsic
def look_up(_: Any, array: Any, codes: Any, flips: Any) -> Any:
    """In each lane, `array[codes ^ flips]`. Bounds are not checked."""
    lanes = Lanes(array.dtype)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        places, found = builder.xor(*values[1:]), context.get_value_type(lanes)(None)
        for lane in map(_INDEX, range(WIDTH)):
            entry = builder.load(builder.gep(data, [builder.extract_element(places, lane)]))
            found = builder.insert_element(found, entry, lane)
        return found

    return lanes(array, codes, codes), emit


@intrinsic
def uniforms(_: Any, state: Any) -> Any:
    """Two multiples of 2^-32 below 1 in each lane, and the next state: four vectors of words.

    The generator is xoshiro256+ (Blackman and Vigna 2021, "Scrambled linear pseudorandom number
    generators").
    """
    floats = Lanes(types.float64)
    result = types.Tuple([floats, floats, state])

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        a, b, c, d = (builder.extract_value(values[0], index) for index in range(4))
        words, doubles = a.type, context.get_value_type(floats)
        word = builder.add(a, d)
        # The last bit of the double 2^20 is worth 2^-32. AVX2 cannot convert such integers.
        base = doubles(2.0**20)
        bits = builder.bitcast(base, words)
        drawn = [
            builder.fsub(builder.bitcast(builder.or_(half, bits), doubles), base)
            for half in (builder.lshr(word, words(32)), builder.and_(word, words(2**32 - 1)))
        ]
        c, d = builder.xor(c, a), builder.xor(d, b)
        following = [
            builder.xor(a, d),
            builder.xor(b, c),
            builder.xor(c, builder.shl(b, words(17))),
            builder.or_(builder.shl(d, words(45)), builder.lshr(d, words(19))),
        ]
        after = context.make_tuple(builder, state, following)
        return context.make_tuple(builder, result, [*drawn, after])

    return result(state), emit
