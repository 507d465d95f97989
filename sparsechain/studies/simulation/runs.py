"""Independent learners who hear one input."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from tqdm import tqdm

from sparsechain.grammars.subcubes import settings_in
from sparsechain.grammars.system import System
from sparsechain.learners.assembly import Form, assemble
from sparsechain.learners.definition import LearnerLike, rule_of
from sparsechain.learners.nearest import Nearest
from sparsechain.learners.parses import Parses
from sparsechain.learners.rule import Draw, Rule
from sparsechain.modelling.inputs import Input
from sparsechain.modelling.model import Model, parses_of
from sparsechain.runtime import bitset
from sparsechain.runtime.arrays import Floats, Integers, Words
from sparsechain.runtime.errors import InputError
from sparsechain.runtime.machine import require_memory
from sparsechain.solvers.classes import Components
from sparsechain.studies.simulation import kernels

MOST_SENTENCES = 10**18
BYTES_PER_RUN = 80


def seeded(runs: int, seed: int) -> np.random.Generator:
    if runs < 1 or seed < 0:
        raise InputError(f"runs is {runs} and seed is {seed}: give at least 1 and at least 0")
    return np.random.default_rng(seed)


def _jumps_anywhere(rule: Rule) -> bool:
    return rule.only_jumps and Draw.OTHER in rule.draws


@dataclass(frozen=True)
class Finish:
    """Each run's last grammar, the number of sentences that it heard, and its last memory."""

    grammars: Integers
    times: Integers
    memories: Integers


@dataclass(frozen=True)
class Simulator:
    """Runs a learner on sentences that are drawn from any input.

    Parameters
    ----------
    system : System
    heard : Input
        The sentences and their weights, as `Question.heard` gives them.
    learner : str, path or function
        As in `ask`.
    free : collection of int, optional
        The parameters that may change, by index. By default all may.
    every_setting : bool
        Whether a run may start at an illegal setting.

    Examples
    --------
    >>> import numpy as np
    >>> question = sc.ask("gw3")
    >>> simulator = sc.Simulator(question.system, question.heard(2), "any-parse")
    >>> simulator.run([0, 7], 1000, np.random.default_rng(0)).grammars.tolist()
    [2, 2]
    """

    system: System
    heard: Input
    learner: LearnerLike | Rule = "tla"
    free: Collection[int] | None = None
    every_setting: bool = False

    def draw_starts(
        self, runs: int, random: np.random.Generator, chances: Floats | None = None
    ) -> Integers:
        """Grammars drawn with these chances, which follow `system.grammars`, or with equal ones."""
        require_memory(BYTES_PER_RUN * runs, f"simulating {runs:,} runs")
        return random.choice(self.system.grammars, runs, p=chances)

    def run(
        self,
        starts: Integers,
        sentences: int,
        random: np.random.Generator,
        stops: Words | None = None,
        memories: Integers | None = None,
    ) -> Finish:
        """Let each start hear this many sentences, or fewer if it meets the bitset `stops`.

        `stops` may have a row for each memory. `memories` are those that an earlier run left.
        """
        if not 0 <= sentences <= MOST_SENTENCES:
            raise InputError(f"a run cannot hear {sentences} sentences: give 0 to 1e18")
        system, layers = self.system, len(self._rule.memories)
        allowed = settings_in(system.space) if self.every_setting else system.legal
        if not np.isin(starts, bitset.members(allowed)).all():
            raise InputError("a start is not a legal grammar: give codes from system.grammars")
        cohort = kernels.Cohort(*np.zeros((3, len(starts)), np.int64))
        cohort.grammars[:], cohort.memories[:] = starts, 0 if memories is None else memories
        if not np.isin(cohort.memories, range(layers)).all():
            raise InputError("the learner has no such memory: give those that a run of it left")
        cumulative = np.cumsum(self.heard.weights)
        cumulative /= cumulative[-1]
        # A power of two, so that a draw's slice is found without rounding.
        slices = 8 << len(cumulative).bit_length()
        guide = np.searchsorted(cumulative, np.arange(slices) / slices, side="right")
        by_memory = np.zeros((layers, len(system.legal)), np.uint64)
        by_memory[:] = 0 if stops is None else stops
        hearing = kernels.Hearing(cumulative, guide, by_memory, int(sentences))
        setting, done = (self._languages, self._rule.tree, self._pools, hearing), 0
        with tqdm(total=len(starts), unit="run", delay=2, leave=False, disable=None) as progress:
            while done < len(starts):
                done = kernels.advance(*setting, random, cohort, done)
                progress.update(done - progress.n)
        return Finish(cohort.grammars, cohort.times, cohort.memories)

    @cached_property
    def closed(self) -> Words:
        """The bitset of the grammars in closed classes: a row for each memory, if it has one."""
        return self.ends(np.zeros_like(self.system.legal))

    def ends(self, goal: Words, whole: bool = False) -> Words:
        """The same, for a learner that stops at the goal.

        They are read from the chain's graph. If that is too large, runs end only at the goal and
        at the grammars that never fail. A learner whose memory may not be empty needs them `whole`.
        """
        rule, parses = self._rule, self._parses.stopped_at(goal)
        if self._held:
            raise InputError("this learner may never settle: give it a number of sentences")
        form = Form.WHOLE if whole and len(rule.memories) > 1 else Form.ANY
        found = goal | parses.complete() if rule.is_error_driven else goal
        ends = np.tile(found, (len(rule.memories), 1))
        with suppress(InputError):
            require_memory(64 * 64 * parses.legal.size * len(ends), "finding where runs end")
            model = Model(parses, rule, *assemble(parses, rule, form))
            (states,) = (model.legal & ~Components.of(model.chain).transient).nonzero()
            marks = np.zeros((len(ends), 64 * len(goal)), np.bool_)
            marks[states // model.width, model.codes[states]] = True
            ends |= bitset.pack(marks.ravel()).reshape(ends.shape)
        return ends if len(ends) > 1 else ends.ravel()

    @cached_property
    def _rule(self) -> Rule:
        rule = rule_of(self.learner, self.system.space)
        if self.free is not None and not len(self.free):
            raise InputError("no parameter is free: free at least one")
        return rule if self.free is None or _jumps_anywhere(rule) else rule.freeing(self.free)

    @cached_property
    def _held(self) -> int:
        """The bits that a jump to any other grammar must keep."""
        if self.free is None or not _jumps_anywhere(self._rule):
            return 0
        return sum(bits for i, bits in enumerate(self.system.space.fields) if i not in self.free)

    @cached_property
    def _parses(self) -> Parses:
        return parses_of(self.system, self.heard, 0, self.every_setting)

    @cached_property
    def _languages(self) -> kernels.Languages:
        parses, space = self._parses, self.system.space
        matrix = parses.tiles, parses.place_of, parses.bitsets, parses.bitset_of, self.system.legal
        return kernels.Languages(*matrix, *np.array([space.fields, space.shifts, space.radices]))

    @cached_property
    def _pools(self) -> kernels.Pools:
        draws, nothing = self._rule.draws, np.empty((0, 2), np.int64)
        grammars, held = self.system.grammars, self._held
        grammars = grammars[np.argsort(grammars & held, kind="stable")] if held else grammars
        return kernels.Pools(
            grammars,
            grammars & held,
            held,
            kernels.count_parsers(self._languages) if Draw.PARSER in draws else nothing,
            Nearest.of(self._parses)
            if Draw.NEAREST in draws
            else Nearest(nothing.ravel(), nothing.ravel(), nothing, np.empty(0, np.int32)),
        )
