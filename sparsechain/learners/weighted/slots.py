"""A learner's weights lie in one vector, with a **slot** for each value of each parameter."""

from typing import NamedTuple

import numpy as np

from sparsechain.grammars.space import Space
from sparsechain.runtime.arrays import Floats, Integers, Mask
from sparsechain.runtime.jit import included

# No weight falls below this, so that every legal grammar can be drawn.
LEAST_WEIGHT = 1e-150


class Slots(NamedTuple):
    """Parameter p has the slots `starts[p]:starts[p + 1]`, and its value in `fields[p]`."""

    starts: Integers
    shifts: Integers
    fields: Integers

    @classmethod
    def of(cls, space: Space) -> "Slots":
        return cls(np.cumsum([0, *space.radices]), np.array(space.shifts), np.array(space.fields))

    @property
    def equal_weights(self) -> Floats:
        radices = np.diff(self.starts)
        return np.repeat(1 / radices, radices)

    def per_parameter(self, ufunc: np.ufunc, weights: Floats) -> Floats:
        """Reduce each parameter's slots, along the last axis."""
        return ufunc.reduceat(weights, self.starts[:-1], axis=-1)

    def decided(self, weights: Floats, chosen: Mask) -> Floats:
        """Rows of weights, in which each row's chosen parameters keep only their heaviest value."""
        radices = np.diff(self.starts)
        tops = np.repeat(self.per_parameter(np.maximum, weights), radices, axis=-1)
        kept = np.where(
            np.repeat(chosen, radices, axis=-1) & (weights < tops), LEAST_WEIGHT, weights
        )
        return kept / np.repeat(self.per_parameter(np.add, kept), radices, axis=-1)


@included
def heaviest_value(weights: Floats, slots: Slots, parameter: int) -> int:
    first = top = slots.starts[parameter]
    for slot in range(first + 1, slots.starts[parameter + 1]):
        top = slot if weights[slot] > weights[top] else top
    value: int = top - first
    return value
