"""The kinds of trap, and the tests that tell them apart."""

import numpy as np

from sparsechain.modelling.analysis import Analysis
from sparsechain.runtime import bitset
from sparsechain.runtime.arrays import Integers, Mask

KINDS = ("superset", "local maximum", "cycle", "equivalent", "consistent", "illegal setting")
SUPERSET, LOCAL_MAXIMUM, CYCLE, EQUIVALENT, CONSISTENT, ILLEGAL = range(len(KINDS))


def trap_kinds(
    analysis: Analysis, codes: Integers, in_cycle: Mask, *, by_language: bool
) -> Integers:
    """The kind of each of these trapped grammars: the first whose test it passes.

    Only `by_language` are a grammar's sentences compared with the target's. Otherwise every
    grammar that parses all the input is `CONSISTENT`.
    """
    goals = analysis.goals
    tests = {ILLEGAL: ~bitset.contains(analysis.question.system.legal, codes), CYCLE: in_cycle}
    if by_language:
        tests[EQUIVALENT] = bitset.contains(goals.language, codes)
        tests[SUPERSET] = bitset.contains(goals.superset, codes)
    tests[CONSISTENT] = bitset.contains(goals.heard.complete(), codes)
    return np.select(list(tests.values()), list(tests), LOCAL_MAXIMUM)
