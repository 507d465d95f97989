"""Sub-cubes, and the parameters that change no language, against brute force."""

import itertools
import random

import numpy as np
import pytest

from sparsechain import Parameter, Space, System
from sparsechain.grammars.effects import ineffective_parameters
from sparsechain.grammars.subcubes import subsets
from sparsechain.runtime.jit import allocating_kernel


@allocating_kernel
def pairs_of_subsets(outer, inner):
    return [(first, second) for first in subsets(outer) for second in subsets(inner)]


@pytest.mark.parametrize("free", [0, 1, 0b1010, 0b11111, 0b100110100])
def test_subsets_in_python_and_in_a_kernel(free):
    expected = [number for number in range(free + 1) if not number & ~free]
    assert list(subsets(free)) == expected
    wide = [0, 1, 2**40, 2**40 + 1]
    assert pairs_of_subsets(np.uint32(free), 2**40 + 1) == list(itertools.product(expected, wide))


@pytest.mark.parametrize("seed", range(40))
def test_ineffective_parameters_follow_the_definition(seed):
    generator = random.Random(seed)
    radices = generator.choices([2, 2, 3, 5], k=generator.randint(1, 5))
    space = Space(tuple(Parameter(f"p{n}", tuple("abcde"[:r])) for n, r in enumerate(radices)))
    read = [index for index in range(len(space)) if generator.random() < 0.6]
    by_reading, languages, legality = {}, {}, generator.choice([0.2, 0.9, 1])
    for setting in itertools.product(*map(range, radices)):
        if not languages or generator.random() < legality:
            fresh = frozenset(generator.choices(range(3), k=2))
            languages[setting] = by_reading.setdefault(tuple(setting[i] for i in read), fresh)
    owners, codes = np.array(
        [(each, space.encode(setting)) for setting in languages for each in languages[setting]]
    ).T
    masks = np.full(len(codes), sum(space.fields))
    system = System.from_rows("random", space, "xyz", owners, masks, codes)
    expected = []
    for index, parameter in enumerate(space.parameters):
        equal = [
            languages[other] == language
            for setting, language in languages.items()
            for value in range(setting[index])
            if (other := (*setting[:index], value, *setting[index + 1 :])) in languages
        ]
        expected += [parameter] if equal and all(equal) else []
    assert ineffective_parameters(system) == expected
