"""The path of the weights in the limit of a small rate, with no sampling.

The expected step is rate * (E[aim] - w), a finite sum over the grammars. As the rate falls, the
weights after m sentences follow dw/dt = E[aim] - w to t = rate * m (Norman 1972, "Markov Processes
and Learning Models"). For a value v, let

    p = P(parse),    A = P(parse and v) - p w,
    q = P(failure),  F = P(failure and not v) / (values - 1) - q w,

where the chances are over the sentence and a legal grammar. Then dw/dt is

    variational   A
    naive:B       (p^(B-1) A + q^(B-1) F) / (B * sum over k < B of p^k q^(B-1-k))
    expectation   the mean over the sentences of P(v | parse) - w.

The second follows from the gambler's ruin of the count, and is A + F for `naive`. The equation is
solved for log w, so that a weight that has become tiny can still come back.

Equal weights may lie on a ridge between two ends, where rounding would choose one. So the path is
the mean of two, whose starts are nudged in opposite directions.
"""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sparsechain.learners.weighted.diagrams import (
    ONLY,
    Diagrams,
    Passes,
    add_lifts,
    mass_of,
    quotient,
)
from sparsechain.learners.weighted.evidence import ILLEGAL, Evidence
from sparsechain.learners.weighted.rules import WeightRule
from sparsechain.learners.weighted.slots import LEAST_WEIGHT, Slots
from sparsechain.runtime.arrays import Floats, Integers, Mask
from sparsechain.runtime.errors import ComputeError
from sparsechain.runtime.jit import kernel
from sparsechain.runtime.lanes import scramble

END_TIME = 1e9  # of t. By then, rounding in the slope could have moved a weight by 1e-7
NUDGE = 1e-5  # of log w
ODE_TOLERANCE = 1e-7
DIFFERENCE = 1e-6  # of log w, for the Jacobian
MOST_ODE_STEPS = 100_000  # between two times
LIVE = 1e-3  # a value with less weight at the end has been given up
EQUAL_SHARES = 1e-12  # shares that differ by less are equal
# A change of share below this cannot move a weight to its end by END_TIME.
FAINT = 100 / END_TIME


class Sets(NamedTuple):
    """Sets of grammars in one merged diagram, with its work arrays."""

    diagrams: Diagrams
    passes: Passes

    @classmethod
    def of(cls, diagrams: Diagrams) -> "Sets":
        merged = diagrams.merged()
        return cls(merged, Passes.of(merged))


@dataclass(frozen=True)
class DriftPaths:
    """The two nudged paths of one learner."""

    evidence: Evidence
    rule: WeightRule

    def at(self, times: Floats) -> Floats:
        """The weights by path, time and slot. The times rise, and the first is not negative."""
        numbers = np.arange(1, self.evidence.slots.starts[-1] + 1, dtype=np.uint64)
        nudge = NUDGE * scramble(numbers) / 2.0**64
        return np.array([self._follow(start, times) for start in (nudge, -nudge)])

    def pulls(self, ends: Floats) -> Floats:
        """For each parameter, the most that a change of its value alone does to the share parsed.

        The change is between two grammars that either path still draws at its end. The pull is
        infinite where there are no two such grammars.
        """
        evidence, slots = self.evidence, self.evidence.slots
        if self.rule.draws:
            shares = evidence.shares
        else:
            # This learner tells apart sentences that are equally frequent.
            numbers = np.arange(1, len(evidence.parses.weights) + 1, dtype=np.uint64)
            shares = evidence.shares_under(1 + scramble(numbers) / 2.0**64)
        pulls = np.full(len(slots.shifts), -1.0)
        _raise_pulls(slots, shares, ends.max(axis=0) > LIVE, evidence.chances.min(), pulls)
        return np.where(pulls < 0, np.inf, pulls)

    def _follow(self, start: Floats, times: Floats) -> list[Floats]:
        from scipy.integrate import ODEintWarning, odeint

        with warnings.catch_warnings(action="error", category=ODEintWarning):
            try:
                logs = odeint(
                    self._slope,
                    start,
                    np.append(0, times),
                    Dfun=self._jacobian,
                    rtol=ODE_TOLERANCE,
                    atol=ODE_TOLERANCE,
                    h0=1e-3,
                    mxstep=MOST_ODE_STEPS,
                )
            except ODEintWarning as warning:
                raise ComputeError(
                    f"the drift of {self.rule.name} could not be followed to its end: "
                    "`simulate --no-compare` does without it"
                ) from warning
        return [self._weights(row) for row in logs[1:]]

    def _weights(self, logs: Floats) -> Floats:
        weights = np.empty(len(logs))
        _normalise(logs, self.evidence.slots.starts, weights)
        return weights

    def _slope(self, logs: Floats, time: float) -> Floats:
        """Of log w, so each term of the module's equations is divided by w."""
        rule, (legal, parsers, failers) = self.rule, self._sets
        weights, slope = self._weights(logs), np.zeros(len(logs))
        setting = legal, self.evidence.chances, rule.draws, weights
        parse = _add_mean_lifts(parsers, *setting, slope)
        if failers is not None:
            lifts, starts = np.zeros(len(logs)), self.evidence.slots.starts
            failure = _add_mean_lifts(failers, *setting, lifts)
            _add_punishment(starts, logs, weights, rule.batch, parse, failure, lifts, slope)
        return slope

    def _jacobian(self, logs: Floats, time: float) -> Floats:
        """SciPy's own differences take steps in proportion to a log, which is often all but 0."""
        slopes = [self._slope(moved, time) for moved in logs + DIFFERENCE * np.eye(len(logs))]
        return (np.array(slopes) - self._slope(logs, time)).T / DIFFERENCE

    @cached_property
    def _sets(self) -> tuple[Sets, Sets, Sets | None]:
        """The legal grammars, those that parse each kind of sentence, and those that fail on it."""
        evidence = self.evidence
        failers = Sets.of(evidence.failers) if self.rule.punishes else None
        return Sets.of(evidence.legal), Sets.of(evidence.parsers), failers


@kernel
def _normalise(logs: Floats, starts: Integers, weights: Floats) -> None:
    for parameter in range(len(starts) - 1):
        own = range(starts[parameter], starts[parameter + 1])
        top, total = -np.inf, 0.0
        for slot in own:
            top = max(top, logs[slot])
        for slot in own:
            weights[slot] = max(LEAST_WEIGHT, np.exp(max(logs[slot] - top, -400.0)))
            total += weights[slot]
        for slot in own:
            weights[slot] /= total


@kernel
def _add_mean_lifts(
    sets: Sets, legal: Sets, chances: Floats, by_mass: bool, weights: Floats, lifts: Floats
) -> float:
    """Add each set's lifts times its chance, and return the sum of those chances.

    With `by_mass`, that is the chance of its sentences and of a draw from it together.
    """
    diagrams, passes = sets
    total, whole = 0.0, mass_of(legal.diagrams, ONLY, weights, legal.passes)
    mass_of(diagrams, ONLY, weights, passes)
    for number in range(len(chances)):
        root = diagrams.roots[number]
        mass = passes.masses[root], passes.powers[root]
        amount = chances[number] * (quotient(mass, whole) if by_mass else 1.0)
        passes.flows[root] += amount
        total += amount
    add_lifts(diagrams, ONLY, weights, passes, lifts)
    return total


@kernel
def _add_punishment(
    starts: Integers,
    logs: Floats,
    weights: Floats,
    batch: int,
    parse: float,
    failure: float,
    lifts: Floats,
    slope: Floats,
) -> None:
    """Turn the slope of `variational` into that of `naive:B`. The lifts are those of a failure."""
    larger, power, total = max(parse, failure), batch - 1, 0.0
    p, q = parse / larger, failure / larger
    for k in range(batch):
        total += batch * p**k * q ** (power - k)
    for parameter in range(len(starts) - 1):
        own, size = range(starts[parameter], starts[parameter + 1]), 0.0
        for slot in own:
            size += np.exp(logs[slot])
        # Only the differences of the logs matter. Holding their sum lets the steps grow at rest.
        excess = np.log(size / len(own))
        for slot in own:
            others = 0.0
            for other in own:
                others += weights[other] * max(0.0, failure + lifts[other]) * (other != slot)
            punished = others / (len(own) - 1) / weights[slot] - failure
            slope[slot] = (p**power * slope[slot] + q**power * punished) / total - excess


@kernel
def _raise_pulls(slots: Slots, shares: Floats, live: Mask, rarest: float, pulls: Floats) -> None:
    count = len(slots.shifts)
    for code in range(len(shares)):
        drawn = shares[code] != ILLEGAL
        for parameter in range(count if drawn else 0):
            value = (code & slots.fields[parameter]) >> slots.shifts[parameter]
            if not live[slots.starts[parameter] + value]:
                drawn = False
                break
        for parameter in range(count if drawn else 0):
            for value in range(slots.starts[parameter + 1] - slots.starts[parameter]):
                other = code & ~slots.fields[parameter] | value << slots.shifts[parameter]
                if other != code and live[slots.starts[parameter] + value] and shares[other] >= 0:
                    pull = abs(min(shares[code], 1.0) - min(shares[other], 1.0))
                    if pull < EQUAL_SHARES:
                        # The sentence that only one of them misses may be lost in the rounding.
                        pull = rarest if abs(shares[code] - shares[other]) > 0.5 else 0.0
                    pulls[parameter] = max(pulls[parameter], pull)
