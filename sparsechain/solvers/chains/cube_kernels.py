"""Passes over the edges of a binary cube.

Sixteen consecutive states form a vector. A neighbour on one of the four low bits is another lane
of the same vector; a neighbour on a higher bit is the same lane of another vector. The weights
are read as one stream. Loops over bits break out of a constant range, so that LLVM unrolls them.
"""

import numpy as np

from sparsechain.runtime.arrays import Array, Floats, Integers
from sparsechain.runtime.jit import allocating_kernel, included, kernel
from sparsechain.runtime.lanes import (
    LANE_BITS,
    SHORT_BIAS,
    SHORT_RANGE,
    SHORT_SHIFT,
    WIDTH,
    announce,
    convert,
    fma,
    give_way,
    keep,
    load,
    magnitude,
    observe,
    prefetch,
    prefetch_once,
    spread,
    store,
    swap,
    trailing_zeros,
    unequal,
)
from sparsechain.runtime.scratch import CACHE_LINE
from sparsechain.solvers.residuals import ROUNDING, UNDERFLOW

MOST_BITS = 28
NEAR_BITS = 6  # which every cube has
ROUNDS = 3  # of steps among the lanes of one vector; more cost more than they save
AHEAD = 6144  # bytes of weights that are on their way from memory
SHARED_AHEAD = 512  # the same, in states, for what belongs to another thread
FAR_AHEAD = 256  # and for far neighbours
FAR_BITS = 16
HUGE = 2**25  # bytes of a vector whose far neighbours no cache holds
STRIDE = 8192  # states between two reports of a thread's progress
LONG_WAIT = 50_000  # turns of a loop, after which the other thread may need this core
SLOT = 8  # counters, so that each thread's progress has its own cache line


@kernel
def shorten(weights: Floats, short: Array) -> int:
    """Round to short floats, and count the weights that are out of their range."""
    misfits = 0
    for edge in range(len(weights)):
        weight = weights[edge]
        bits = int(np.float32(weight).view(np.int32)) - SHORT_BIAS + (1 << SHORT_SHIFT - 1)
        short[edge] = max(bits, 0) >> SHORT_SHIFT
        misfits += (weight > 0) & (weight < SHORT_RANGE[0]) | (weight > SHORT_RANGE[1])
    return misfits


@included
def _fetch(weights: Array, start: int, direction: int) -> None:
    """Ask for the weights of the states that a pass in this direction will soon reach."""
    row = WIDTH * weights.shape[1]
    first = start * weights.shape[1] + direction * (AHEAD >> trailing_zeros(weights.itemsize))
    for place in range(first, first + row, CACHE_LINE >> trailing_zeros(weights.itemsize)):
        prefetch_once(weights, place)


@included
def _fetch_far(vector: Array, ahead: int, bits: int) -> None:
    """Ask for the far neighbours of a state, where they are more streams than hardware follows."""
    for bit in range(FAR_BITS, bits):
        prefetch(vector, ahead ^ 1 << bit)
        if vector.itemsize == 8:
            prefetch(vector, ahead + WIDTH // 2 ^ 1 << bit)


@included
def _weight(weights: Array, start: int, bit: int, like: Array):  # type: ignore[no-untyped-def]
    """The weights across this bit from the sixteen states at `start`, as the type of `like`."""
    return convert(load(weights, start * weights.shape[1] + WIDTH * bit), like)


@included
def _wait(done: Integers, part: int, flips: int, needed: int) -> None:
    """Wait until the parts that differ from this one in any one of these bits have got so far."""
    turns = 0
    while flips:
        if observe(done, SLOT * (part ^ flips & -flips)) >= needed:
            flips &= flips - 1
        elif (turns := turns + 1) > LONG_WAIT:
            give_way()


@kernel
def sweep(
    begin: int,
    end: int,
    weights: Array,
    vector: Array,
    source: Array,
    inverse: Array,
    done: Integers,
) -> None:
    """Each part stays behind the parts below it, so the result is that of a single thread."""
    size = end - begin
    part = begin // size
    for first in range(begin, end, STRIDE):
        # The lead of a stride covers what is prefetched.
        last = min(first + STRIDE, end)
        _wait(done, part, part, min(first - begin + 2 * STRIDE, size))
        relax(first, last, weights, vector, source, inverse)
        announce(done, SLOT * part, last - begin)


@kernel
def relax(
    begin: int, end: int, weights: Array, vector: Array, source: Array, inverse: Array
) -> None:
    """Gauss-Seidel from state 0 outward. A few rounds carry a value across a vector's lanes."""
    bits = weights.shape[1]
    for start in range(begin, end, WIDTH):
        scale, zero = load(inverse, start), spread(0, vector)
        if not unequal(scale, zero):
            store(vector, start, zero)
            continue
        _fetch(weights, start, 1)
        if vector.nbytes >= HUGE:
            _fetch_far(vector, start + FAR_AHEAD, bits)
        far, close = zero, load(source, start) if len(source) else zero
        for bit in range(NEAR_BITS, MOST_BITS):
            if bit >= bits:
                break
            far = fma(_weight(weights, start, bit, vector), load(vector, start ^ 1 << bit), far)
        # The nearest vectors come last, as they were written last.
        close = fma(_weight(weights, start, 5, vector), load(vector, start ^ 32), close)
        gathered = fma(_weight(weights, start, 4, vector), load(vector, start ^ 16), far + close)
        first = scale * _weight(weights, start, 0, vector)
        second = scale * _weight(weights, start, 1, vector)
        third = scale * _weight(weights, start, 2, vector)
        fourth = scale * _weight(weights, start, 3, vector)
        outer = scale * gathered
        own = load(vector, start)
        for _ in range(ROUNDS):
            near = fma(first, swap(own, 1), fma(second, swap(own, 2), outer))
            own = near + fma(third, swap(own, 4), fourth * swap(own, 8))
        store(vector, start, own)


@kernel
def sweep_transposed(
    begin: int,
    end: int,
    weights: Array,
    arriving: Array,
    inverse: Array,
    stay: Array,
    done: Integers,
) -> None:
    """Each part stays behind the parts above it, and collects the mass that the others send."""
    size = end - begin
    part, flips = begin // size, len(stay) // size - 1
    for offset in range(0, size, STRIDE):
        first, last = max(end - offset - STRIDE, begin), end - offset
        _wait(done, part, ~part & flips, end - first)
        _collect(first, last, (~part & flips) * size, weights, stay, arriving)
        pass_on(first, last, size, weights, arriving, inverse, stay)
        announce(done, SLOT * part, end - first)
    for offset in range(0, size if part else 0, STRIDE):
        first, last = max(end - offset - STRIDE, begin), end - offset
        _wait(done, part, part, end - first)
        _collect(first, last, part * size, weights, stay, arriving)


@included
def _collect(
    begin: int, end: int, flips: int, weights: Array, stay: Array, arriving: Array
) -> None:
    while flips:
        bit, flips = trailing_zeros(flips), flips & flips - 1
        for start in range(begin, end, WIDTH):
            other = start ^ 1 << bit
            prefetch_once(weights, (other + SHARED_AHEAD) * weights.shape[1] + WIDTH * bit)
            weight = _weight(weights, other, bit, stay)
            store(arriving, start, fma(weight, load(stay, other), load(arriving, start)))


@kernel
def pass_on(
    begin: int,
    end: int,
    part_size: int,
    weights: Array,
    arriving: Array,
    inverse: Array,
    stay: Array,
) -> None:
    bits = trailing_zeros(part_size)
    for start in range(end - WIDTH, begin - 1, -WIDTH):
        scale, mass, held = load(inverse, start), load(arriving, start), spread(0, stay)
        if not unequal(scale, held):
            store(arriving, start, held)
            store(stay, start, held)
            continue
        _fetch(weights, start, -1)
        if arriving.nbytes >= HUGE:
            _fetch_far(arriving, start - FAR_AHEAD, bits)
        first = _weight(weights, start, 0, stay)
        second = _weight(weights, start, 1, stay)
        third = _weight(weights, start, 2, stay)
        fourth = _weight(weights, start, 3, stay)
        for _ in range(ROUNDS):
            time = scale * mass
            held = held + time
            near = swap(first * time, 1) + swap(second * time, 2)
            mass = near + (swap(third * time, 4) + swap(fourth * time, 8))
        store(arriving, start, mass)
        store(stay, start, held)
        for bit in range(LANE_BITS, MOST_BITS):
            if bit >= bits:
                break
            weight, other = _weight(weights, start, bit, stay), start ^ 1 << bit
            store(arriving, other, fma(weight, held, load(arriving, other)))


@included
def _neighbours(vector: Array, start: int, bit: int):  # type: ignore[no-untyped-def]
    """The entries of the states that differ in this bit from the sixteen at `start`."""
    if bit >= LANE_BITS:
        return load(vector, start ^ 1 << bit)
    own = load(vector, start)
    if bit < 2:
        return swap(own, 2) if bit else swap(own, 1)
    return swap(own, 4) if bit == 2 else swap(own, 8)


@kernel
def product(
    begin: int, end: int, weights: Array, labels: Array, vector: Floats, moved: Floats
) -> None:
    """With labels, only the edges between different ones count. An empty vector is all 1s."""
    bits = weights.shape[1]
    for start in range(begin, end, WIDTH):
        _fetch(weights, start, 1)
        if vector.nbytes >= HUGE:
            _fetch_far(vector, start + FAR_AHEAD, bits)
        gathered = spread(0, moved)
        for bit in range(MOST_BITS):
            if bit >= bits:
                break
            theirs = _neighbours(vector, start, bit) if len(vector) else spread(1, moved)
            if len(labels):
                theirs = keep(theirs, unequal(load(labels, start), _neighbours(labels, start, bit)))
            gathered = fma(_weight(weights, start, bit, moved), theirs, gathered)
        store(moved, start, gathered)


@allocating_kernel
def product_transposed(weights: Array, vector: Floats, moved: Floats) -> None:
    bits = weights.shape[1]
    moved[:] = 0
    sent = np.empty(WIDTH)
    for start in range(0, len(vector), WIDTH):
        _fetch(weights, start, 1)
        for bit in range(bits):
            weight = _weight(weights, start, bit, vector)
            store(sent, 0, weight * load(vector, start))
            other = (start ^ 1 << bit) & -WIDTH
            landed = _neighbours(sent, 0, bit) if bit < LANE_BITS else load(sent, 0)
            store(moved, other, load(moved, other) + landed)


@kernel
def subtract(
    begin: int, end: int, weights: Array, vector: Floats, high: Floats, noise: Floats
) -> None:
    """Sum w (x_k - x_s): where neighbours are close, the terms and their rounding are small."""
    bits = weights.shape[1]
    # A term is rounded as a difference, as a product, and once in each addition.
    rounding = spread((bits + 4) * ROUNDING, vector)
    for start in range(begin, end, WIDTH):
        own, summed = load(vector, start), load(high, start)
        bulk = magnitude(summed)
        if vector.nbytes >= HUGE:
            _fetch_far(vector, start + FAR_AHEAD, bits)
        _fetch(weights, start, 1)
        for bit in range(MOST_BITS):
            if bit >= bits:
                break
            step = _neighbours(vector, start, bit) - own
            weight = _weight(weights, start, bit, vector)
            summed = fma(weight, step, summed)
            bulk = fma(weight, magnitude(step), bulk)
        store(high, start, summed)
        store(noise, start, fma(rounding, bulk, load(noise, start) + spread(UNDERFLOW, vector)))
