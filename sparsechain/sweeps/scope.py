"""Which questions and targets a sweep covers, and how shards divide them with no coordinator."""

import hashlib
import itertools
import logging
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sparsechain.grammars.spelling import match
from sparsechain.grammars.system import System
from sparsechain.grammars.targets import GrammarLike, find_grammar
from sparsechain.modelling.question import Question
from sparsechain.modelling.sources import listed
from sparsechain.modelling.weighted.question import SWEEP_RUNS, ask_any, lists_weight_learner
from sparsechain.runtime.arrays import Integers, Words
from sparsechain.runtime.errors import InputError
from sparsechain.runtime.lanes import GOLDEN, scramble
from sparsechain.runtime.saving import PathLike

Targets = GrammarLike | PathLike | Iterable[GrammarLike]
TABLE_SUFFIXES = (".txt", ".csv", ".tsv", ".xlsx", ".gz")
log = logging.getLogger(__name__)


def questions_of(system: System, options: Mapping[str, Any]) -> list[Question]:
    """One for each combination of the options that are given as lists, for finite chains alone."""
    refuse_weight_learner(options)
    return _any_questions(system, options)


def refuse_weight_learner(options: Mapping[str, Any]) -> None:
    if lists_weight_learner(options):
        raise InputError(
            "a learner with weights is no finite chain, so this cannot take it: use simulate, "
            "parameters, curve, plot curves or sweep"
        )


def _any_questions(system: System, options: Mapping[str, Any]) -> list[Question]:
    # A list of confidences is one value.
    choices = [[v] if name == "confidence" else listed(v) for name, v in options.items()]
    for name, values in zip(options, choices, strict=True):
        if not values:
            raise InputError(f"the list for {name} is empty: give at least one value")
    combined = (dict(zip(options, values, strict=True)) for values in itertools.product(*choices))
    asked = (ask_any(system, each, SWEEP_RUNS, lists_weight_learner(options)) for each in combined)
    questions: dict[str, Question] = {}
    for question in asked:
        first = questions.setdefault(question.digest, question)
        if first.input_name != question.input_name:
            names = (each.input_name or "the given input" for each in (first, question))
            log.info("%s and %s are the same input, and make one run.", *names)
        if first.learner != question.learner:
            log.info("%s and %s are one rule, and make one run.", first.learner, question.learner)
    return list(questions.values())


def scope_of(
    system: System,
    targets: Targets | None,
    sample: int | None,
    seed: int | None,
    options: Mapping[str, Any],
) -> tuple[list[Question], Integers]:
    """The questions and the targets. The seed is of the sample, and of any simulated runs."""
    if lists_weight_learner(options):
        options, seed = {**options, "seed": seed}, None if sample is None else seed
    return _any_questions(system, options), choose_targets(system, targets, sample, seed)


def require_chains(options: Mapping[str, Any], *, keep_states: bool, endings: bool) -> None:
    """Refuse what a learner with weights does not have."""
    if lists_weight_learner(options):
        if keep_states:
            raise InputError(
                "a learner with weights has one start: drop --keep-states, or that learner"
            )
        if endings:
            raise InputError(
                "a learner with weights has no certified endings: drop --endings, or that learner"
            )


def scrambled(codes: Integers, seed: int | str | None = None) -> Words:
    """Distinct keys in a random order, by SplitMix64. NumPy's streams may change between versions,
    and every shard must draw the same."""
    offset = int.from_bytes(hashlib.sha256(str(seed).encode()).digest()[:8])
    keys: Words = scramble(codes.astype(np.uint64) * GOLDEN + offset)
    return keys


def _each(targets: Any) -> Iterable[GrammarLike]:
    if isinstance(targets, str):
        return [name for name in targets.split(",") if name.strip()]
    if isinstance(targets, Mapping) or not isinstance(targets, Iterable):
        return [targets]
    return list(targets)


def target_file(system: System, targets: object) -> Path | None:
    """The file that `targets` names, if any. A grammar outranks a file of its name."""
    if isinstance(targets, os.PathLike):
        return Path(targets).expanduser().absolute()
    if not isinstance(targets, str) or match(targets.strip(), list(system.names)) is not None:
        return None
    path = os.path.expanduser(targets)
    is_file = os.path.exists(path) and not os.path.isdir(path) and not targets.isdecimal()
    return Path(path).absolute() if is_file or path.lower().endswith(TABLE_SUFFIXES) else None


def choose_targets(
    system: System, targets: Targets | None, sample: int | None, seed: int | None
) -> Integers:
    """Codes in order. A larger sample with the same seed includes a smaller one."""
    if sample is None and seed is not None:
        raise InputError("a seed draws a sample: give --sample too, or drop --seed")
    if targets is not None:
        if sample is not None:
            raise InputError("--targets and --sample both choose the targets: give one of them")
        if path := target_file(system, targets):
            from sparsechain.tables.target_lists import read_targets

            codes = read_targets(system, path)
        else:
            codes = [find_grammar(system, target) for target in _each(targets)]
        if not codes:
            raise InputError("the list of targets is empty: name at least one")
        return np.unique(np.array(codes, np.int64))
    if sample is None:
        return system.grammars
    if sample < 1:
        raise InputError(f"the sample is {sample}: give 1 or more")
    return np.sort(system.grammars[np.argsort(scrambled(system.grammars, seed or 0))[:sample]])


@dataclass(frozen=True)
class Shard:
    index: int = 0
    count: int = 1

    @classmethod
    def of(cls, shard: str | tuple[int, int] | None) -> "Shard":
        if shard is None:
            return cls()
        text = shard if isinstance(shard, str) else "/".join(map(str, shard))
        numbers = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", text)
        if not numbers or int(numbers[1]) >= int(numbers[2]):
            raise InputError(f"there is no shard {text!r}: give I/N, with I from 0 to N - 1")
        return cls(int(numbers[1]), int(numbers[2]))

    @property
    def writer(self) -> str:
        return "all" if self.count == 1 else f"{self.index}of{self.count}"

    def share(self, leaders: Integers) -> Integers:
        """This shard's leaders, in a random order so that the time left can be estimated.

        They are dealt back and forth, largest class first, to balance both solves and rows.
        """
        distinct, sizes = np.unique(leaders, return_counts=True)
        dealt = distinct[np.lexsort((scrambled(distinct), -sizes))]
        turn, place = np.divmod(np.arange(len(dealt)), self.count)
        mine: Integers = dealt[np.where(turn % 2, self.count - 1 - place, place) == self.index]
        return mine[np.argsort(scrambled(mine))]
