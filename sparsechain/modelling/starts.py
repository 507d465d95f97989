"""Starts that are drawn from many settings: a pattern such as `**0`, or `any-setting`."""

import numpy as np

from sparsechain.grammars.space import DIGITS
from sparsechain.grammars.spelling import fold
from sparsechain.grammars.system import System
from sparsechain.runtime.arrays import Integers, Words
from sparsechain.runtime.errors import InputError

ANY_SETTING = "any-setting"


def start_pattern(system: System, given: object) -> str | None:
    """The pattern in its one spelling, or None if this is meant as one grammar."""
    if not isinstance(given, str) or given.strip() in system.names:
        return None
    if (text := fold(given)).replace("_", "-") == ANY_SETTING:
        return ANY_SETTING
    if "*" not in text or "=" in text:
        return None
    radices = system.space.radices
    if len(text) != len(radices) or any(
        letter not in "*" + DIGITS[:radix] for letter, radix in zip(text, radices, strict=True)
    ):
        raise InputError(
            f"cannot read the start {given!r}: give each of the {len(radices)} parameters a * or "
            f"one of its values' digits, as in 0{'*' * (len(radices) - 1)}"
        )
    if not starting_set(system, text).any():
        raise InputError(f"no legal grammar of {system.name} matches the start {text}: widen it")
    return text


def starting_set(system: System, pattern: str) -> Words:
    """The bitset of the legal grammars that match, or of every setting."""
    from sparsechain.grammars.subcubes import settings_in, union

    space = system.space
    if pattern == ANY_SETTING:
        return settings_in(space)
    fixed = {index: DIGITS.index(letter) for index, letter in enumerate(pattern) if letter != "*"}
    mask, value = np.array(space.pattern(fixed), np.uint32)[:, None]
    return union(mask, value, space.bits) & system.legal


def starting_grammars(system: System, pattern: str) -> Integers:
    from sparsechain.runtime import bitset

    return bitset.members(starting_set(system, pattern))
