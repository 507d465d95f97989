"""Passes over the links of a layered chain. `layers.py` has the equations and their symbols."""

from typing import NamedTuple

import numpy as np

from sparsechain.runtime.arrays import Array, Floats, Integers
from sparsechain.runtime.jit import kernel, loose_kernel
from sparsechain.solvers.residuals import ROUNDING, UNDERFLOW

RUN = 2048  # positions that are eliminated together
# A shift above a position's own rate would make its pivot negative, and a sweep must only add.
LEAST_PIVOT = 1e-14
NO_GAIN = 2.0**-60  # stands in for 0, so that β can pass through a sweep as β / α


class Links(NamedTuple):
    """All links, as kernels take them."""

    sources: Integers
    ends: Integers
    weights: Floats
    mover: int


@loose_kernel
def eliminate(
    begin: int, end: int, links: Links, inverse: Array, source: Array, found: Array
) -> None:
    """Each layer's c, d and e are gathered in `terms`, and then multiplied by its inverse."""
    layers, count = len(inverse), min(RUN, end - begin)
    terms = np.empty((layers, 3, count))
    for first in range(begin, end, count):
        run, link = slice(first, first + count), len(links.sources) - 1
        for layer in range(layers - 1, -1, -1):
            c, d, e, scale = terms[layer, 0], terms[layer, 1], terms[layer, 2], inverse[layer, run]
            for place in range(count):
                c[place], d[place], e[place] = 0.0, 0.0, layer == links.mover
            if len(source):
                given = source[layer, run]
                for place in range(count):
                    c[place] = given[place]
            while link >= 0 and links.sources[link] == layer:
                weights, after = links.weights[link, run], links.ends[link]
                if after == 0:
                    for place in range(count):
                        d[place] += weights[place]
                else:
                    for term in range(3):
                        own, theirs = terms[layer, term], terms[after, term]
                        for place in range(count):
                            own[place] += weights[place] * theirs[place]
                link -= 1
            if layer:
                for term in range(3):
                    own = terms[layer, term]
                    for place in range(count):
                        own[place] *= scale[place]
                continue
            factors, passed, gains = found[0, run], found[1, run], found[2, run]
            for place in range(count):
                gain = max(e[place], NO_GAIN)
                pivot = max(1 - scale[place] * d[place], LEAST_PIVOT)
                factors[place], passed[place] = gain * scale[place] / pivot, c[place] / gain
                gains[place] = gain * (scale[place] != 0)


@kernel
def count_unequal(first: Array, second: Array) -> int:
    count = np.int32(0)
    for place in range(len(first)):
        count += first[place] != second[place]
    return int(count)


@loose_kernel
def substitute(
    begin: int,
    end: int,
    links: Links,
    inverse: Array,
    source: Array,
    found: Array,
    moved: Floats,
    vector: Array,
) -> None:
    """Fill in the layers above 0. `moved` is y, or is empty if the sweep reveals it."""
    count = min(RUN, end - begin)
    sums = np.empty(count)
    for first in range(begin, end, count):
        run, link = slice(first, first + count), len(links.sources) - 1
        for layer in range(len(inverse) - 1, 0, -1):
            sums[:] = 0
            if layer == links.mover and len(moved):
                known = moved[run]
                for place in range(count):
                    sums[place] = known[place]
            elif layer == links.mover:
                base, factors, passed = vector[0, run], found[0, run], found[1, run]
                for place in range(count):
                    revealed = base[place] / factors[place] - passed[place]
                    sums[place] = revealed if factors[place] else 0.0
            if len(source):
                given = source[layer, run]
                for place in range(count):
                    sums[place] += given[place]
            while link >= 0 and links.sources[link] == layer:
                weights, theirs = links.weights[link, run], vector[links.ends[link], run]
                for place in range(count):
                    sums[place] += weights[place] * theirs[place]
                link -= 1
            own, scale = vector[layer, run], inverse[layer, run]
            for place in range(count):
                own[place] = sums[place] * scale[place]


@loose_kernel
def advance(links: Links, inverse: Array, mass: Array, stay: Array, returning: bool) -> None:
    """The stays above layer 0, from their mass and the stay in layer 0.

    If `returning`, what the links bring back to layer 0 is added to its mass.
    """
    link, width = 0, stay.shape[1]
    for layer in range(1, len(stay)):
        for place in range(width):
            stay[layer, place] = mass[layer, place]
    for layer in range(len(stay)):
        for place in range(width if layer else 0):
            stay[layer, place] *= inverse[layer, place]
        while link < len(links.sources) and links.sources[link] == layer:
            into = stay[links.ends[link]] if links.ends[link] else mass[0]
            for place in range(width if links.ends[link] or returning else 0):
                into[place] += links.weights[link, place] * stay[layer, place]
            link += 1


@kernel
def subtract_link(
    rounding: float, weights: Floats, own: Floats, theirs: Floats, high: Floats, noise: Floats
) -> None:
    """Add w (x_k - x_s). `rounding` covers a weight that is a sum, the difference and product."""
    for place in range(len(own)):
        term = weights[place] * (theirs[place] - own[place])
        high[place] += term
        noise[place] += rounding * abs(term) + 2 * ROUNDING * abs(high[place]) + UNDERFLOW
