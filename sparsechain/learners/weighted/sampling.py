"""The learners that draw a grammar for each sentence, sixteen runs at a time.

They depend on the input only through the share of it that each grammar parses. So no sentence is
drawn: the drawn grammar parses with that chance.

A **lane** of the processor's vectors holds one run, and in a **turn** every lane draws a grammar.

A double near 1 cannot hold a small distance from 1. So a lane has a row for each value of a
parameter but one, the **base** value, which takes the weight that they leave. The base is the
heaviest value, and the rows are in rising order of weight. Every `period` sentences the values are
ranked again, before the base's weight can become small itself. A draw has 64 bits, so a chance of
1e-15 is met to four digits.

A lane that draws an illegal grammar hears nothing in that turn. After `patience` such turns in a
row, it is given a draw from the legal grammars alone, which has the same distribution.

Punishment drives the weights away from the legal grammars, so that most turns would be lost. Where
the legal grammars have a small diagram, a lane of such a learner is **guided**: it draws from that
diagram in every turn. All lanes then need the same rows for the parameters that the diagram tests,
so those keep their values in order, and a lane is guided only while none of these is light.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from sparsechain.learners.weighted.diagrams import ONLY, Diagrams, Passes, draw_member
from sparsechain.learners.weighted.evidence import Evidence
from sparsechain.learners.weighted.progress import Progress, next_uniform, observe_run
from sparsechain.learners.weighted.rules import WeightRule
from sparsechain.learners.weighted.slots import LEAST_WEIGHT, Slots, heaviest_value
from sparsechain.runtime.arrays import Floats, Integers, Words
from sparsechain.runtime.draws import if_field, if_less, look_up, uniforms
from sparsechain.runtime.jit import included, kernel
from sparsechain.runtime.lanes import WIDTH, below, fma, load, magnitude, spread, store
from sparsechain.runtime.scratch import aligned

LONGEST_PERIOD = 2048
LIGHT = 1e-3  # a base value with less weight could lose too many of its digits in a period
# The rows of `Bank.tallies`, and those of `Bank.words` after the generator's four.
HEARD, DUE, COUNT, MISSES, GUIDED = range(5)
BASE, FORCED = 4, 5


class Sampler(NamedTuple):
    """What the kernel needs to know of one input, rule and rate."""

    slots: Slots
    shares: Floats  # by code
    legal: Diagrams
    tested: Integers  # the parameter of each of its nodes, or none if no lane is to be guided
    fields: Words  # for each row of a lane, its parameter's bits
    spreads: Floats  # and its part of a punishment
    penalty: float  # the rate after a failure
    batch: int
    period: int
    patience: float

    @classmethod
    def of(cls, evidence: Evidence, rule: WeightRule, rate: float) -> "Sampler":
        slots, legal, system = evidence.slots, evidence.legal, evidence.parses.system
        rows = np.diff(slots.starts) - 1
        tested = np.searchsorted(slots.starts, legal.nodes[:, 0])
        # An edge of the diagram costs about as much as a row, and the rest of a turn as four.
        guided_cost = 1 + len(legal.children) / (rows.sum() + 4)
        # Unguided, a turn is legal less often than equal weights would make it.
        legal_share = system.grammar_count / math.prod(rows + 1)
        guides = rule.punishes and guided_cost * legal_share < 1.1
        return cls(
            slots,
            evidence.shares,
            legal,
            tested if guides else tested[:0],
            np.repeat(slots.fields, rows).astype(np.uint64),
            np.repeat(1 / rows, rows),
            rate * rule.punishes,
            rule.batch,
            # In one period a weight shrinks by e^6 at most, or else by one step.
            min(LONGEST_PERIOD, math.ceil(-6 / math.log1p(-rate))),
            # So many turns take about as long as the legal draws of all the lanes.
            16.0 + len(legal.nodes),
        )

    def advance(
        self, start: int, stop: int, runs: Integers, until: int, progress: Progress
    ) -> None:
        """Let `runs[start:stop]` hear up to `until` sentences, a multiple of the period."""
        work = Bank.of(self), Passes.of(self.legal), np.empty(len(self.slots.shifts))
        _advance(runs[start:stop], until, progress, self, np.full(WIDTH, -1), *work)


class Bank(NamedTuple):
    """The runs in the lanes. Each array has a column for each lane."""

    weights: Floats  # by row
    flips: Words  # the bits in which the row's value differs from the base
    draws: Floats  # in a parameter's first row, its uniform number of this turn
    words: Words
    tallies: Floats
    masses: Floats  # by node of the legal grammars' diagram
    members: Words  # a grammar drawn from the node's set

    @classmethod
    def of(cls, sampler: Sampler) -> "Bank":
        rows, nodes = len(sampler.fields), 2 + len(sampler.tested)
        heights = rows, rows, rows, FORCED + 1, GUIDED + 1, nodes, nodes
        whole = aligned((sum(heights), WIDTH), np.float64)
        whole[:] = 0
        weights, flips, draws, words, tallies, masses, members = np.split(
            whole, np.cumsum(heights[:-1])
        )
        masses[1] = 1
        flips, words, members = (each.view(np.uint64) for each in (flips, words, members))
        return cls(weights, flips, draws, words, tallies, masses, members)


@kernel
def _advance(
    runs: Integers,
    until: int,
    progress: Progress,
    sampler: Sampler,
    seated: Integers,
    bank: Bank,
    passes: Passes,
    draws: Floats,
) -> None:
    """`seated` has each lane's run, or -1. A lane whose run is done takes the next."""
    slots, tallies, period, begun = sampler.slots, bank.tallies, sampler.period, 0
    while True:
        busy = False
        for lane in range(WIDTH):
            run = seated[lane]
            is_due = run >= 0 and tallies[HEARD, lane] == tallies[DUE, lane]
            if is_due or (run >= 0 and tallies[MISSES, lane] == sampler.patience):
                _unpack(bank, lane, slots, progress, run)
                if not is_due:
                    for parameter in range(len(draws)):
                        draws[parameter] = next_uniform(progress.streams, run)
                    weights = progress.weights[run]
                    code = draw_member(sampler.legal, ONLY, slots, weights, passes, draws)
                    bank.words[FORCED, lane] = np.uint64(code) ^ bank.words[BASE, lane]
            while is_due or (run < 0 and begun < len(runs)):
                if run < 0:
                    run, begun = runs[begun], begun + 1
                due, is_due = observe_run(progress, slots, run, sampler.batch), False
                heard = progress.heard[run]
                if progress.ended[run] or heard == until:
                    run = -1
                else:
                    if heard % period == 0:
                        _pack(bank, lane, sampler, progress, run)
                    tallies[DUE, lane] = min(due, (heard // period + 1) * period)
            if run < 0:
                # An idle lane goes on, unseen, and is never due.
                tallies[DUE, lane], tallies[MISSES, lane], tallies[GUIDED, lane] = np.inf, 0.0, 0.0
            seated[lane] = run
            busy |= run >= 0
        if not busy:
            return
        _turns(bank, sampler, progress.rate)


@included
def _turns(bank: Bank, sampler: Sampler, rate: float) -> None:
    """Draw and learn in every lane, until one is due to be seen or has lost patience."""
    words, tallies, shares = bank.words, bank.tallies, sampler.shares
    state = load(words, 0), load(words, WIDTH), load(words, 2 * WIDTH), load(words, 3 * WIDTH)
    heard, count = load(tallies, HEARD * WIDTH), load(tallies, COUNT * WIDTH)
    misses = load(tallies, MISSES * WIDTH)
    zero, one = spread(0.0, shares), spread(1.0, shares)
    patience, limit = spread(sampler.patience, shares), spread(sampler.batch - 0.5, shares)
    guides = below(zero, load(tallies, GUIDED * WIDTH)) != 0
    while True:
        drawn, chance, state = _draw(bank, sampler, state)
        if guides:
            guided = load(tallies, GUIDED * WIDTH)
            drawn = if_less(zero, guided, _legal_draw(bank, sampler, drawn), drawn)
        drawn = if_less(misses, patience, drawn, load(words, FORCED * WIDTH))
        share = look_up(shares, drawn, load(words, BASE * WIDTH))
        # +1 for a parse, -1 for a failure, and 0 for an illegal grammar.
        outcome = if_less(share, zero, zero, if_less(chance, share, one, zero - one))
        heard, count = heard + magnitude(outcome), count + outcome
        misses = if_less(share, zero, misses + one, zero)
        reward = if_less(limit, count, spread(rate, shares), zero)
        penalty = if_less(count, zero - limit, spread(sampler.penalty, shares), zero)
        count = if_less(limit, magnitude(count), zero, count)
        _move_weights(bank, sampler, drawn, reward, penalty)
        due = load(tallies, DUE * WIDTH)
        if below(if_less(misses, patience, due - heard, zero), one):
            break
    store(words, 0, state[0])
    store(words, WIDTH, state[1])
    store(words, 2 * WIDTH, state[2])
    store(words, 3 * WIDTH, state[3])
    store(tallies, HEARD * WIDTH, heard)
    store(tallies, COUNT * WIDTH, count)
    store(tallies, MISSES * WIDTH, misses)


@included
def _draw(bank: Bank, sampler: Sampler, state: Any) -> tuple[Any, Any, Any]:
    """A setting, a uniform number that decides its parse, and the generator's next state.

    The setting is held as the bits in which it differs from the base values.
    """
    weights, fields = bank.weights, sampler.fields
    # The draws of a turn have 32 bits of their own and share 32 more, which only break ties.
    chance, fine, state = uniforms(state)
    fine = fine * spread(2.0**-32, weights)
    left, spare, has_spare = fine, fine, False
    drawn, field = spread(np.uint64(0), fields), np.uint64(0)
    for row in range(len(fields)):
        if fields[row] != field:
            field = fields[row]
            if has_spare:
                left = spare
            else:
                left, spare, state = uniforms(state)
            left, has_spare = left + fine, not has_spare
            store(bank.draws, row * WIDTH, left)
        else:
            passed = load(weights, (row - 1) * WIDTH)
            left = if_less(left, passed, spread(2.0, weights), left - passed)
        flipped = drawn + load(bank.flips, row * WIDTH)
        drawn = if_less(left, load(weights, row * WIDTH), flipped, drawn)
    return drawn, chance + fine, state


@included
def _move_weights(bank: Bank, sampler: Sampler, drawn: Any, reward: Any, penalty: Any) -> None:
    weights, flips = bank.weights, bank.flips
    kept, least = spread(1.0, weights) - reward - penalty, spread(LEAST_WEIGHT, weights)
    for row in range(len(sampler.fields)):
        unchosen = fma(penalty, spread(sampler.spreads[row], weights), least)
        field, flip = spread(sampler.fields[row], flips), load(flips, row * WIDTH)
        gain = if_field(drawn, field, flip, reward, unchosen)
        store(weights, row * WIDTH, fma(load(weights, row * WIDTH), kept, gain))


@included
def _legal_draw(bank: Bank, sampler: Sampler, drawn: Any) -> Any:
    """For the guided lanes, a draw from the legal grammars with this turn's uniform numbers.

    Each node draws a member of its set: it chooses a value by its part of the node's mass, and
    takes the rest from that child's member. Parameters that no node on the way tests stay as
    `drawn`. If rounding chooses the empty set, the turn is lost like any with an illegal draw.
    """
    weights, masses, members = bank.weights, bank.masses, bank.members
    slots, nodes, children = sampler.slots, sampler.legal.nodes, sampler.legal.children
    store(members, 0, drawn)
    store(members, WIDTH, drawn)
    member = drawn
    for row in range(len(sampler.tested)):
        parameter, radix, edge = np.uint32(sampler.tested[row]), nodes[row, 1], nodes[row, 2]
        first, field = nodes[row, 0] - parameter, spread(slots.fields[parameter], members)
        base, mass = spread(1.0, masses), spread(0.0, masses)
        for value in range(1, radix):
            weight = load(weights, (first + value - 1) * WIDTH)
            base = base - weight
            mass = fma(weight, load(masses, children[edge + value] * WIDTH), mass)
        mass = fma(base, load(masses, children[edge] * WIDTH), mass)
        left, member = load(bank.draws, first * WIDTH) * mass, load(members, children[edge] * WIDTH)
        replaced = spread(np.uint64(0), members)
        for value in range(1, radix):
            own, child = (first + value - 1) * WIDTH, children[edge + value] * WIDTH
            part, flip = load(weights, own) * load(masses, child), load(bank.flips, own)
            member = if_less(left, part, load(members, child) + flip, member)
            left = if_less(left, part, spread(2.0, masses), left - part)
            replaced = if_field(drawn, field, flip, flip, replaced)
        member = member - replaced
        store(masses, (row + 2) * WIDTH, mass)
        store(members, (row + 2) * WIDTH, member)
    return member


@included
def _pack(bank: Bank, lane: int, sampler: Sampler, progress: Progress, run: int) -> None:
    """Put a run into a lane."""
    slots, weights = sampler.slots, progress.weights[run]
    in_order, lightest = 0, 1.0
    for parameter in sampler.tested:
        in_order |= 1 << parameter
        for slot in range(slots.starts[parameter], slots.starts[parameter + 1]):
            lightest = min(lightest, weights[slot])
    in_order, bases = 0 if lightest < LIGHT else in_order, 0
    for parameter in range(len(slots.shifts)):
        first, shift = slots.starts[parameter], slots.shifts[parameter]
        ranks = not in_order >> parameter & 1
        base = heaviest_value(weights, slots, parameter) if ranks else 0
        bases |= base << shift
        low = end = first - parameter
        for value in range(slots.starts[parameter + 1] - first):
            if value != base:
                weight, place, end = weights[first + value], end, end + 1
                while ranks and place > low and bank.weights[place - 1, lane] > weight:
                    bank.weights[place, lane] = bank.weights[place - 1, lane]
                    bank.flips[place, lane] = bank.flips[place - 1, lane]
                    place -= 1
                bank.weights[place, lane], bank.flips[place, lane] = weight, (value ^ base) << shift
    bank.words[BASE, lane] = bases
    for word in range(4):
        bank.words[word, lane] = progress.streams[run, word]
    bank.tallies[HEARD, lane], bank.tallies[COUNT, lane] = progress.heard[run], progress.counts[run]
    bank.tallies[MISSES, lane], bank.tallies[GUIDED, lane] = 0.0, in_order != 0


@included
def _unpack(bank: Bank, lane: int, slots: Slots, progress: Progress, run: int) -> None:
    """Bring a run's record up to date from its lane."""
    bases = np.int64(bank.words[BASE, lane])
    for parameter in range(len(slots.shifts)):
        first, shift, rest = slots.starts[parameter], slots.shifts[parameter], 1.0
        base = (bases & slots.fields[parameter]) >> shift
        for place in range(first - parameter, slots.starts[parameter + 1] - parameter - 1):
            value = base ^ np.int64(bank.flips[place, lane]) >> shift
            progress.weights[run, first + value] = max(bank.weights[place, lane], LEAST_WEIGHT)
            rest -= bank.weights[place, lane]
        progress.weights[run, first + base] = max(rest, LEAST_WEIGHT)
    for word in range(4):
        progress.streams[run, word] = bank.words[word, lane]
    progress.heard[run], progress.counts[run] = bank.tallies[HEARD, lane], bank.tallies[COUNT, lane]
