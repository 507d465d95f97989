"""The gap: the least eigenvalue of A / unit on the transient states.

It is the least over the strongly connected components. A single state's is its outflow, and for
any x > 0 a component's is at least the least of (A x) / x. That floor rules out most components
before any is solved: first for x = 1 and for the second moment of the absorption time, and then
for a vector swept at the best rate so far.
"""

from functools import partial

import numpy as np

from sparsechain.runtime import scratch
from sparsechain.runtime.arrays import Array, Floats, Integers, Mask
from sparsechain.runtime.jit import kernel
from sparsechain.runtime.team import over_slices
from sparsechain.solvers.chains.base import Chain
from sparsechain.solvers.classes import Classes, Components
from sparsechain.solvers.linear.driver import Solver
from sparsechain.solvers.linear.iteration import invert
from sparsechain.solvers.linear.pockets import SlowStates
from sparsechain.solvers.linear.region import SMALL, Region
from sparsechain.solvers.moments import Times, absorption_times
from sparsechain.solvers.residuals import ROUNDING, Residual
from sparsechain.solvers.routes import Route, is_open, note
from sparsechain.solvers.spectral.enclosure import NOTHING, RELATIVE_WIDTH, Enclosure
from sparsechain.solvers.spectral.local import enclose_local
from sparsechain.solvers.spectral.newton import Newton
from sparsechain.solvers.spectral.perron import inverse_iteration

SMALL_COMPONENT = 32
FEW_STATES = 512  # in small components, which are solved as soon as they could be screened
SCREENING_SWEEPS = 10
LOCAL_DEGREE = 64  # with more edges a state, the submatrix around a mode is too dense to pay
LONG_STAY = 1e6  # steps


def enclose_gap(
    chain: Chain, classes: Classes, absorption: Times, slow_states: SlowStates
) -> Enclosure:
    if not classes.transient.any():
        return Enclosure(1.0, 1.0, 1.0)
    with np.errstate(all="ignore"):
        found = _along_the_flow(chain, classes.transient)
        found = found or _Search(chain, classes.components, absorption, slow_states).run()
    # Outflows and leaks are sums of positive terms, and the floors have few other roundings.
    slack = (2 * chain.roundings + 64) * ROUNDING
    low = float(found.low * (1 - slack) / chain.unit)
    high = min(float(found.high * (1 + slack) / chain.unit), 1.0)
    return Enclosure(low, min(max(float(found.estimate / chain.unit), low), high), high)


def _along_the_flow(chain: Chain, transient: Mask) -> Enclosure | None:
    def rescue(states: Integers, ceiling: float) -> Enclosure:
        block = chain.block(states)
        times = absorption_times(block, Solver(Region(block)).solve)
        return _Search(block, Components.of(block), times, SlowStates()).run(ceiling)

    if not is_open(Route.FLOW_GAP) or chain.flow is None:
        return None
    found = chain.flow.least_eigenvalue(transient, Region(chain, transient).slowest, rescue)
    note(Route.FLOW_GAP, found is not None)
    return found


class _Search:
    def __init__(
        self, chain: Chain, classes: Components, absorption: Times, slow_states: SlowStates
    ) -> None:
        self._slow_states = slow_states
        self._chain, self._classes, self._times = chain, classes, absorption
        self._labels, self._sizes = classes.labels, classes.sizes
        self._solved: set[bytes] = set()

    def run(self, ceiling: float = np.inf) -> Enclosure:
        chain, sizes = self._chain, self._sizes
        slowest = self._least(chain.outflow)
        found = Enclosure(*[min(ceiling, float(slowest.min()))] * 3)
        (waiting,) = np.nonzero((sizes > 1) & (slowest < np.inf))
        if not len(waiting):
            return found
        if len(waiting) == 1 and slowest[waiting[0]] == found.high and sizes[waiting[0]] > SMALL:
            # No floor could rule out the component of the slowest state.
            return found.least(self._solve_large(self._members(waiting), found.high))
        floors = self._first_floors()
        waiting = waiting[floors[waiting] < found.high]
        waiting = waiting[np.lexsort((slowest[waiting], floors[waiting]))]
        batch, screened = 4, np.inf
        while True:
            live = floors[waiting] < (1 - RELATIVE_WIDTH) * found.high
            found = found.least(NOTHING._replace(low=floors[waiting[~live]].min(initial=np.inf)))
            if not len(waiting := waiting[live]):
                return found
            # Small components go first, many at a time: they are cheap and may rule out others.
            (small,) = np.nonzero(
                sizes[waiting] <= SMALL_COMPONENT * is_open(Route.SMALL_COMPONENTS)
            )
            # Screening costs a dozen sweeps, so on a large chain a few batches go before it.
            crowded = len(waiting) > 2 and (batch * 2**12 > chain.size or not len(small))
            if len(small) == len(waiting) and sizes[waiting].sum() <= FEW_STATES:
                batch = len(small)
            elif crowded and found.high < 0.97 * screened:
                screened = found.high
                rate = 1.001 * screened
                hopeful = waiting[slowest[waiting] > 1.01 * rate]
                floors[hopeful] = np.fmax(floors, self._screen(hopeful, rate))[hopeful]
                continue
            places, batch = small[:batch] if len(small) else [0], 4 * batch
            chosen, waiting = waiting[places], np.delete(waiting, places)
            solve = self._solve_small if len(small) else self._solve_large
            found = found.least(solve(self._members(chosen), found.high))

    def _members(self, components: Integers) -> Mask:
        chosen = np.zeros(len(self._sizes), np.bool_)
        chosen[components] = True
        members = np.empty(len(self._labels), np.bool_)
        over_slices(partial(_look_up, chosen), self._labels, members)
        return members

    def _least(self, values: Floats) -> Floats:
        """The least value in each transient component, and infinity for the others."""
        least = scratch.filled(len(self._sizes), np.inf)
        _lower(self._labels, self._classes.transient, values, least)
        return least

    def _first_floors(self) -> Floats:
        times, chain = self._times, self._chain
        ratios = chain.escape(self._labels, times.square)
        over_slices(_rate_of_square, chain.unit, times.mean, times.square, ratios)
        by_moments = self._least(ratios) * (1 - 4 * times.error)
        return np.maximum(self._classes.leaks, by_moments)

    def _screen(self, components: Integers, rate: float) -> Floats:
        """Sweeps at this rate shrink a vector wherever the eigenvalue is well above it."""
        chain, active = self._chain, self._members(components)
        dtype = np.float64 if chain.wanders else np.float32
        vector = scratch.filled(chain.size, active, dtype)
        inverse = scratch.empty(chain.size, dtype)
        invert(chain.outflow, rate, active, inverse)
        for _ in range(SCREENING_SWEEPS):
            chain.sweep(vector, None, inverse)
        vector, residual = scratch.filled(chain.size, vector), Residual.zero(chain.size)
        chain.subtract(vector, residual)
        ratios = chain.escape(self._labels, vector)
        rounding = (chain.roundings + 8) * ROUNDING
        over_slices(_rate_below, rounding, residual.high, residual.noise, vector, ratios)
        return self._least(ratios)

    def _solve_small(self, members: Mask, ceiling: float) -> Enclosure:
        states = np.flatnonzero(members)
        states = states[np.argsort(self._labels[states], kind="stable")]
        labels = self._labels[states]
        begins = labels != np.concatenate([[-1], labels[:-1]])
        region = Region(self._chain.block(states).separated(labels), labels=begins.cumsum() - 1)
        note(Route.SMALL_COMPONENTS)
        return inverse_iteration(region, ceiling, starts=np.flatnonzero(begins))

    def _solve_large(self, members: Mask, ceiling: float) -> Enclosure:
        region, times = Region(self._chain, members, self._slow_states), scratch.empty(len(members))
        over_slices(np.multiply, self._times.square, members, times)
        last = times.argmax()
        # One slow pocket makes the longest time nearly exponential, and this ratio nearly 2.
        local = times[last] > 1.3 * self._times.mean[last] ** 2
        # Newton's method is quicker on a few thousand states, unless they are stiff.
        stiff = self._times.mean[last] > LONG_STAY
        local &= region.count > (1000 if stiff else 5000) and self._chain.degree <= LOCAL_DEGREE
        if region.is_thin or 8 * region.count <= min(self._chain.size, 4096):
            # A parameter that does not matter within a component repeats it.
            block = region.block
            content = block.starts.tobytes() + block.ends.tobytes() + block.weights.tobytes()
            if content in self._solved:
                return NOTHING
            self._solved.add(content)
            times = times[region.states]
            region = Region(block, labels=np.zeros(block.size, np.int64))
        # A chain that wanders has one slow mode, and its moments nearly are that mode.
        has_shortcuts, above = not (region.chain.wanders or region.is_narrow), NOTHING
        if has_shortcuts and local and is_open(Route.LOCAL_MODE):
            found = enclose_local(region, times, ceiling)
            note(Route.LOCAL_MODE, found.settles(ceiling))
            if found.settles(ceiling):
                return found
            # Its upper bound still holds, and the other routes are slowest to find one.
            above, ceiling = found._replace(low=np.inf), min(ceiling, found.high)
        if has_shortcuts and is_open(Route.NEWTON):
            note(Route.NEWTON, (quick := Newton(region).enclose(times, ceiling)) is not None)
            if quick:
                return above.least(quick)
        note(Route.INVERSE_ITERATION)
        return above.least(inverse_iteration(region, ceiling, times))


@kernel
def _lower(labels: Array, counted: Mask, values: Floats, least: Floats) -> None:
    """A NaN makes the least of its component minus infinity."""
    for state in range(len(labels)):
        if counted[state] and not values[state] >= least[np.uint32(labels[state])]:
            least[labels[state]] = -np.inf if np.isnan(values[state]) else values[state]


@kernel
def _rate_below(
    rounding: float, high: Floats, noise: Floats, vector: Floats, escape: Floats
) -> None:
    """Turn the flow out of each state's component into a lower bound on its (A x) / x."""
    for state in range(len(vector)):
        doubt = noise[state] + rounding * (escape[state] + abs(high[state]))
        escape[state] = (escape[state] - high[state] - doubt) / vector[state]


@kernel
def _look_up(chosen: Mask, labels: Array, members: Mask) -> None:
    for state in range(len(labels)):
        members[state] = chosen[np.uint32(labels[state])]


@kernel
def _rate_of_square(unit: float, mean: Floats, square: Floats, escape: Floats) -> None:
    """Turn the second moment's flow out of each state's component into its (A x) / x."""
    for state in range(len(mean)):
        escape[state] = (escape[state] / unit + (2 * mean[state] - 1)) / square[state] * unit
