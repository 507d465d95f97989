"""Distributions over grammars: as users state them, and as they run through the generations."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeGuard, cast

import numpy as np

from sparsechain.formats.csv_writer import save_table
from sparsechain.formats.figures import accuracy, counted, sentence_count, table
from sparsechain.formats.notebook import block, table_html, value_html
from sparsechain.grammars.spelling import fold, match, suggest
from sparsechain.grammars.system import System
from sparsechain.grammars.targets import GrammarLike, find_grammar, label
from sparsechain.modelling.question import Question
from sparsechain.modelling.sources import MixtureLike, read_mixture
from sparsechain.modelling.starts import ANY_SETTING, start_pattern, starting_set
from sparsechain.runtime import bitset
from sparsechain.runtime.arrays import Floats
from sparsechain.runtime.errors import InputError
from sparsechain.runtime.saving import PathLike

PopulationLike = MixtureLike | GrammarLike
ChosenParameters = bool | str | Sequence[str]  # none, all, or these
LEADING = 6
MOST_ROWS = 30  # of the printed table
SHOWN_ERROR = 1e-4  # its last digit


def population_of(system: System, given: PopulationLike) -> Floats:
    """`uniform`, one grammar, a pattern or a mixture, as shares that follow `system.grammars`."""
    if isinstance(given, str) and fold(given) == "uniform" and given not in system.names:
        return np.full(system.grammar_count, 1 / system.grammar_count)
    if (pattern := start_pattern(system, given)) == ANY_SETTING:
        raise InputError(
            "a child who stays at an illegal setting would say nothing as a parent, so a "
            "population cannot be any-setting: give uniform, or a pattern such as '**0'"
        )
    if pattern is not None:
        matching = bitset.contains(starting_set(system, pattern), system.grammars)
        return matching / np.count_nonzero(matching)
    if _is_mixture(given, system):
        mixture = read_mixture(system, given)
    else:
        mixture = {find_grammar(system, cast(GrammarLike, given)): 1.0}
    shares = np.zeros(system.grammar_count)
    shares[np.searchsorted(system.grammars, list(mixture))] = list(mixture.values())
    return shares


def parameter_names(system: System, chosen: ChosenParameters) -> list[str]:
    """As the system spells them. Text may have commas between them."""
    known = [parameter.name for parameter in system.space.parameters]
    if isinstance(chosen, bool):
        return known * chosen
    if isinstance(chosen, str):
        chosen = [chosen] if chosen in known else chosen.split(",")
    names = []
    for name in chosen:
        if (index := match(name.strip(), known)) is None:
            raise InputError(f"there is no parameter {name!r}: {suggest(name, known)}")
        names.append(known[index])
    return names


def _is_mixture(given: PopulationLike, system: System) -> TypeGuard[MixtureLike]:
    """A mapping whose keys are parameters is one grammar."""
    if isinstance(given, Mapping):
        names = [parameter.name for parameter in system.space.parameters]
        return not given or any(match(str(key), names) is None for key in given)
    return isinstance(given, str) and ":" in fold(given).removeprefix("id:")


@dataclass(frozen=True, repr=False)
class Trajectory:
    """A population's grammars through the generations. The first parents are generation 0.

    Attributes
    ----------
    sentences : int or None
        The number that a child hears, or None for no end.
    shares : array
        A row for each generation, and a column for each of `system.grammars`.
    errors : array
        For each generation, the errors of its shares added up, with what it inherits from earlier
        ones. If `simulated`, they are the standard errors of that generation's own sample.
    proved : bool
        Whether the errors are proved, or else estimated.
    simulated : bool
    """

    question: Question
    sentences: int | None
    shares: Floats
    errors: Floats
    proved: bool
    simulated: bool

    def _repr_html_(self) -> str:
        series = self.series()
        rows = list(zip(range(len(self.shares)), *series.values(), strict=True))
        return block(f"<p>{value_html(self.title)}</p>{table_html(['generation', *series], rows)}")

    @property
    def system(self) -> System:
        return self.question.system

    @property
    def learner(self) -> str:
        return self.question.learner

    @property
    def inputs(self) -> tuple[str, ...]:
        """The files that it came from, which are never overwritten."""
        return self.question.inputs

    @property
    def error(self) -> float:
        """The largest of `errors`."""
        return float(self.errors.max())

    @property
    def title(self) -> str:
        heard = "unlimited" if self.sentences is None else sentence_count(self.sentences)
        title = f"{self.system.name}: learner {self.learner}, {heard} sentences for each child"
        if self.question.noise is not None:
            title += f", noise {self.question.noise}"
        if self.question.weights is None:
            return title
        return f"{title}, weighted by {self.question.input_name or 'the given weights'}"

    def __repr__(self) -> str:
        return f"<Trajectory of {counted(len(self.shares) - 1, 'generation')} in {self.title}>"

    def __str__(self) -> str:
        return self.describe()

    def describe(self, top: int = LEADING, parameters: ChosenParameters = False) -> str:
        """A table of `series`, for evenly spaced generations."""
        series, last = self.series(top, parameters), len(self.shares) - 1
        shown = [*range(0, last, -(-last // MOST_ROWS) or 1), last]
        rows = [[str(born), *(f"{each[born]:.4f}" for each in series.values())] for born in shown]
        errors = accuracy(self.error, self.proved)
        if self.simulated:
            errors = "The shares are simulated, so they drift from those of an infinite population."
        elif self.error > SHOWN_ERROR:
            errors += (
                f"\nFrom generation {np.argmax(self.errors > SHOWN_ERROR)} on, the shares hang on "
                "differences that are too small to compute, as at a tipping point."
            )
        return (
            f"{self.title}\n\nShare of speakers\n{table(rows, ('generation', *series))}\n\n{errors}"
        )

    def share(self, grammar: GrammarLike) -> Floats:
        """One grammar's share of each generation."""
        code = find_grammar(self.system, grammar)
        return self.shares[:, np.searchsorted(self.system.grammars, code)]

    def leading(self, count: int = LEADING) -> dict[int, Floats]:
        """By code, the shares of the grammars with the highest peaks."""
        peaks = self.shares.max(axis=0)
        places = np.argsort(-peaks, kind="stable")[:count]
        return {int(self.system.grammars[p]): self.shares[:, p] for p in places[peaks[places] > 0]}

    def parameters(self, chosen: ChosenParameters = True) -> dict[str, Floats]:
        """By `name=value`, the share with each value but the first, of all or these parameters."""
        space, grammars = self.system.space, self.system.grammars
        parts = zip(space.parameters, space.fields, space.shifts, strict=True)
        layout = {each.name: (each.values, field, shift) for each, field, shift in parts}
        return {
            f"{name}={value}": self.shares @ (grammars & field == number << shift)
            for name in parameter_names(self.system, chosen)
            for values, field, shift in [layout[name]]
            for number, value in enumerate(values)
            if number
        }

    def series(self, top: int = LEADING, parameters: ChosenParameters = False) -> dict[str, Floats]:
        """By label, the leading grammars and all others together or, instead, the parameters."""
        if parameters:
            return self.parameters(parameters)
        series = {label(self.system, code): each for code, each in self.leading(top).items()}
        rest = np.maximum(1 - np.sum(list(series.values()), axis=0), 0)
        return series | ({"all others": rest} if rest.max() > 1e-9 else {})

    def write_csv(self, path: PathLike, top: int = LEADING) -> None:
        """Write a row for each generation: the leading grammars, the parameters, the error."""
        text = self.system.space.text
        columns = {
            "generation": np.arange(len(self.shares)),
            **{f"grammar_{text(code)}": shares for code, shares in self.leading(top).items()},
            **{f"parameter_{name}": shares for name, shares in self.parameters().items()},
            "error": self.errors,
        }
        save_table(path, columns, self.inputs)

    def to_json(self, top: int = LEADING) -> dict[str, Any]:
        text = self.system.space.text
        return {
            "learner": self.learner,
            "sentences": self.sentences,
            "noise": self.question.noise,
            "generations": len(self.shares) - 1,
            "grammars": {text(code): each.tolist() for code, each in self.leading(top).items()},
            "parameters": {name: each.tolist() for name, each in self.parameters().items()},
            "error": self.error,
            "errors": self.errors.tolist(),
            "proved": self.proved,
            "simulated": self.simulated,
            "input": self.question.input_name,
        }
