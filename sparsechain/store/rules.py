"""A user's learner as data, so that its run can be repeated without running any of its code."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from sparsechain.grammars.space import Space
from sparsechain.learners.definition import Learner
from sparsechain.learners.rule import DRAWN, Branch, Draw, Rule, Tree
from sparsechain.runtime.errors import InputError


def rule_json(rule: Rule) -> str:
    content = {"tree": [part.tolist() for part in rule.tree], "memories": rule.memories}
    return json.dumps(content | {"branches": rule.branches}, default=str)


@dataclass(frozen=True, repr=False)
class RecordedLearner(Learner):
    """A learner whose rule is read from a plan. It is valid only for that plan's system."""

    recorded: str = ""  # from `rule_json`

    def rule(self, space: Space, free: Collection[int] | None = None) -> Rule:
        content = json.loads(self.recorded)
        memories, branches = tuple(content["memories"]), []
        for memory, after, flip, *conditions, draw, drawn, chance in content["branches"]:
            parses, legal, values = (tuple(map(tuple, pairs)) for pairs in conditions)
            # Kernels do not check their bounds.
            if not (
                all(0 <= each < len(memories) for each in (memory, after))
                and DRAWN <= flip < 1 << space.bits
                and all(0 <= each < 1 << space.bits for each, _ in parses + legal)
                and all(0 <= each < len(space) for each, _ in values)
            ):
                raise InputError(f"the rule of {self.name} does not fit its system: merge again")
            outcome = Draw(draw), tuple(drawn), Fraction(chance)
            branches.append(Branch(memory, after, flip, parses, legal, values, *outcome))
        return Rule(space, Tree(*map(np.array, content["tree"])), tuple(branches), memories, self)
