"""Which parameters have no effect.

A parameter is **ineffective** when some legal grammars differ in it alone, and all that do have
the same language. One sentence that a change of the parameter loses shows that it is effective, so
the search usually ends after a few sentences.
"""

import numpy as np

from sparsechain.grammars.space import Parameter
from sparsechain.grammars.subcubes import SentencePatterns, flipped, paint_sentence
from sparsechain.grammars.system import System
from sparsechain.runtime.arrays import Integers, Words
from sparsechain.runtime.jit import allocating_kernel


def ineffective_parameters(system: System) -> list[Parameter]:
    space = system.space
    owners = np.array([next(each for each in space.fields if each & flip) for flip in space.flips])
    idle = _ineffective_bits(system.patterns, system.legal, space.flips, owners)
    return [
        each for each, field in zip(space.parameters, space.fields, strict=True) if idle & field
    ]


@allocating_kernel
def _ineffective_bits(
    patterns: SentencePatterns, legal: Words, flips: Integers, fields: Integers
) -> int:
    """The fields of the ineffective parameters. `fields` has the one that each flip changes."""
    doubtful = 0
    for index in range(len(flips)):
        for word in range(len(legal)):
            if legal[word] & flipped(legal, word, flips[index]):
                doubtful |= fields[index]
                break
    starts, masks, _ = patterns
    words, touched = np.zeros_like(legal), np.empty(len(legal), np.int64)
    for sentence in range(len(starts) - 1):
        mentioned = 0
        for row in range(starts[sentence], starts[sentence + 1]):
            mentioned |= int(masks[row])
        if not mentioned & doubtful:
            continue
        painted = paint_sentence(patterns, sentence, legal, words, touched)
        for index in range(len(flips)):
            flip = flips[index]
            if flip & mentioned & doubtful:
                for word in painted:
                    if words[word] & flipped(legal, word, flip) & ~flipped(words, word, flip):
                        doubtful &= ~fields[index]
                        break
        for word in painted:
            words[word] = 0
    return doubtful
