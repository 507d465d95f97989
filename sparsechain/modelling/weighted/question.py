"""A question whose learner keeps weights, with all that decides its simulated runs."""

import hashlib
import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from sparsechain.definitions.catalog import SystemLike
from sparsechain.learners.weighted.rules import (
    WEIGHT_LEARNERS,
    WeightRule,
    find_rule,
    keeps_weights,
)
from sparsechain.modelling.confidence import doubt_of
from sparsechain.modelling.question import ListedOptions, Options, Question, Several, ask
from sparsechain.modelling.sources import listed
from sparsechain.runtime.errors import InputError

# Raise this with any change to the runs or the drift, so that no stored row is served stale.
RUNS_VERSION = 2
RUNS, SWEEP_RUNS, LEVEL = 1000, 32, 0.99
LEAST_RATE = 1e-9  # below it, 1 - rate keeps too few of its digits
CAP_TIMES_RATE = 2000
MOST_SIMULATED = 10**15  # sentences in a run; a double counts them


class AnyOptions(Options, total=False):
    """With the keywords for a learner with weights, which `WeightQuestion` describes."""

    rate: float | None
    runs: int | None
    seed: int | None
    level: float | None


class AnyListedOptions(ListedOptions, total=False):
    """The same, where a list gives a question for each of its values."""

    rate: Several[float | None]
    runs: int | None
    seed: int | None
    level: float | None


class SweepOptions(ListedOptions, total=False):
    """The same for a sweep, whose own `seed` is also that of the runs."""

    rate: Several[float | None]
    runs: int | None
    cap: int | None
    level: float | None


RUN_OPTIONS = ("rate", "runs", "seed", "cap", "level")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class WeightQuestion(Question):
    """A question about `variational`, `naive`, `naive:B` or `expectation`.

    Attributes
    ----------
    rate : float
        The share of the way to its aim that a weight moves in one step.
    runs : int
        The learners to simulate. With none, only the drift is solved.
    seed : int
    cap : int
        The sentences after which a run ends, if its parameters have not all settled.
    level : float
        The confidence level of each interval.
    """

    rate: float
    runs: int
    seed: int
    cap: int
    level: float
    setting_digest: str  # of the system, the input and the goal

    def __post_init__(self) -> None:
        doubt_of(self.level)
        if self.start_text is not None:
            raise InputError(f"{self.learner} starts from equal weights: drop --start")
        if self.confidence:
            raise InputError(
                f"the sentences needed are not counted for {self.learner}, which is simulated: "
                "drop --confidence, or give --level for the intervals"
            )

    @property
    def is_pure(self) -> bool:
        """Whether all the input is in the target's language. There is no traced rule to ask."""
        return self.noise is None and self.mixture is None and self.corpus is None

    @property
    def rule(self) -> WeightRule:
        return find_rule(self.learner)

    @property
    def method(self) -> str:
        """What a table calls its figures."""
        return "simulated" if self.runs else "drift"

    @property
    def tail(self) -> float:
        """The doubt beyond each end of an interval."""
        return doubt_of(self.level) / 2

    @property
    def options(self) -> dict[str, Any]:
        runs = {name: getattr(self, name) for name in RUN_OPTIONS}
        return super().options | runs

    @cached_property
    def digest(self) -> str:
        head = json.dumps([RUNS_VERSION, self.setting_digest, self.options], sort_keys=True)
        return hashlib.sha256(head.encode()).hexdigest()


def ask_any(
    system: SystemLike, options: Mapping[str, Any], runs: int = RUNS, shared: bool = False
) -> Question:
    """`ask`, which also takes the learners with weights and the options of their runs.

    `runs` is the default. If the options are `shared` with such a learner, a chain ignores them.
    """
    asked = {name: value for name, value in options.items() if name not in RUN_OPTIONS}
    given = {name: options[name] for name in RUN_OPTIONS if options.get(name) is not None}
    if not keeps_weights(asked.get("learner")):
        if given and not shared:
            raise InputError(
                f"--{next(iter(given))} is for a learner with weights: drop it, or give --learner "
                f"one of {', '.join(WEIGHT_LEARNERS)}"
            )
        return ask(system, **asked)
    rule = find_rule(asked.pop("learner"))
    rate = given.get("rate", rule.usual_rate)
    if not (isinstance(rate, int | float | np.number) and LEAST_RATE <= rate < 1):
        raise InputError(
            f"the rate is {rate!r}: give a number from {LEAST_RATE:g} to below 1, "
            f"such as {rule.usual_rate}"
        )
    question = ask(system, **asked)
    known: dict[str, Any] = {
        field.name: getattr(question, field.name) for field in fields(question)
    }
    known |= {"learner": rule.name, "traced": None}
    return WeightQuestion(
        **known,
        rate=float(rate),
        runs=_whole("runs", given.get("runs", runs), 10**9),
        seed=_whole("seed", given.get("seed", 0), 2**63 - 1),
        cap=_whole(
            "cap", given.get("cap", math.ceil(CAP_TIMES_RATE / float(rate))), MOST_SIMULATED
        ),
        level=float(given.get("level", LEVEL)),
        setting_digest=question.digest,
    )


def lists_weight_learner(options: Mapping[str, Any]) -> bool:
    """Whether the option `learner`, which may be a list, has a learner with weights."""
    return any(map(keeps_weights, listed(options.get("learner"))))


def _whole(name: str, value: Any, most: int) -> int:
    if not (
        isinstance(value, int | float | np.number) and 0 <= value <= most and value == int(value)
    ):
        raise InputError(f"{name} is {value!r}: give a whole number from 0 to {most:.0e}")
    return int(value)
