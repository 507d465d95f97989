"""Mirror images: the renumberings of the grammars under which two targets have one chain.

A grammar **seen from** an origin has, in each parameter, the origin's value exchanged with the
first value. With binary parameters that is `grammar XOR origin`. The exchange undoes itself, and
keeps the set of parameters in which any two grammars differ.
"""

from typing import Any

import numpy as np

from sparsechain.grammars.space import Space
from sparsechain.runtime.arrays import Integers
from sparsechain.runtime.jit import included


def wide_fields(space: Space) -> Integers:
    """The bits of each parameter that has more than two values."""
    return np.array([field for field in space.fields if field.bit_count() > 1], np.int64)


@included
def seen_from(origin: Any, code: Any, wide: Integers) -> Any:
    """For codes or arrays of them."""
    seen = code ^ origin
    for field in wide:
        own, other = code & field, origin & field
        seen ^= other * ((own != 0) & (own != other))
    return seen


def mirrored(space: Space, codes: Any, origin: Any, image: Any) -> Integers:
    """The grammars that stand to `image` as these stand to `origin`."""
    wide = wide_fields(space)
    return np.asarray(seen_from(image, seen_from(origin, codes, wide), wide))
